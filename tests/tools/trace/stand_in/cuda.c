// The driver of a 4 GiB card whose free memory moves in 2 MiB pages. Its memory is only addresses.
// Its context begins at the first allocation, and is current in threads that the runtime has seen.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 1 << 17, HOST = 1, DEVICE = 2, PER_THREAD = 2 };
static const int64_t PAGE = 2 << 20, TOTAL = 4LL << 30;
static const uint64_t BASE = 1ULL << 60, SPACING = 1ULL << 33;
static struct { int64_t bytes; int type, is_managed; } blocks[MOST];
static int first_free;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t used;
static _Atomic int has_context, fault;
static __thread int current;
struct stream { unsigned flags; int is_captured; };

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
static int block_of(uint64_t pointer) {
  uint64_t index = (pointer - BASE) / SPACING;
  return index < MOST && (int64_t)((pointer - BASE) % SPACING) < blocks[index].bytes ? index : -1;
}

static int allocate(uint64_t *result, int64_t bytes, int type, int is_managed) {
  has_context = 1, *result = 0;
  if (type == DEVICE && used + bytes > TOTAL) return 2;
  pthread_mutex_lock(&lock);
  while (blocks[first_free].bytes) first_free++;
  blocks[first_free] = (typeof(*blocks)){bytes, type, is_managed};
  *result = BASE + first_free * SPACING, used += type == DEVICE ? bytes : 0;
  return pthread_mutex_unlock(&lock);
}

static int release(uint64_t pointer) {
  int index = block_of(pointer);
  if (index < 0 || (pointer - BASE) % SPACING) return pointer != 0;
  pthread_mutex_lock(&lock);
  used -= blocks[index].type == DEVICE ? blocks[index].bytes : 0;
  blocks[index].bytes = 0, first_free = index < first_free ? index : first_free;
  return pthread_mutex_unlock(&lock);
}

static int copy(uint64_t target, uint64_t source, size_t bytes) {
  int too_long = (block_of(target) >= 0 && block_of(target + bytes - 1) < 0) ||
                 (block_of(source) >= 0 && block_of(source + bytes - 1) < 0);
  return fault ?: too_long;
}

int cuInit(unsigned flags) { return setting("STAND_IN_INIT"); }
int cuMemAlloc_v2(uint64_t *result, size_t bytes) { return allocate(result, bytes, DEVICE, 0); }
int cuMemAllocAsync(uint64_t *result, size_t bytes) { return allocate(result, bytes, DEVICE, 0); }
int cuMemAllocManaged(uint64_t *result, size_t bytes) { return allocate(result, bytes, DEVICE, 1); }
int cuMemHostAlloc(uint64_t *result, size_t bytes) { return allocate(result, bytes, HOST, 0); }
int cuMemAllocPitch_v2(uint64_t *result, size_t *pitch, size_t width, size_t height) {
  return allocate(result, (*pitch = (width + 511) / 512 * 512) * height, DEVICE, 0);
}
int cuMemFree_v2(uint64_t pointer) { return release(pointer); }
int cuMemFreeAsync(uint64_t pointer) { return release(pointer); }
int cuMemFreeHost(uint64_t pointer) { return release(pointer); }
int cuMemcpy(uint64_t target, uint64_t source, size_t bytes) { return copy(target, source, bytes); }
int cuMemcpyAsync(uint64_t target, uint64_t source, size_t bytes) { return copy(target, source, bytes); }
int cuDevicePrimaryCtxReset_v2(int device) {
  for (int index = 0; index < MOST; index++) release(BASE + index * SPACING);
  return 0;
}

// A kernel with no function is cuFFT's. One at address 1 faults.
int cuLaunchKernel(uint64_t function) { return function == 1 ? fault = 700, 0 : fault ? 6 : 0; }
#define WAITS(name) int name(void) { return fault; }
WAITS(cuMemsetD8_v2) WAITS(cuMemsetD8Async) WAITS(cuMemcpy2D_v2) WAITS(cuCtxSynchronize)
WAITS(cuStreamSynchronize) WAITS(cuStreamQuery) WAITS(cuStreamWaitEvent) WAITS(cuEventRecord)
WAITS(cuEventSynchronize) WAITS(cuEventQuery) WAITS(cuGraphLaunch) WAITS(cuStreamWaitValue32_v2)
int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) { return function(data), 0; }

int cuStreamCreate(struct stream **made, unsigned flags) {
  return (*made = calloc(1, sizeof **made))->flags = flags, 0;
}
// Every stream joins a capture.
static _Atomic int is_capturing;
int cuStreamBeginCapture(void) { return is_capturing = 1, 0; }
int cuStreamEndCapture(void) { return is_capturing = 0; }
int cuStreamIsCapturing(struct stream *stream, int *answer) { return *answer = is_capturing, 0; }
int cuStreamGetFlags(struct stream *stream, unsigned *flags) { return *flags = stream->flags, 0; }

int cuPointerGetAttributes(unsigned count, int *names, unsigned **answers, uint64_t pointer) {
  int index = block_of(pointer);
  for (unsigned i = 0; i < count; i++)
    *answers[i] = index < 0 ? 0 : names[i] == 2 ? blocks[index].type : blocks[index].is_managed;
  return 0;
}

int cuDeviceGetAttribute(int *value, int name, int device) {
  return *value = name == 88 ? setting("STAND_IN_HOST_ACCESS") > 0 : name == 100 && setting("STAND_IN_HOST_ACCESS") > 1, 0;
}
int cuCtxSetCurrent(void *context) { return has_context = current = 1, 0; }
int cuCtxGetCurrent(void **context) { return *context = current ? &used : NULL, 0; }
int cuCtxPushCurrent_v2(void *context) { return current++, 0; }
int cuCtxPopCurrent_v2(void **context) { return current--, 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *on) { return *on = has_context, 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return has_context ? 0 : (abort(), 1); }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxGetDevice(int *device) { return *device = 0; }
int cuDeviceGetName(char *name, int room, int device) { return strcpy(name, "Stand-in"), 0; }

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
  if (!current) abort();
  *free_bytes = (TOTAL - used) / PAGE * PAGE;
  return *total = TOTAL, fault;
}

// The real driver hands out functions of its own, and never a preloaded library's.
#include <dlfcn.h>
#include <stdio.h>
static int newer_free(uint64_t pointer) { return release(pointer); }
static int look_up(const char *name, void **found, int version) {
  static void *(*system_dlsym)(void *, const char *);
  extern void *dlvsym(void *, const char *, const char *);
  void *self = dlopen("libcuda.so.1", RTLD_LAZY), *libc = dlopen("libc.so.6", RTLD_LAZY);
  char newer[64];
  if (!(system_dlsym = dlvsym(libc, "dlsym", "GLIBC_2.34"))) system_dlsym = dlsym;
  snprintf(newer, sizeof newer, "%s_v2", name);
  int has_v2 = version >= 12000 || strcmp(name, "cuGetProcAddress");
  *found = (has_v2 ? system_dlsym(self, newer) : NULL) ?: system_dlsym(self, name);
  if (version >= 99000 && !strcmp(name, "cuMemFree")) *found = newer_free;
  return 0;
}
int cuGetProcAddress(const char *name, void **found, int version) { return look_up(name, found, version); }
int cuGetProcAddress_v2(const char *name, void **found, int version) { return look_up(name, found, version); }
