// Asks the driver about memory, pointers and streams.
#include "tracer.h"

enum { COMPUTE_MAJOR = 75, COMPUTE_MINOR = 76, PAGEABLE_ACCESS = 88, HOST_PAGE_TABLES = 100 };
enum { MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_MEMORY = 2, NO_DEVICE = 100 };
enum { NON_BLOCKING = 1 };

static void *driver;
static int (*current_context)(void **), (*current_device)(int *);
static int (*memory_info)(size_t *, size_t *);
static int (*pointer_attributes)(unsigned, int *, void **, uint64_t);
static int (*stream_flags)(uint64_t, unsigned *), (*capture_status)(uint64_t, int *);

static int find_driver(void) {
  if (__atomic_load_n(&driver, __ATOMIC_ACQUIRE)) return 1;
  void *found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!found) return dlerror(), 0;
  current_context = real_dlsym(found, "cuCtxGetCurrent");
  current_device = real_dlsym(found, "cuCtxGetDevice");
  memory_info = real_dlsym(found, "cuMemGetInfo_v2");
  pointer_attributes = real_dlsym(found, "cuPointerGetAttributes");
  stream_flags = real_dlsym(found, "cuStreamGetFlags");
  capture_status = real_dlsym(found, "cuStreamIsCapturing");
  if (!current_context || !current_device || !memory_info) return 0;
  __atomic_store_n(&driver, found, __ATOMIC_RELEASE);
  return 1;
}

void *driver_function(const char *name) { return find_driver() ? real_dlsym(driver, name) : NULL; }

static void describe(int library, int index, size_t total_bytes) {
  struct device device = {.total_bytes = total_bytes, .index = index};
  int (*name)(char *, int, int) = real_dlsym(driver, "cuDeviceGetName");
  int (*attribute)(int *, int, int) = real_dlsym(driver, "cuDeviceGetAttribute");
  int (*version)(int *) = real_dlsym(driver, "cuDriverGetVersion");
  if (name) name(device.name, sizeof device.name - 1, index);
  if (attribute) attribute(&device.major, COMPUTE_MAJOR, index);
  if (attribute) attribute(&device.minor, COMPUTE_MINOR, index);
  int by_faults = 0, by_tables = 0;
  if (attribute) attribute(&by_faults, PAGEABLE_ACCESS, index);
  if (attribute) attribute(&by_tables, HOST_PAGE_TABLES, index);
  device.reads_host_memory = by_faults + by_tables;
  if (version) version(&device.cuda_version);
  if (libraries[library].get_version) libraries[library].get_version(&device.cufft_version);
  store_lock();
  store_append(DEVICE, &device, sizeof device);
  store_unlock();
}

// cuFFT works in the first device's primary context for a thread that has none, and leaves none.
static int read_in_primary_context(size_t *free_bytes, size_t *total_bytes) {
  int (*state)(int, unsigned *, int *) = real_dlsym(driver, "cuDevicePrimaryCtxGetState");
  int (*retain)(void **, int) = real_dlsym(driver, "cuDevicePrimaryCtxRetain");
  int (*release)(int) = real_dlsym(driver, "cuDevicePrimaryCtxRelease_v2");
  int (*push)(void *) = real_dlsym(driver, "cuCtxPushCurrent_v2");
  int (*pop)(void **) = real_dlsym(driver, "cuCtxPopCurrent_v2");
  void *context;
  unsigned flags;
  int is_active = 0, failed;
  if (!state || !retain || !release || !push || !pop) return 1;
  if (state(0, &flags, &is_active) || !is_active || retain(&context, 0)) return 1;
  if (!(failed = push(context))) failed = memory_info(free_bytes, total_bytes), pop(&context);
  release(0);
  return failed;
}

int64_t free_device_bytes(int library, uint8_t *device) {
  static unsigned described[MOST_DEVICES];
  void *context = NULL;
  size_t free_bytes, total_bytes;
  int index = 0;
  if (!find_driver() || current_context(&context)) return UNKNOWN;
  if (context ? current_device(&index) || memory_info(&free_bytes, &total_bytes)
              : read_in_primary_context(&free_bytes, &total_bytes))
    return UNKNOWN;
  *device = index;
  unsigned *generation = &described[index % MOST_DEVICES];
  if (__atomic_exchange_n(generation, store_generation, __ATOMIC_RELAXED) != store_generation)
    describe(library, index, total_bytes);
  return free_bytes;
}

enum memory_kind kind_of_memory(uint64_t pointer) {
  unsigned type = 0, is_managed = 0;
  int names[] = {MEMORY_TYPE, IS_MANAGED};
  void *answers[] = {&type, &is_managed};
  if (!find_driver() || !pointer_attributes || pointer_attributes(2, names, answers, pointer))
    return NOT_ANSWERED;
  if (!type) return UNMAPPED;
  return type == DEVICE_MEMORY && !is_managed ? ON_DEVICE : SHARED_WITH_HOST;
}

int has_context(void) {
  void *context = NULL;
  return !find_driver() || current_context(&context) || context;  // if in doubt, it has
}

// For use after cuFFT has failed to start, so that cuInit only repeats its answer.
int driver_status(void) {
  size_t free_bytes, total_bytes;
  if (!find_driver()) return NO_DEVICE;
  int (*start)(unsigned) = real_dlsym(driver, "cuInit");
  int status = start ? start(0) : 0;
  return status || !has_context() ? status : memory_info(&free_bytes, &total_bytes);
}

// With `flags`, it also learns whether the stream is being captured.
uint64_t stream_number(uint64_t stream, int is_per_thread, uint32_t *flags) {
  unsigned made_with = 0;
  int is_captured = 0;
  if (!stream && is_per_thread) stream = PER_THREAD_STREAM;
  if (stream <= LEGACY_STREAM) return 0;
  if (flags && find_driver() && capture_status) capture_status(stream, &is_captured);
  if (is_captured) *flags |= NOT_QUEUED;
  if (stream == PER_THREAD_STREAM) return 8 * (uint64_t)thread_number() + 2;  // no handle ends so
  if (!is_captured && find_driver() && stream_flags) stream_flags(stream, &made_with);
  return stream | (made_with & NON_BLOCKING);
}
