// Points the calls of modules that are linked with -lcuda at our stubs.
//
// Exporting the driver's names would do that too. But libraries that load the driver by hand have
// variables of those names, which would then be bound to our code, and crash when they are set.
#include "tracer.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#else
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#endif
enum { MOST_MODULES = 4096 };

struct module {
  uintptr_t base;
  const Elf64_Phdr *parts;
  int part_count;
};

// Under the store's lock.
static const void *seen[MOST_MODULES];
static int seen_count;
static unsigned long long unloads_seen;
static unsigned long long loads_done;
static int has_started;

static const Elf64_Phdr *part_of(const struct module *module, unsigned type) {
  for (int i = 0; i < module->part_count; i++)
    if (module->parts[i].p_type == type) return &module->parts[i];
  return NULL;
}

static void set_slot(const struct module *module, void **slot, void *stub) {
  const Elf64_Phdr *sealed = part_of(module, PT_GNU_RELRO);
  uintptr_t size = sysconf(_SC_PAGESIZE), page = (uintptr_t)slot / size * size;
  uintptr_t start = sealed ? module->base + sealed->p_vaddr : 0;
  int is_sealed = sealed && page + size > start && page + size <= start + sealed->p_memsz;
  store_lock();
  int is_writable = !is_sealed || !mprotect((void *)page, size, PROT_READ | PROT_WRITE);
  if (is_writable) __atomic_store_n(slot, stub, __ATOMIC_RELAXED);
  if (is_sealed && is_writable) mprotect((void *)page, size, PROT_READ);
  store_unlock();
  if (!is_writable) note_missed_driver_calls();
}

static void redirect(const struct module *module, const Elf64_Rela *use, const char *name) {
  void *found = real_dlsym(RTLD_DEFAULT, name) ?: driver_function(name);
  if (is_function(found))
    set_slot(module, (void **)(module->base + use->r_offset), driver_stub(name, found));
}

// Returns how many of the driver's functions it imports.
static int each_import(const struct module *module, __typeof__(redirect) *visit) {
  int found = 0;
  const Elf64_Phdr *dynamic = part_of(module, PT_DYNAMIC);
  uintptr_t tags[DT_JMPREL + 1] = {0}, relative_count = 0;
  if (!dynamic) return 0;
  for (const Elf64_Dyn *each = (void *)(module->base + dynamic->p_vaddr); each->d_tag; each++) {
    if (each->d_tag > 0 && each->d_tag <= DT_JMPREL) tags[each->d_tag] = each->d_un.d_val;
    if (each->d_tag == DT_RELACOUNT) relative_count = each->d_un.d_val;
  }
  // The loader has added the base to these, unless the section is read-only.
#define ADDRESS(tag) ((void *)(tags[tag] < module->base ? module->base + tags[tag] : tags[tag]))
  const Elf64_Sym *symbols = ADDRESS(DT_SYMTAB);
  const char *names = ADDRESS(DT_STRTAB);
  const Elf64_Rela *tables[] = {ADDRESS(DT_JMPREL), ADDRESS(DT_RELA)};
  size_t counts[] = {tags[DT_PLTRELSZ] / sizeof **tables, tags[DT_RELASZ] / sizeof **tables};
  for (int table = 0; table < 2; table++)
    for (size_t i = table ? relative_count : 0; i < counts[table]; i++) {
      const Elf64_Rela *use = &tables[table][i];
      unsigned type = ELF64_R_TYPE(use->r_info);
      if (type != CALL_SLOT && type != ADDRESS_SLOT) continue;
      const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(use->r_info)];
      const char *name = names + symbol->st_name;
      if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT) continue;
      if (!is_driver_entry(name)) continue;
      if (visit) visit(module, use, name);
      found++;
    }
  return found;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads) {
  (void)size;
  *(unsigned long long *)loads = info->dlpi_adds;
  return 1;
}

static int find_new_importer(struct dl_phdr_info *info, size_t size, void *found) {
  struct module *module = found;
  int at = 0;
  (void)size;
  store_lock();
  if (unloads_seen != info->dlpi_subs) unloads_seen = info->dlpi_subs, seen_count = 0;
  while (at < seen_count && seen[at] != info->dlpi_phdr) at++;
  int is_new = at == seen_count && at < MOST_MODULES;
  if (is_new) seen[seen_count++] = info->dlpi_phdr;
  store_unlock();
  if (!is_new) return 0;
  *module = (struct module){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
  return each_import(module, NULL);
}

__attribute__((noinline)) static void redirect_unseen(void) {
  struct module module;
  Dl_info info;
  // dladdr waits for another thread that is still loading it. dlopen would too, but from within
  // a constructor it would run the module's own too early.
  while (dl_iterate_phdr(find_new_importer, &module))
    if (dladdr(module.parts, &info)) each_import(&module, redirect);
}

// A program seldom uses a module that it has loaded without first calling dlsym.
void redirect_linked_calls(void) {
  unsigned long long loads = 0;
  if (!has_started) return;
  dl_iterate_phdr(count_loads, &loads);
  if (__atomic_load_n(&loads_done, __ATOMIC_RELAXED) == loads) return;
  redirect_unseen();
  __atomic_store_n(&loads_done, loads, __ATOMIC_RELAXED);
}

__attribute__((constructor)) static void start(void) {
  has_started = 1;
  redirect_linked_calls();
}
