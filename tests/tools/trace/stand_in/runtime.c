// Linked statically, and finds the driver's functions as the real runtime does.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#include "cuda_runtime.h"

typedef int (*function)(intptr_t, ...);

static function libcudart_static_find(const char *name) {
  int version = getenv("STAND_IN_RUNTIME") ? atoi(getenv("STAND_IN_RUNTIME")) : 13000;
  int flags = getenv("STAND_IN_PER_THREAD") ? 2 : 0;
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  function resolve = dlsym(driver, version < 12000 ? "cuGetProcAddress" : "cuGetProcAddress_v2"), found;
  resolve((intptr_t)"cuGetProcAddress", &resolve, version, 0L, NULL);
  resolve((intptr_t)name, &found, version, (long)flags, NULL);
  return found;
}

static int libcudart_static_call(function *known, const char *name, const intptr_t *a) {
  static function set_current;
  if (!set_current) set_current = libcudart_static_find("cuCtxSetCurrent");
  if (!*known) *known = libcudart_static_find(name);
  set_current(0);
  return (*known)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
}

#define W (intptr_t)
#define DRIVER(name, ...) \
  { static function known; return libcudart_static_call(&known, #name, (intptr_t[9]){__VA_ARGS__}); }

int cudaSetDevice(int device) DRIVER(cuCtxSetCurrent, 0)
int cudaDeviceSynchronize(void) DRIVER(cuCtxSynchronize, 0)
int cudaDeviceReset(void) DRIVER(cuDevicePrimaryCtxReset, 0)
int cudaMalloc(void *p, size_t n) DRIVER(cuMemAlloc, W p, n)
int cudaMallocHost(void *p, size_t n) DRIVER(cuMemHostAlloc, W p, n)
int cudaMallocManaged(void *p, size_t n) DRIVER(cuMemAllocManaged, W p, n)
int cudaMallocPitch(void *p, size_t *pitch, size_t w, size_t h) DRIVER(cuMemAllocPitch, W p, W pitch, w, h)
int cudaMallocAsync(void *p, size_t n, cudaStream_t s) DRIVER(cuMemAllocAsync, W p, n, W s)
int cudaFree(void *p) DRIVER(cuMemFree, W p)
int cudaFreeHost(void *p) DRIVER(cuMemFreeHost, W p)
int cudaFreeAsync(void *p, cudaStream_t s) DRIVER(cuMemFreeAsync, W p, W s)
int cudaMemcpy(void *t, const void *p, size_t n, int kind) DRIVER(cuMemcpy, W t, W p, n)
int cudaMemcpyAsync(void *t, const void *p, size_t n, int kind, cudaStream_t s) DRIVER(cuMemcpyAsync, W t, W p, n, W s)
int cudaMemcpy2D(void *t, size_t t_pitch, const void *p, size_t pitch, size_t w, size_t h, int kind)
  DRIVER(cuMemcpy2D, W(intptr_t[]){0, 0, 4, 0, W p, 0, pitch, 0, 0, 4, 0, W t, 0, t_pitch, w, h})
int cudaMemset(void *p, int value, size_t n) DRIVER(cuMemsetD8, W p, value, n)
int cudaMemsetAsync(void *p, int value, size_t n, cudaStream_t s) DRIVER(cuMemsetD8Async, W p, value, n, W s)
int cudaStreamCreateWithFlags(cudaStream_t *s, unsigned flags) DRIVER(cuStreamCreate, W s, flags)
int cudaStreamDestroy(cudaStream_t s) { return 0; }
int cudaStreamSynchronize(cudaStream_t s) DRIVER(cuStreamSynchronize, W s)
int cudaStreamQuery(cudaStream_t s) DRIVER(cuStreamQuery, W s)
int cudaEventCreate(cudaEvent_t *e) { return *e = malloc(8), 0; }
int cudaEventRecord(cudaEvent_t e, cudaStream_t s) DRIVER(cuEventRecord, W e, W s)
int cudaEventSynchronize(cudaEvent_t e) DRIVER(cuEventSynchronize, W e)
int cudaEventQuery(cudaEvent_t e) DRIVER(cuEventQuery, W e)
int cudaStreamWaitEvent(cudaStream_t s, cudaEvent_t e) DRIVER(cuStreamWaitEvent, W s, W e)
int cudaStreamBeginCapture(cudaStream_t s, int mode) DRIVER(cuStreamBeginCapture, W s)
int cudaStreamEndCapture(cudaStream_t s, cudaGraph_t *graph) DRIVER(cuStreamEndCapture, W s)
int cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph) { return 0; }
int cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t s) DRIVER(cuGraphLaunch, W ready, W s)
int cudaLaunchHostFunc(cudaStream_t s, void (*f)(void *), void *data) DRIVER(cuLaunchHostFunc, W s, W f, W data)
int cudaWaitValueStandIn(cudaStream_t s) DRIVER(cuStreamWaitValue32, W s)
int cudaLaunchStandIn(int faults, cudaStream_t s) DRIVER(cuLaunchKernel, faults ? 1 : 2, 1, 1, 1, 1, 1, 1, 0, W s)
