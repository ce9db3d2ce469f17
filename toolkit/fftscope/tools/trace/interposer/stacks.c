// Stores each distinct stack once, as text, under its hash.
// A frame is four fields that each end in a zero byte: "N", module, offset and symbol for native
// code, or "D" if that is calling the driver, and "P", file, line and function for Python.
#include "tracer.h"

#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 32, TEXT_BYTES = 32768, REMEMBERED = 4096, PROBES = 32, SAMPLES = 16 };

uint64_t hash(uint64_t value, const void *words, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof value) {
    uint64_t next = 0;
    memcpy(&next, (const char *)words + at, bytes - at < sizeof next ? bytes - at : sizeof next);
    value = (value + next + 1) * 0x9e3779b97f4a7c15;
    value ^= value >> 29;
  }
  return value;
}

static size_t describe_frame(char kind, void *address, char *text, size_t room) {
  Dl_info info;
  struct link_map *map;
  char *in_call = (char *)address - 1;
  if (!dladdr1(in_call, &info, (void **)&map, RTLD_DL_LINKMAP)) return 0;
  char *path = realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", NULL);
  size_t bytes = snprintf(text, room, "%c%c%s%c%zu%c%s", kind, 0, path ? path : info.dli_fname, 0,
                          (size_t)in_call - map->l_addr, 0, info.dli_sname ?: "");
  free(path);
  return bytes < room ? bytes + 1 : 0;
}

// Two stacks of one loop that shared a slot would both be stored again on every turn.
static uint64_t *slot_of_stack(uint64_t id) {
  static uint64_t stored[REMEMBERED];
  for (int probe = 0; probe < PROBES; probe++) {
    uint64_t *slot = &stored[(id + probe) % REMEMBERED];
    uint64_t held = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (!held || held == id) return slot;
  }
  return &stored[id % REMEMBERED];
}

static uint64_t store_frames(char kind, void **frames, int count, int with_python) {
  struct { uint64_t id; char text[TEXT_BYTES]; } *stack = malloc(sizeof *stack);
  if (!stack) return 0;
  size_t bytes = with_python ? describe_python_stack(stack->text, TEXT_BYTES / 2) : 0;
  uint64_t id = hash(hash(store_generation, frames, count * sizeof *frames), stack->text, bytes);
  uint64_t *slot = slot_of_stack(id);
  if (__atomic_load_n(slot, __ATOMIC_RELAXED) != id) {
    for (int i = 0; i < count; i++)
      bytes += describe_frame(kind, frames[i], stack->text + bytes, TEXT_BYTES - bytes);
    stack->id = id;
    store_lock();
    store_append(STACK, stack, sizeof id + bytes);
    __atomic_store_n(slot, id, __ATOMIC_RELAXED);
    store_unlock();
  }
  free(stack);
  return id;
}

uint64_t store_caller(void *caller) { return store_frames(TO_CUFFT, &caller, 1, 0); }

uint64_t store_stack(char kind, void *caller) {
  void *frames[MOST_FRAMES];
  int count = backtrace(frames, MOST_FRAMES), ours = 0;
  while (ours < count && frames[ours] != caller) ours++;
  if (ours == count) return store_frames(kind, &caller, 1, 1);
  return store_frames(kind, frames + ours, count - ours, 1);
}

// A whole stack costs more than an execution may, so only the first few like calls have one. Later
// ones have `native_stack`, which names the line but not its callers, or in Python the last sample.
uint64_t sample_stack(char kind, void *caller, const void *key, size_t key_bytes,
                      uint64_t native_stack) {
  static struct sampled { uint64_t id, count, stack; } sampled[REMEMBERED][2];
  uint64_t id = hash(hash(store_generation, &caller, sizeof caller), key, key_bytes);
  struct sampled *pair = sampled[id % REMEMBERED];
  store_lock();
  struct sampled known = pair[pair[0].id != id];
  store_unlock();
  if (known.id != id) known = (struct sampled){.id = id};
  if (known.count >= SAMPLES) return is_python() ? known.stack : native_stack;
  known.count++, known.stack = store_stack(kind, caller);
  store_lock();
  if (pair[0].id != id) pair[1] = pair[0];
  pair[0] = known;
  store_unlock();
  return known.stack;
}
