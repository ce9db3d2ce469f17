// Forwards a call of the CUDA driver unchanged, and records what the rules need of it.
#include "tracer.h"

#include <errno.h>
#include <string.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, FIRST_FAULT = 700 };
enum { HOST_MEMORY = 1, ARRAY_MEMORY = 3, MOST_OWN = 32 };

struct launch_config {
  unsigned grid[3], block[3], shared_bytes;
  word stream;
};

struct copy_2d {
  struct copy_side {
    size_t x_bytes, y;
    int memory_type;
    word host, device, array;
    size_t pitch;
  } source, target;
  size_t width_bytes, height;
};

// What cuFFT allocates for itself during one of its calls.
static THREAD_LOCAL struct {
  struct own_allocations total;
  int count;
  struct { uint64_t pointer, bytes; } live[MOST_OWN];
} own;

void count_own_allocations(void) { own.total = (struct own_allocations){0}, own.count = 0; }
struct own_allocations own_allocations(void) { return own.total; }

static uint64_t allocated_bytes(int entry, const word *a, int status) {
  if (entry != cuMemAllocPitch_entry) return a[1];
  return (status ? (size_t)a[2] : *(size_t *)a[1]) * a[3];
}

static void count_own(int entry, const word *a, int status) {
  enum action action = entry_points[entry].action;
  if (action == ALLOCATE && status == OUT_OF_MEMORY) {
    own.total.refused_bytes = allocated_bytes(entry, a, status);
  } else if (action == ALLOCATE && !status) {
    uint64_t bytes = allocated_bytes(entry, a, status);
    int slot = own.count++ % MOST_OWN;
    own.total.held_bytes += bytes;
    own.live[slot].pointer = *(word *)a[0], own.live[slot].bytes = bytes;
  } else if (action == FREE && !status) {
    for (int slot = 0; slot < own.count && slot < MOST_OWN; slot++)
      if (own.live[slot].pointer == (uint64_t)a[0])
        own.total.held_bytes -= own.live[slot].bytes, own.live[slot].bytes = 0;
  }
}

static uint64_t stream_argument(int entry, const word *a) {
  int at = entry_points[entry].stream_at;
  if (at == IN_CONFIG) return ((struct launch_config *)a[0])->stream;
  return at == NO_STREAM ? 0 : a[at];
}

static struct call begin(const struct hook *hook) {
  const struct entry_point *entry = &entry_points[hook->entry];
  uint32_t flags = entry->stream_at == NO_STREAM ? 0 : ASYNCHRONOUS;
  return (struct call){.entry = hook->entry, .action = entry->action, .flags = flags};
}

// A reading costs more than an allocation from a pool, and Python's stack far more.
static void read_after(struct change *change, void *caller) {
  struct call *call = &change->call;
  int is_pooled = call->flags & ASYNCHRONOUS;
  if (!(is_pooled && is_python()) && (call->action == ALLOCATE || !is_python()))
    call->stack = store_stack(TO_DRIVER, caller);
  if (cufft_was_called() && !is_pooled) change->free_after = free_device_bytes(0, &call->device);
}

static void record_allocation(const struct hook *hook, void *caller, const word *a, int status) {
  struct change change = {begin(hook), .free_before = UNKNOWN, .free_after = UNKNOWN};
  struct call *call = &change.call;
  if (status && status != OUT_OF_MEMORY) return;  // the runtime may start a context and try again
  if (!status && call->flags & ASYNCHRONOUS)
    call->stream = stream_number(stream_argument(hook->entry, a), hook->is_per_thread, &call->flags);
  if (call->flags & NOT_QUEUED || !store_header()) return;
  call->status = status;
  call->target = status ? 0 : *(word *)a[0];
  call->bytes = allocated_bytes(hook->entry, a, status);
  note_address(call->target);
  read_after(&change, caller);
  journal_change(&change, sizeof change);
}

// Another thread can be given the address the moment it is free, so this takes its place first.
static int release(const struct hook *hook, void *caller, const word *a, int *error) {
  struct change change = {begin(hook), .free_before = UNKNOWN, .free_after = UNKNOWN};
  struct call *call = &change.call;
  call->status = UNFINISHED, call->target = a[0];
  if (python_is_ending()) call->flags |= PYTHON_IS_ENDING;
  struct change *stored = journal_change(&change, sizeof change);
  errno = *error;
  call->status = call_with(hook->target, a);
  *error = errno;
  if (call->action == FREE) read_after(&change, caller);
  if (stored) memcpy(stored, &change, sizeof change);
  return call->status;
}

