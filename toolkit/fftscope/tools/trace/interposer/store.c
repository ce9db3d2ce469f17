// One mapped file for each process, so that what was written outlives a crash or SIGKILL.
#include "tracer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 20, MOST_CHUNKS = 2048 };
_Static_assert(sizeof(struct header) <= HEADER_BYTES, "the header outgrew its pages");

struct prefix {
  uint32_t bytes, type;
};

unsigned store_generation = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char folder[PATH_MAX];
static struct {
  struct header *header;
  char path[PATH_MAX + 64], *chunk;
  size_t chunks, used;
  int is_full;
} store;

void store_lock(void) { pthread_mutex_lock(&lock); }
void store_unlock(void) { pthread_mutex_unlock(&lock); }

static void start_child(void) {
  memset(&store, 0, sizeof store);
  store_generation++;
  store_unlock();
}

static void find_folder(void) {
  const char *given = getenv("FFTSCOPE_TRACE_FOLDER");
  if (given && !folder[0]) snprintf(folder, sizeof folder, "%s", given);
}

__attribute__((constructor)) static void start(void) {
  find_folder();  // before the program can clear its environment
  pthread_atfork(store_lock, store_unlock, start_child);
}

static void note_exit(int status, void *unused) {
  (void)unused;
  if (!store.header || store.header->pid != getpid()) return;  // a vfork child shares the store
  store.header->exit_status = status;
  store.header->exited = 1;
}

// Forked children usually end this way, which runs no exit handler.
EXPORTED void _exit(int status) {
  note_exit(status, NULL);
  for (;;) syscall(SYS_exit_group, status);
}

// The descriptor is closed at once, and the space is reserved so that a full disk is no SIGBUS.
static int add_chunk(void) {
  off_t offset = (off_t)store.chunks * CHUNK_BYTES;
  struct rlimit limit;
  char *chunk = MAP_FAILED;
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  int file = open(store.path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0 && store.chunks < MOST_CHUNKS && !getrlimit(RLIMIT_FSIZE, &limit) &&
      limit.rlim_cur >= (rlim_t)offset + CHUNK_BYTES && !posix_fallocate(file, offset, CHUNK_BYTES))
    chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (file >= 0) close(file);
  pthread_setcancelstate(cancel_state, NULL);
  if (chunk == MAP_FAILED) {
    store.is_full = 1;
    return 0;
  }
  if (store.chunk) {
    ((struct prefix *)(store.chunk + store.used))->bytes = CHUNK_BYTES - store.used;
    madvise(store.chunk, CHUNK_BYTES, MADV_DONTNEED);  // it stays mapped, and in the file
  }
  store.chunk = chunk;
  store.used = store.chunks++ ? 0 : HEADER_BYTES;
  return 1;
}

static void open_store(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  find_folder();
  snprintf(store.path, sizeof store.path, "%s/%012lld%09ld-%d", folder, (long long)now.tv_sec,
           now.tv_nsec, (int)getpid());
  store.is_full = !folder[0];
  if (store.is_full || !add_chunk()) return;
  struct header *header = (struct header *)store.chunk;
  header->version = STORE_VERSION;
  header->pid = getpid();
  header->is_python = is_python();
  for (int entry = 0; entry < ENTRY_COUNT; entry++)
    strncpy(header->names[entry], entry_points[entry].name, NAME_BYTES - 1);
  memcpy(header->magic, "fftscope", sizeof header->magic);
  __atomic_store_n(&store.header, header, __ATOMIC_RELEASE);
  on_exit(note_exit, NULL);
}

struct header *store_header(void) {
  if (!__atomic_load_n(&store.header, __ATOMIC_ACQUIRE)) {
    store_lock();
    if (!store.header && !store.is_full) open_store();
    store_unlock();
  }
  return store.header;
}

void *store_append(enum record_type type, const void *content, size_t bytes) {
  size_t whole = sizeof(struct prefix) + (bytes + 7) / 8 * 8;
  if (!store.header) return NULL;
  if (store.is_full || (store.used + whole >= CHUNK_BYTES && !add_chunk())) {
    store.header->lost++;
    return NULL;
  }
  struct prefix *prefix = (struct prefix *)(store.chunk + store.used);
  store.used += whole;
  prefix->bytes = whole;
  memcpy(prefix + 1, content, bytes);
  __atomic_store_n(&prefix->type, type, __ATOMIC_RELEASE);  // until now it reads as padding
  return prefix + 1;
}
