// Stands in for each entry point of cuFFT: forwards the call unchanged, and records it.
#include "tracer.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define DESCRIBE_CUFFT(name, action, width) {#name, action, width, NO_STREAM},
#define DESCRIBE_DRIVER(name, action, width, stream_at, ...) {#name, action, width, stream_at},
const struct entry_point entry_points[ENTRY_COUNT] = {
    CUFFT_ENTRY_POINTS(DESCRIBE_CUFFT) DRIVER_ENTRY_POINTS(DESCRIBE_DRIVER)};

enum { INTERNAL_ERROR = 5, SETUP_FAILED = 7, INVALID_DEVICE = 11 };
enum { BY_CALLER = -1, REMEMBERED = 4096, MOST_PLANS = 1 << 16 };

THREAD_LOCAL int inside_call;

struct site {
  void *caller;
  int entry, library;
  unsigned generation;
  uint64_t stack;
  struct target target;
};

struct live_plan {
  int handle, running, has_callback;
  uint64_t stream, serial;
};

static struct live_plan *plan_of(const struct call *call) {
  static struct live_plan plans[MOST_LIBRARIES][MOST_PLANS];
  return &plans[call->library][(unsigned)call->handle % MOST_PLANS];
}

static struct site site_of(int entry, int library, void *caller) {
  static struct site sites[REMEMBERED];
  struct site *slot = &sites[hash(entry, &caller, sizeof caller) % REMEMBERED];
  store_lock();
  struct site site = *slot;
  store_unlock();
  if (site.caller == caller && site.entry == entry && site.library == library &&
      site.generation == store_generation && site.target.call)
    return site;
  site = (struct site){caller, entry, library, store_generation, store_caller(caller), {0}};
  site.target = library == BY_CALLER ? find_target(entry, caller)
                                     : (struct target){libraries[library].bound[entry], library};
  store_lock();
  *slot = site;
  store_unlock();
  return site;
}

static int forward(const struct site *site, const word *arguments, int *error) {
  errno = *error;
  int status = call_with(site->target.call, arguments);
  *error = errno;
  return status;
}

static void sample_stack_of(struct call *call, const struct site *site) {
  uint64_t key[] = {call->handle, call->status, plan_of(call)->serial};
  call->stack = sample_stack(TO_CUFFT, site->caller, key, sizeof key, site->stack);
}

static void execute(struct call *call, const struct site *site, const word *arguments, int *error) {
  struct live_plan *plan = plan_of(call);
  if (call->action == EXECUTE) {
    call->source = arguments[1], call->target = arguments[2];
    enum memory_kind source = kind_of_memory(call->source);
    enum memory_kind target = call->target == call->source ? source : kind_of_memory(call->target);
    if (source == UNMAPPED) call->flags |= SOURCE_UNMAPPED;
    if (source != ON_DEVICE) call->flags |= SOURCE_SHARED;
    if (target == UNMAPPED) call->flags |= TARGET_UNMAPPED;
  }
  int others = __atomic_fetch_add(&plan->running, 1, __ATOMIC_RELAXED);
  call->status = forward(site, arguments, error);
  __atomic_fetch_sub(&plan->running, 1, __ATOMIC_RELAXED);
  if (call->status || plan->handle != call->handle) {
    call->flags |= call->status && !has_context() ? NOT_QUEUED | NO_CONTEXT : NOT_QUEUED;
  } else {
    call->stream = stream_number(plan->stream, 0, &call->flags);
    note_transform_stream(call->stream);
    if (others) call->flags |= OVERLAPPED;
  }
  sample_stack_of(call, site);
  journal_call(call);
}

static int64_t work_bytes_of(const struct call *call) {
  int (*get_size)(int, size_t *) = libraries[call->library].get_size;
  size_t sizes[MOST_DEVICES] = {0}, total = 0;  // a plan on several GPUs has a size for each
  if (!get_size || get_size(call->handle, sizes)) return UNKNOWN;
  for (int i = 0; i < MOST_DEVICES; i++) total += sizes[i];
  return total;
}

static void configure(struct call *call, const struct site *site, const word *arguments,
                      int *error) {
  call->status = forward(site, arguments, error);
  if (call->action == QUERY) call->handle = 0;
  if (call->action == SET_AUTO_ALLOCATION) call->target = (int)arguments[1] != 0;
  if (call->action == SET_WORK_AREA) call->target = arguments[1];
  if (call->action == SET_WORK_AREA && call->target && kind_of_memory(call->target) == UNMAPPED)
    call->flags |= TARGET_UNMAPPED;
  if (call->action == RESIZE_WORK_AREA && !call->status) call->bytes = work_bytes_of(call);
  if (call->action == SET_STREAM && !call->status) plan_of(call)->stream = arguments[1];
  if (call->action == SET_INDIRECT && !call->status) plan_of(call)->has_callback = 1;
  if (call->status) sample_stack_of(call, site);
  journal_call(call);
}

static void copy_lengths(int64_t *copy, word array, int width, int first, int rank) {
  for (int i = first; width && array && rank <= 3 && i < rank; i++)
    *copy++ = width == 4 ? ((int *)array)[i] : ((long long *)array)[i];
}

