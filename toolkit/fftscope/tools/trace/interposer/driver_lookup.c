// Hands out stubs for the driver's functions, however a program comes by them.
//
// nvcc links the CUDA runtime statically, so cudaMalloc cannot be preloaded. But the runtime asks
// dlsym for cuGetProcAddress, and asks that for everything else.
#include "tracer.h"

#include <string.h>

enum { PER_THREAD_FLAG = 2, NEWEST_KNOWN_VERSION = 13000, MOST_HOOKS = 512 };
enum { RESOLVER = ENTRY_COUNT };  // the entry of cuGetProcAddress, which is never recorded

static int call_hook(const struct hook *hook, void *caller, const word *arguments);

// One stub for each function that is handed out, since a stub can carry no other argument.
static struct hook hooks[MOST_HOOKS];
#define SLOT(number) \
  static PLAIN int slot_##number(PARAMETERS) { \
    const word arguments[] = ARGUMENTS; \
    return call_hook(&hooks[number], __builtin_return_address(0), arguments); \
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
  int slot = 0;
  for (int i = 0; i < MOST_HOOKS; i++)
    if (slots[i] == wanted.target) return wanted.target;
  store_lock();
  for (struct hook *hook = hooks; slot < MOST_HOOKS && hook->target; hook++, slot++)
    if (hook->target == wanted.target && hook->entry == wanted.entry &&
        hook->is_per_thread == wanted.is_per_thread)
      break;
  if (slot < MOST_HOOKS && !hooks[slot].target) hooks[slot] = wanted;
  store_unlock();
  if (slot < MOST_HOOKS) return slots[slot];
  note_missed_driver_calls();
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
    DRIVER_ENTRY_POINTS(SYMBOLS){"cuGetProcAddress", RESOLVER, 0},
    {"cuGetProcAddress_v2", RESOLVER, 0},
    {0}};

static int resolve(const struct hook *resolver, const word *arguments) {
  const char *name = (const char *)arguments[0];
  function *found = (function *)arguments[1];
  int status = call_with(resolver->target, arguments), version = arguments[2], entry = CUFFT_COUNT;
  if (status || !name || !found || !*found) return status;
  while (entry < ENTRY_COUNT && strcmp(name, entry_points[entry].name)) entry++;
  if (entry == RESOLVER && strcmp(name, "cuGetProcAddress")) return status;
  function known = *found;
  const word older[MOST_ARGUMENTS] = {arguments[0], (word)&known, NEWEST_KNOWN_VERSION, arguments[3]};
  if (version > NEWEST_KNOWN_VERSION && call_with(resolver->target, older)) known = NULL;
  int is_per_thread = (arguments[3] & PER_THREAD_FLAG) != 0;
  *found = stub_for((struct hook){*found, entry, is_per_thread, known != *found});
  return status;
}

static int call_hook(const struct hook *hook, void *caller, const word *arguments) {
  if (hook->entry != RESOLVER) return intercept_driver(hook, caller, arguments);
  if (!hook->is_newer) return resolve(hook, arguments);
  note_missed_driver_calls();
  return call_with(hook->target, arguments);
}

static const struct symbol *symbol_named(const char *name) {
  // Not with strncmp, which a sanitizer may not have ready when it calls dlsym.
  if (name[0] != 'c' || name[1] != 'u' || name[2] < 'A' || name[2] > 'Z') return NULL;
  const struct symbol *symbol = symbols;
  while (symbol->name && strcmp(name, symbol->name)) symbol++;
  return symbol->name ? symbol : NULL;
}

int is_driver_entry(const char *name) { return symbol_named(name) != NULL; }

void *driver_stub(const char *name, void *found) {
  const struct symbol *symbol = symbol_named(name);
  return stub_for((struct hook){found, symbol->entry, symbol->is_per_thread, 0});
}

void note_missed_driver_calls(void) {
  if (store_header()) store_header()->misses_driver_calls = 1;
}