static uint64_t first_row(const struct copy_side *side) {
  if (side->memory_type == ARRAY_MEMORY) return 0;
  word start = side->memory_type == HOST_MEMORY ? side->host : side->device;
  return start + side->y * side->pitch + side->x_bytes;
}

static void describe_copy(struct call *call, const word *a) {
  int entry = call->entry;
  call->target = a[0], call->source = a[1], call->bytes = a[2];
  if (entry == cuMemcpy2D_entry || entry == cuMemcpy2DUnaligned_entry ||
      entry == cuMemcpy2DAsync_entry) {
    const struct copy_2d *copy = (struct copy_2d *)a[0];
    call->target = first_row(&copy->target), call->source = first_row(&copy->source);
    call->bytes = copy->height ? copy->width_bytes : 0;
    if (copy->height > 1) call->flags |= FIRST_ROW_ONLY;
  }
  enum memory_kind source = kind_of_memory(call->source), target = kind_of_memory(call->target);
  // Even an asynchronous copy to pageable memory is complete when it returns.
  int waits = call->flags & ASYNCHRONOUS ? target == UNMAPPED || target == NOT_ANSWERED
                                         : source != ON_DEVICE || target != ON_DEVICE;
  if (waits) call->flags |= HOST_WAITS;
  if (source == UNMAPPED) call->source = 0;
  if (target == UNMAPPED) call->target = 0;
}

static void record_on_stream(const struct hook *hook, void *caller, const word *a) {
  struct call call = begin(hook);
  uint64_t stream = stream_argument(hook->entry, a);
  // Each thread's default stream has the same handle.
  int is_own = stream == PER_THREAD_STREAM || (!stream && hook->is_per_thread);
  uint64_t raw_stream = is_own ? stream_number(PER_THREAD_STREAM, 1, NULL) : stream;
  if (call.action == LAUNCH && repeats_last_launch(raw_stream)) return;
  if (call.action != FINISH_EVENT && call.action != FINISH_DEVICE)
    call.stream = stream_number(stream, hook->is_per_thread, &call.flags);
  if (call.flags & NOT_QUEUED) return;  // the graph's launch stands for it
  if (call.action == COPY) describe_copy(&call, a);
  if (call.action == FILL) call.target = a[0], call.bytes = a[2] * entry_points[call.entry].width;
  if (call.action == RECORD_EVENT || call.action == FINISH_EVENT) call.source = a[0];
  if (call.action == WAIT_EVENT) call.source = a[1];
  if (call.entry == cuEventElapsedTime_entry) call.source = a[1], call.target = a[2];
  if (call.action == COPY || call.action == FILL) {
    if (!is_python()) call.stack = store_stack(TO_DRIVER, caller);
    else if (!is_only_transform_stream(call.stream))  // or else it cannot be in a race
      call.stack = sample_stack(TO_DRIVER, caller, &call, sizeof call, 0);
  }
  journal_stream_call(&call, raw_stream);
}

// After a kernel's fault every call fails, so only the first is stored.
static void record_failure(const struct hook *hook, void *caller, int status) {
  static int last_fault;
  struct call call = begin(hook);
  int is_new_fault =
      status >= FIRST_FAULT && __atomic_exchange_n(&last_fault, status, __ATOMIC_RELAXED) != status;
  int is_refused = status == INVALID_VALUE && (call.action == COPY || call.action == FILL);
  if (!cufft_was_called() || !(is_new_fault || is_refused)) return;
  call.status = status, call.stack = store_stack(TO_DRIVER, caller);
  journal_call(&call);
}

int intercept_driver(const struct hook *hook, void *caller, const word *a) {
  enum action action = entry_points[hook->entry].action;
  if (inside_call) {
    int status = call_with(hook->target, a);
    if (!hook->is_newer) count_own(hook->entry, a, status);
    return status;
  }
  int error = errno, status, is_change = action == ALLOCATE || action == FREE || action == RESET;
  inside_call++;
  if (hook->is_newer && is_change) note_missed_driver_calls();
  if (hook->is_newer) action = BARRIER;
  // Before the call, since a host function that it queues may wake another thread at once.
  int is_opaque = action == BARRIER || action == GATE;
  if (action == GATE || (action == BARRIER && follows_streams()))
    journal_stream_call(&(struct call){.entry = hook->entry, .action = action}, 0);
  if ((action == FREE && a[0]) || action == RESET) {
    status = release(hook, caller, a, &error);
  } else {
    errno = error;
    status = call_with(hook->target, a);
    error = errno;
    if (action == ALLOCATE) record_allocation(hook, caller, a, status);
    else if (status) record_failure(hook, caller, status);
    else if (!is_change && !is_opaque && follows_streams()) record_on_stream(hook, caller, a);
  }
  inside_call--;
  errno = error;
  return status;
}
