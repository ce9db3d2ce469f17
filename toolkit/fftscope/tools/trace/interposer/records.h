// What the store holds. ../trace_file.py reads it, and saved traces keep it: so add to these
// enumerations at the end, and give any other change a new STORE_VERSION and keep the old reader.
enum { STORE_VERSION = 1, HEADER_BYTES = 8192, MOST_THREADS = 64, NAME_BYTES = 40 };
enum { MOST_ARGUMENTS = 14, UNFINISHED = -1, UNKNOWN = -1 };

enum action {
  // cuFFT
  CREATE,
  PLAN,
  MAKE_PLAN,
  SET_AUTO_ALLOCATION,
  SET_STREAM,
  SET_WORK_AREA,
  SET_INDIRECT,  // callbacks or several GPUs: from here on the plan's pointers say nothing
  RESIZE_WORK_AREA,  // to `bytes`
  ON_PLAN,
  QUERY,  // with no handle
  EXECUTE,
  EXECUTE_DESCRIPTOR,
  ALLOCATE_DESCRIPTOR,
  FREE_DESCRIPTOR,
  DESTROY,
  // The driver
  ALLOCATE,
  FREE,
  COPY,
  FILL,
  LAUNCH,
  RECORD_EVENT,
  WAIT_EVENT,
  FINISH_EVENT,
  FINISH_STREAM,
  FINISH_DEVICE,
  BARRIER,  // it may write anything, and order anything
  GATE,  // a stream waits for a value, which work that is queued later may write
  RESET,
  // The tracer
  EXIT_READING,
  HELD_BY_GLOBAL,  // at exit, one of the program's variables pointed to `target`
};

enum flag {
  PYTHON_IS_ENDING = 1,
  OVERLAPPED = 2,  // with a change in another thread, or with an execution of the same plan
  NOT_QUEUED = 4,  // it was captured into a graph, or its stream is not known
  SOURCE_UNMAPPED = 8,
  TARGET_UNMAPPED = 16,
  SOURCE_SHARED = 32,  // the host can write it with no call
  NO_CONTEXT = 64,
  HOST_WAITS = 128,
  ASYNCHRONOUS = 256,  // it was given a stream
  FIRST_ROW_ONLY = 512,
};

struct header {
  char magic[8];
  int32_t version, pid, exited, exit_status, is_python;
  int32_t misses_driver_calls;  // some function could not be followed
  uint64_t lost;
  struct { uint64_t entry_plus_one, stack; } inside[MOST_THREADS];  // names the call that crashed
  char names[ENTRY_COUNT][NAME_BYTES];
};

enum record_type { PADDING, CALL, STACK, DEVICE, CHANGE, REPEAT };

// A stream's number is 0 for the legacy default stream, and odd if it does not wait for that one.
// An event is in `source`. A setting's value is in `target`, and a plan's thread in `bytes`.
struct call {
  uint8_t entry, action, library, device;
  uint32_t flags;
  int32_t status, handle;
  uint64_t stack, stream, source, target, bytes;
};

// A call that makes or releases something.
struct change {
  struct call call;
  uint64_t nanoseconds;
  int64_t free_before, free_after;
  int64_t held_bytes, refused_bytes;  // of what cuFFT asked the driver for meanwhile
  int64_t driver_status;  // after a failure: what keeps the driver from working at all
};

struct plan {
  struct change change;
  int64_t work_bytes, lengths[3], arguments[MOST_ARGUMENTS];
  int64_t embeddings[2][2];  // inembed and onembed, from their second elements on
};

// The next `length` calls each equal the one `period` calls before. No change lies among those.
enum { LONGEST_PERIOD = 256 };
struct repeat {
  uint64_t period, length;
};

struct device {
  int64_t total_bytes;
  int32_t index, cufft_version, cuda_version, major, minor;
  int32_t reads_host_memory;  // 1 by page faults, 2 through the host's own page tables
  char name[96];
};
