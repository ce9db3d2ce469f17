// Finds the function that a caller would have reached untraced, and answers dlsym with stubs.
#include "tracer.h"

#include <link.h>
#include <string.h>

struct library libraries[MOST_LIBRARIES];

typedef void *(*lookup)(void *, const char *);

static lookup system_dlsym(void) {
  static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
  static lookup found;
  for (int i = 0; !found && i < 3; i++) found = (lookup)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
  return found;
}

void *real_dlsym(void *handle, const char *name) {
  void *volatile found = system_dlsym()(handle, name);  // no tail call: RTLD_NEXT means after us
  if (!found) dlerror();
  return found;
}

static void *module_of(void *address) {
  Dl_info info;
  return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

static int is_ours(void *address) { return module_of(address) == module_of(libraries); }

// A library that loads the driver by hand may have a variable of a function's name.
int is_function(void *address) {
  Dl_info info;
  const Elf64_Sym *symbol = NULL;
  if (!address || !dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT)) return 0;
  return !symbol || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT;
}

// Looks in the module at `address` and in what that depends on.
static void *lookup_from(void *address, const char *name, int keep_loaded) {
  Dl_info info;
  struct link_map *map;
  if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) || !map->l_name[0]) return NULL;
  void *module = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
  if (!module) return NULL;
  void *found = real_dlsym(module, name);
  if (!keep_loaded) dlclose(module);
  return is_ours(found) ? NULL : found;
}

// Each copy of cuFFT in a process has its own handles. -1 if there are too many copies.
static int library_of(void *address) {
  void *get_version = lookup_from(address, "cufftGetVersion", 1);
  void *get_size = lookup_from(address, "cufftGetSize", 0);
  if (!get_version) return 0;  // another interposer, in front of the usual copy
  int number = 0;
  store_lock();
  while (number < MOST_LIBRARIES && libraries[number].get_version &&
         (void *)libraries[number].get_version != get_version)
    number++;
  if (number < MOST_LIBRARIES) {
    libraries[number].get_version = get_version;
    libraries[number].get_size = get_size;
  }
  store_unlock();
  return number < MOST_LIBRARIES ? number : -1;
}

static void *visible_to(void *caller, const char *name) {
  void *next = real_dlsym(RTLD_NEXT, name), *own = lookup_from(caller, name, 0);
  if (!next || !own) return next ? next : own;
  // A global cuFFT may be another version than the caller's own. Any other library comes first.
  return module_of(lookup_from(next, "cufftGetVersion", 0)) == module_of(next) ? own : next;
}

static int find_cufft(struct dl_phdr_info *module, size_t size, void *address) {
  (void)size;
  const char *slash = strrchr(module->dlpi_name, '/');
  if (!slash || strncmp(slash, "/libcufft", 9) || slash[9] == 'w') return 0;
  *(const void **)address = module->dlpi_phdr;
  return 1;
}

struct target find_target(int entry, void *caller) {
  void *found = visible_to(caller, entry_points[entry].name), *any = NULL;
  // After a tail call, the caller that is seen may know nothing of cuFFT.
  if (!found && dl_iterate_phdr(find_cufft, &any))
    found = lookup_from(any, entry_points[entry].name, 0);
  return (struct target){(function)found, found ? library_of(found) : -1};
}

__attribute__((noinline)) static void *lookup_entry(void *handle, const char *name, void *caller) {
  int entry = 0;
  while (entry < CUFFT_COUNT && strcmp(name, entry_points[entry].name)) entry++;
  if (entry == CUFFT_COUNT) return NULL;
  void *found = real_dlsym(handle, name);
  if (found && is_ours(found) && !(found = visible_to(caller, name))) return (void *)-1;
  int library = found ? library_of(found) : -1;
  if (library < 0) return found;
  function unbound = NULL, *bound = &libraries[library].bound[entry];
  __atomic_compare_exchange_n(bound, &unbound, (function)found, 0, __ATOMIC_SEQ_CST,
                              __ATOMIC_SEQ_CST);
  return *bound == (function)found ? (void *)stubs[library][entry] : found;
}

__attribute__((noinline)) static void *lookup_driver_entry(void *handle, const char *name,
                                                           void *caller) {
  void *found = real_dlsym(handle, name);
  if (!found && handle == RTLD_DEFAULT) found = lookup_from(caller, name, 0);
  return is_function(found) ? driver_stub(name, found) : NULL;
}

static int starts_with(const char *text, const char *prefix) {
  while (*prefix && *prefix == *text) prefix++, text++;  // a sanitizer's strncmp may not be ready
  return !*prefix;
}

// JAX, nvmath, ctypes and the CUDA runtime ask a library for its functions, which LD_PRELOAD alone
// does not see.
EXPORTED void *dlsym(void *handle, const char *name) {
  if (handle != RTLD_NEXT) redirect_linked_calls();
  if (handle != RTLD_NEXT && is_driver_entry(name)) {
    void *stub = lookup_driver_entry(handle, name, __builtin_return_address(0));
    if (stub) return stub;
  }
  int is_cuffts = starts_with(name, "cufft") || starts_with(name, "__cufft");
  if (is_cuffts && handle != RTLD_NEXT && !inside_call) {
    void *found = lookup_entry(handle, name, __builtin_return_address(0));
    // Only we define it. Untraced, the lookup fails and leaves an error, as this one does.
    if (found == (void *)-1) return system_dlsym()(dlopen("libc.so.6", RTLD_LAZY), name);
    if (found) return found;
  }
  return system_dlsym()(handle, name);  // a tail call, since the answer depends on who asks
}
