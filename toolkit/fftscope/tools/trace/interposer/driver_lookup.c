// Hands out stubs for the driver's functions, however a program comes by them.
//
// nvcc links the CUDA runtime statically, so cudaMalloc cannot be preloaded. But the runtime asks
// dlsym for cuGetProcAddress, and asks that for everything else.
#include "tracer.h"

#include <string.h>

enum { NOT_FOUND = 500, PER_THREAD_FLAG = 2, NEWEST_KNOWN_VERSION = 13000, MOST_HOOKS = 512 };

// One stub for each function that is handed out, since a stub can carry no other argument.
static struct hook hooks[MOST_HOOKS];
#define SLOT(number) \
  static PLAIN int slot_##number(PARAMETERS) { \
    const word arguments[] = ARGUMENTS; \
    return intercept_driver(&hooks[number], __builtin_return_address(0), arguments); \
  }
#define LISTED(number) slot_##number,
#define EIGHT(X, octal) \
  X(octal##0) X(octal##1) X(octal##2) X(octal##3) X(octal##4) X(octal##5) X(octal##6) X(octal##7)
#define SIXTY_FOUR(X, octal) \
  EIGHT(X, octal##0) EIGHT(X, octal##1) EIGHT(X, octal##2) EIGHT(X, octal##3) \
  EIGHT(X, octal##4) EIGHT(X, octal##5) EIGHT(X, octal##6) EIGHT(X, octal##7)
#define EVERY_SLOT(X) \
  SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
  SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
EVERY_SLOT(SLOT)
static const function slots[MOST_HOOKS] = {EVERY_SLOT(LISTED)};

static void *stub_for(struct hook wanted) {
  if (is_ours(wanted.target)) return wanted.target;
  int slot = 0;
  store_lock();
  for (struct hook *hook = hooks; slot < MOST_HOOKS && hook->target; hook++, slot++)
    if (hook->target == wanted.target && hook->entry == wanted.entry &&
        hook->is_per_thread == wanted.is_per_thread)
      break;
  if (slot < MOST_HOOKS && !hooks[slot].target) hooks[slot] = wanted;
  store_unlock();
  if (slot < MOST_HOOKS) return slots[slot];
  if (store_header()) store_header()->misses_driver_calls = 1;
  return wanted.target;
}

// The symbols of each entry point, as SYMBOL(symbol, name, is_per_thread).
#define WITH_NONE(symbol, name) SYMBOL(symbol, name, 0)
#define WITH_PTDS(symbol, name) SYMBOL(symbol, name, 0) SYMBOL(symbol##_ptds, name, 1)
#define WITH_PTSZ(symbol, name) SYMBOL(symbol, name, 0) SYMBOL(symbol##_ptsz, name, 1)
#define IN_V1(name, twins) WITH_##twins(name, name)
#define IN_V2(name, twins) WITH_##twins(name##_v2, name)
#define IN_BOTH(name, twins) IN_V1(name, twins) IN_V2(name, twins)
#define SYMBOLS(name, action, width, stream_at, versions, twins) IN_##versions(name, twins)

static const struct symbol {
  const char *name;
  int entry, is_per_thread;
} symbols[] = {
#define SYMBOL(symbol, name, is_per_thread) {#symbol, name##_entry, is_per_thread},
    DRIVER_ENTRY_POINTS(SYMBOLS){0}};
#undef SYMBOL

static void *linked_function(const char *name, void *caller, void **known) {
  void *found = __atomic_load_n(known, __ATOMIC_RELAXED);
  if (!found && !(found = visible_to(caller, name))) found = driver_function(name);
  __atomic_store_n(known, found, __ATOMIC_RELAXED);
  return found;
}

// For programs that are linked with -lcuda.
#define SYMBOL(symbol, name, is_per_thread) \
  EXPORTED PLAIN int symbol(PARAMETERS) { \
    static void *known; \
    const word arguments[] = ARGUMENTS; \
    void *caller = __builtin_return_address(0); \
    struct hook hook = {linked_function(#symbol, caller, &known), name##_entry, is_per_thread, 0}; \
    return hook.target ? intercept_driver(&hook, caller, arguments) : NOT_FOUND; \
  }
DRIVER_ENTRY_POINTS(SYMBOLS)

typedef int (*resolver)(const char *name, void **found, int version, uint64_t flags, void *result);
static void *resolvers[2];  // the driver's own: without and with the fifth argument
static void *stand_in_for_resolver(int is_v2, void *found);

static int resolve(int is_v2, void *caller, const char *name, void **found, int version,
                   uint64_t flags, void *result) {
  const char *own_name = is_v2 ? "cuGetProcAddress_v2" : "cuGetProcAddress";
  resolver real = linked_function(own_name, caller, &resolvers[is_v2]);
  int status = real ? real(name, found, version, flags, result) : NOT_FOUND, entry = CUFFT_COUNT;
  if (status || !name || !found || !*found) return status;
  if (!strcmp(name, "cuGetProcAddress")) *found = stand_in_for_resolver(version >= 12000, *found);
  while (entry < ENTRY_COUNT && strcmp(name, entry_points[entry].name)) entry++;
  if (entry == ENTRY_COUNT) return status;
  void *known = *found;
  if (version > NEWEST_KNOWN_VERSION && real(name, &known, NEWEST_KNOWN_VERSION, flags, NULL))
    known = NULL;
  *found = stub_for((struct hook){*found, entry, (flags & PER_THREAD_FLAG) != 0, known != *found});
  return status;
}

static int resolve_v1(const char *name, void **found, int version, uint64_t flags) {
  return resolve(0, __builtin_return_address(0), name, found, version, flags, NULL);
}
static int resolve_v2(const char *name, void **found, int version, uint64_t flags, void *result) {
  return resolve(1, __builtin_return_address(0), name, found, version, flags, result);
}
EXPORTED __typeof__(resolve_v1) cuGetProcAddress __attribute__((alias("resolve_v1")));
EXPORTED __typeof__(resolve_v2) cuGetProcAddress_v2 __attribute__((alias("resolve_v2")));

static void *stand_in_for_resolver(int is_v2, void *found) {
  void *unset = NULL;
  if (!is_ours(found))
    __atomic_compare_exchange_n(&resolvers[is_v2], &unset, found, 0, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
  return is_v2 ? (void *)resolve_v2 : (void *)resolve_v1;
}

static const struct symbol *symbol_named(const char *name) {
  const struct symbol *symbol = symbols;
  while (symbol->name && strcmp(name, symbol->name)) symbol++;
  return symbol->name ? symbol : NULL;
}

static int is_resolver(const char *name) {
  return !strcmp(name, "cuGetProcAddress") || !strcmp(name, "cuGetProcAddress_v2");
}

int is_driver_entry(const char *name) { return is_resolver(name) || symbol_named(name); }

void *driver_stub(const char *name, void *found) {
  if (is_resolver(name)) return stand_in_for_resolver(strstr(name, "_v2") != NULL, found);
  const struct symbol *symbol = symbol_named(name);
  return stub_for((struct hook){found, symbol->entry, symbol->is_per_thread, 0});
}
