// The last look at a process: its free memory, and the buffers that its variables still point to.
//
// A global's destructor may free its buffer after the CUDA runtime has shut down. That cudaFree
// never reaches the driver, so only the variable shows that the buffer has an owner.
#include "tracer.h"

#include <link.h>
#include <stdlib.h>

enum { ALIGNMENT = 256, MOST_FOUND = 1024, MOST_SCANNED_BYTES = 16 << 20 };

static uint64_t lowest = UINT64_MAX, highest;  // under the store's lock

void note_address(uint64_t allocated) {
  store_lock();
  if (allocated && allocated < lowest) lowest = allocated;
  if (allocated > highest) highest = allocated;
  store_unlock();
}

static int scan_program(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)size, (void)unused;
  int found = 0;
  for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
    if (part->p_type != PT_LOAD || !(part->p_flags & PF_W)) continue;
    uintptr_t start = module->dlpi_addr + part->p_vaddr;
    uintptr_t end = start + (part->p_memsz < MOST_SCANNED_BYTES ? part->p_memsz : MOST_SCANNED_BYTES);
    for (uintptr_t at = (start + 7) / 8 * 8; at + 8 <= end && found < MOST_FOUND; at += 8) {
      uint64_t value = *(volatile uint64_t *)at;
      if (value < lowest || value > highest || value % ALIGNMENT) continue;
      journal_call(&(struct call){.action = HELD_BY_GLOBAL, .target = value});
      found++;
    }
  }
  return 1;  // the program comes first, and its libraries are not scanned
}

static void look(void) {
  static unsigned done;
  if (__atomic_exchange_n(&done, store_generation, __ATOMIC_RELAXED) == store_generation) return;
  struct change reading = {.call.action = EXIT_READING};
  reading.free_before = reading.free_after = free_device_bytes(0, &reading.call.device);
  journal_change(&reading, sizeof reading);
  if (highest && !is_python()) dl_iterate_phdr(scan_program, NULL);
}

// Handlers run newest first, so one that is added after a plan runs while CUDA is still whole.
void look_at_exit(void) {
  static unsigned registered;
  if (__atomic_exchange_n(&registered, store_generation, __ATOMIC_RELAXED) != store_generation)
    atexit(look);
}