static void describe_plan(struct plan *plan, const word *arguments) {
  struct call *call = &plan->change.call;
  int rank = arguments[1], width = entry_points[call->entry].width;
  int onembed = call->entry == cufftXtMakePlanMany_entry ? 7 : 6;
  call->bytes = thread_number();
  // The rest are whatever the registers and the stack held, which must not reach a saved trace.
  int count = width ? (onembed == 7 ? 12 : 11) : call->entry == cufftPlan2d_entry ? 4 : 5;
  for (int i = 1; i < count; i++) plan->arguments[i] = arguments[i];
  copy_lengths(plan->lengths, arguments[2], width, 0, rank);
  // No address depends on an embedding's first element, so cuFFT itself may never read it.
  copy_lengths(plan->embeddings[0], arguments[3], width, 1, rank);
  copy_lengths(plan->embeddings[1], arguments[onembed], width, 1, rank);
  plan->work_bytes = call->status ? UNKNOWN : work_bytes_of(call);
  if (call->status) return;
  look_at_exit();
}

static uint64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

// Another thread can be given a handle the moment it is released. So a release takes its place
// in the store before the call, and everything else after.
static void change(struct call *given, const struct site *site, const word *arguments, int *error) {
  struct plan plan = {.change = {.call = *given, .free_after = UNKNOWN}};
  struct change *change = &plan.change;
  struct call *call = &change->call;
  enum action action = call->action;
  int releases = action == DESTROY || action == FREE_DESCRIPTOR;
  int plans = action == PLAN || action == MAKE_PLAN;
  if (python_is_ending()) call->flags |= PYTHON_IS_ENDING;
  if (action == FREE_DESCRIPTOR) call->target = arguments[0];
  if (plans) redirect_linked_calls();
  uint64_t changes_before = change_count();
  change->free_before = free_device_bytes(call->library, &call->device);
  struct change *stored = releases ? journal_change(change, sizeof *change) : NULL;
  count_own_allocations();
  uint64_t start = nanoseconds();
  int status = given->status = call->status = forward(site, arguments, error);
  change->nanoseconds = nanoseconds() - start;
  change->held_bytes = own_allocations().held_bytes;
  change->refused_bytes = own_allocations().refused_bytes;
  change->free_after = free_device_bytes(call->library, &call->device);
  if (change->free_after == UNKNOWN && !releases &&
      (status == INTERNAL_ERROR || status == SETUP_FAILED || status == INVALID_DEVICE))
    change->driver_status = driver_status();
  if (action == CREATE || action == PLAN) {
    call->handle = arguments[0] ? *(int *)arguments[0] : 0;
    if (!status) *plan_of(call) = (struct live_plan){call->handle, .serial = change_count()};
  }
  if (action == ALLOCATE_DESCRIPTOR) call->target = status ? 0 : *(word *)arguments[1];
  if (plans) describe_plan(&plan, arguments);
  if (releases ? status : call->stack == site->stack) call->stack = store_stack(TO_CUFFT, site->caller);
  if (stored) memcpy(stored, change, sizeof *change);
  if (change_count() != changes_before) call->flags |= OVERLAPPED;
  if (!releases) journal_change(change, plans ? sizeof plan : sizeof *change);
}

static int record(struct header *header, const struct site *site, const word *arguments,
                  int *error) {
  enum action action = entry_points[site->entry].action;
  int makes =
      action == CREATE || action == PLAN || action == MAKE_PLAN || action == ALLOCATE_DESCRIPTOR;
  struct call call = {
      .entry = site->entry, .action = action, .library = site->target.library, .status = UNFINISHED,
      .handle = arguments[0], .stack = site->stack};
  // CuPy frees a callback's name before planning reads it, and reading Python's stack reuses that
  // memory. So such a plan has its stack taken afterwards.
  if (makes && !(action == MAKE_PLAN && plan_of(&call)->has_callback))
    call.stack = store_stack(TO_CUFFT, site->caller);
  unsigned slot = thread_number() % MOST_THREADS;
  header->inside[slot].stack = call.stack;
  header->inside[slot].entry_plus_one = site->entry + 1;
  note_cufft_call();
  if (makes || action == DESTROY || action == FREE_DESCRIPTOR) change(&call, site, arguments, error);
  else if (action == EXECUTE || action == EXECUTE_DESCRIPTOR) execute(&call, site, arguments, error);
  else configure(&call, site, arguments, error);
  note_cufft_call();  // again, since other threads may have been busy meanwhile
  header->inside[slot].entry_plus_one = 0;
  return call.status;
}

__attribute__((noinline)) static int intercept(int entry, int library, void *caller,
                                               const word *arguments) {
  int error = errno, status = SETUP_FAILED, is_nested = inside_call++;
  struct header *header = store_header();
  struct site site = site_of(entry, library, caller);
  if (site.target.call && header && !is_nested && site.target.library >= 0)
    status = record(header, &site, arguments, &error);
  else if (site.target.call)
    status = forward(&site, arguments, &error);
  inside_call--;
  errno = error;
  return status;
}

#define STUB(stub, name, library) \
  PLAIN int stub(PARAMETERS) { \
    const word arguments[] = ARGUMENTS; \
    return intercept(name##_entry, library, __builtin_return_address(0), arguments); \
  }
#define STUBS(name, action, width) \
  EXPORTED STUB(name, name, BY_CALLER) \
  static STUB(name##_0, name, 0) static STUB(name##_1, name, 1) \
  static STUB(name##_2, name, 2) static STUB(name##_3, name, 3)
CUFFT_ENTRY_POINTS(STUBS)

#define LIST(name, action, width) \
  [0][name##_entry] = name##_0, [1][name##_entry] = name##_1, \
  [2][name##_entry] = name##_2, [3][name##_entry] = name##_3,
const function stubs[MOST_LIBRARIES][CUFFT_COUNT] = {CUFFT_ENTRY_POINTS(LIST)};
