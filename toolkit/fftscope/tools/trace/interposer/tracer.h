// The interposer records calls of cuFFT and of the CUDA driver, and judges nothing.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include "entry_points.h"
#include "records.h"

#define EXPORTED __attribute__((visibility("default")))
// A preloaded library can have the kind of thread-local that costs no call.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// Every argument of these functions is an integer or a pointer, so one signature forwards them all.
typedef intptr_t word;
#define PARAMETERS \
  word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, \
      word m, word n
#define ARGUMENTS {a, b, c, d, e, f, g, h, i, j, k, l, m, n}
typedef int (*function)(PARAMETERS);
static inline int call_with(function target, const word *a) {
  return target(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                a[13]);
}
// There are a thousand stubs, and optimising them would double the wait for the first trace.
#ifdef __clang__
#define PLAIN __attribute__((optnone))
#else
#define PLAIN __attribute__((optimize("O0")))
#endif

enum { MOST_LIBRARIES = 4, MOST_DEVICES = 64 };
enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };  // their handles

// cufft_calls.c and driver_calls.c
struct entry_point {
  const char *name;
  enum action action;
  int width;  // of each of a plan's lengths, or of what a fill writes, in bytes
  int stream_at;  // among a driver function's arguments
};
extern const struct entry_point entry_points[ENTRY_COUNT];
extern THREAD_LOCAL int inside_call;  // what cuFFT and the driver call is not the user's
struct own_allocations {
  int64_t held_bytes, refused_bytes;
};
void count_own_allocations(void);
struct own_allocations own_allocations(void);
struct hook {
  function target;
  int entry, is_per_thread, is_newer;  // newer than any version whose arguments are known
};
int intercept_driver(const struct hook *hook, void *caller, const word *arguments);

// store.c. Only `store_append` needs the lock, which is never held across a call to other code.
void store_lock(void);
void store_unlock(void);
struct header *store_header(void);
void *store_append(enum record_type type, const void *content, size_t bytes);
extern unsigned store_generation;  // changes in a forked child, whose store starts empty

// journal.c
unsigned thread_number(void);
void journal_call(const struct call *call);
void *journal_change(const struct change *change, size_t bytes);
uint64_t change_count(void);
void note_cufft_call(void);
int cufft_was_called(void);
int follows_streams(void);
void note_transform_stream(uint64_t number);
int is_only_transform_stream(uint64_t number);
int repeats_last_launch(uint64_t stream);
void journal_stream_call(const struct call *call, uint64_t raw_stream);

// libraries.c, driver_lookup.c and linked_calls.c
struct target {
  function call;
  int library;
};
struct library {
  int (*get_version)(int *);
  int (*get_size)(int, size_t *);
  function bound[CUFFT_COUNT];
};
extern struct library libraries[MOST_LIBRARIES];
extern const function stubs[MOST_LIBRARIES][CUFFT_COUNT];
void *real_dlsym(void *handle, const char *name);
int is_function(void *address);
struct target find_target(int entry, void *caller);
int is_driver_entry(const char *name);
void *driver_stub(const char *name, void *found);
void note_missed_driver_calls(void);
void redirect_linked_calls(void);

// at_exit.c
void note_address(uint64_t allocated);
void look_at_exit(void);

// readings.c. None of these makes a context, or does what a stream capture forbids.
enum memory_kind { UNMAPPED, ON_DEVICE, SHARED_WITH_HOST, NOT_ANSWERED };
void *driver_function(const char *name);
int64_t free_device_bytes(int library, uint8_t *device);
enum memory_kind kind_of_memory(uint64_t pointer);
int has_context(void);
int driver_status(void);
uint64_t stream_number(uint64_t stream, int is_per_thread, uint32_t *flags);

// stacks.c and python.c
enum { TO_CUFFT = 'N', TO_DRIVER = 'D' };  // what a stack is calling
uint64_t store_caller(void *caller);
uint64_t store_stack(char kind, void *caller);
uint64_t sample_stack(char kind, void *caller, const void *key, size_t key_bytes,
                      uint64_t native_stack);
uint64_t hash(uint64_t value, const void *words, size_t bytes);
int is_python(void);
int python_is_ending(void);
size_t describe_python_stack(char *text, size_t room);
