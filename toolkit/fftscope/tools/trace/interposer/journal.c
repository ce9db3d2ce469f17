// Puts calls into the store in order, and stores a loop's further turns as a count.
#include "tracer.h"

#include <string.h>

enum { REMEMBERED = 4096, TURNS_IN_FULL = 2, SHARE_OF_RUN = 64 };
enum { STREAM_CALLS_AFTER_CUFFT = 1024 };

// Under the store's lock.
static struct {
  unsigned generation;
  struct call recent[LONGEST_PERIOD];
  uint64_t count, count_at_change, period, matched;
  // By the hashes of a call and the one before, since one turn may have the same call twice.
  uint64_t last_seen[REMEMBERED], last_hash;
  uint64_t candidate, candidate_matched;
  struct repeat *open;
} loop;

static uint64_t changes, last_launch_plus_one;
static uint64_t transform_stream_plus_one;
static int stream_calls_left, has_several_streams;
static unsigned cufft_generation;

unsigned thread_number(void) {
  static unsigned count;
  static THREAD_LOCAL unsigned number;
  if (!number) number = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
  return number;
}

static void forget_loop(void) {
  loop.generation = store_generation;
  loop.count_at_change = loop.count;
  loop.period = loop.matched = 0;
  loop.open = NULL;
}

static int equals_earlier(const struct call *call, uint64_t distance) {
  return distance && distance <= LONGEST_PERIOD && distance <= loop.count - loop.count_at_change &&
         !memcmp(call, &loop.recent[(loop.count - distance) % LONGEST_PERIOD], sizeof *call);
}

// `last_seen` suggests a period at once, but may never suggest the right one: its slots collide,
// and a turn can have every pair twice. So each period is also tried in order, until one holds.
static void try_candidate(const struct call *call) {
  if (equals_earlier(call, loop.candidate)) {
    loop.candidate_matched++;
  } else {
    loop.candidate = loop.candidate % LONGEST_PERIOD + 1;
    loop.candidate_matched = 0;
  }
}

static void count_repeat(void) {
  struct repeat *open = loop.open;
  // One count covers a small share of the run, which keeps the timeline in order.
  if (open && (open->length % loop.period || open->length < loop.count / SHARE_OF_RUN))
    open->length++;
  else
    loop.open = store_append(REPEAT, &(struct repeat){loop.period, 1}, sizeof *open);
}

static void append_call(const struct call *call, uint64_t launch_plus_one) {
  uint64_t own_hash = hash(0, call, sizeof *call);
  store_lock();
  uint64_t *last_seen = &loop.last_seen[(own_hash + 3 * loop.last_hash) % REMEMBERED];
  loop.last_hash = own_hash;
  if (loop.generation != store_generation) forget_loop();
  try_candidate(call);
  if (equals_earlier(call, loop.period)) {
    loop.matched++;
  } else {
    int candidate_holds = loop.candidate_matched >= LONGEST_PERIOD;
    loop.period = candidate_holds ? loop.candidate : loop.count - *last_seen;
    loop.matched = equals_earlier(call, loop.period);
    loop.open = NULL;
  }
  if (loop.matched && loop.matched > TURNS_IN_FULL * loop.period) count_repeat();
  else store_append(CALL, call, sizeof *call);
  *last_seen = loop.count;
  loop.recent[loop.count++ % LONGEST_PERIOD] = *call;
  __atomic_store_n(&last_launch_plus_one, launch_plus_one, __ATOMIC_RELAXED);
  store_unlock();
}

void journal_call(const struct call *call) { append_call(call, 0); }

void *journal_change(const struct change *change, size_t bytes) {
  store_lock();
  forget_loop();
  __atomic_add_fetch(&changes, 1, __ATOMIC_RELAXED);
  __atomic_store_n(&last_launch_plus_one, 0, __ATOMIC_RELAXED);
  void *stored = store_append(CHANGE, change, bytes);
  store_unlock();
  return stored;
}

uint64_t change_count(void) { return __atomic_load_n(&changes, __ATOMIC_RELAXED); }

// Streams matter only around transforms, so a long stretch with none is stored as one barrier.
void note_cufft_call(void) {
  __atomic_store_n(&stream_calls_left, STREAM_CALLS_AFTER_CUFFT, __ATOMIC_RELAXED);
  __atomic_store_n(&cufft_generation, store_generation, __ATOMIC_RELAXED);
}

int cufft_was_called(void) {
  return __atomic_load_n(&cufft_generation, __ATOMIC_RELAXED) == store_generation;
}

int follows_streams(void) { return __atomic_load_n(&stream_calls_left, __ATOMIC_RELAXED) > 0; }

void note_transform_stream(uint64_t number) {
  uint64_t last = __atomic_exchange_n(&transform_stream_plus_one, number + 1, __ATOMIC_RELAXED);
  if (last && last != number + 1) __atomic_store_n(&has_several_streams, 1, __ATOMIC_RELAXED);
}

int is_only_transform_stream(uint64_t number) {
  return !__atomic_load_n(&has_several_streams, __ATOMIC_RELAXED) &&
         __atomic_load_n(&transform_stream_plus_one, __ATOMIC_RELAXED) == number + 1;
}

int repeats_last_launch(uint64_t stream) {
  return __atomic_load_n(&last_launch_plus_one, __ATOMIC_RELAXED) == stream + 1;
}

void journal_stream_call(const struct call *call, uint64_t raw_stream) {
  append_call(call, call->action == LAUNCH ? raw_stream + 1 : 0);
  if (!__atomic_sub_fetch(&stream_calls_left, 1, __ATOMIC_RELAXED))
    journal_call(&(struct call){.entry = call->entry, .action = BARRIER});
}
