// cuFFT's lifecycle with no transform. Its simple planners call its other entry points.
#include "cufft.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION 12000
#endif
int cuMemAlloc_v2(void *, size_t), cuMemFree_v2(void *), cuCtxGetCurrent(void **), cuInit(unsigned), cuCtxSynchronize(void);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void *, void *);

enum { MOST = 1 << 16, CRASH = 99, SLOW = 98 };
static struct { int created, planned, manual; size_t bytes; void *tables, *own, *given; } plans[MOST];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int exists(int plan) { return plan > 0 && plan < MOST && plans[plan].created; }
int cufftGetVersion(int *version) { return *version = VERSION, 0; }
int cufftGetSize(int plan, size_t *bytes) { return exists(plan) ? *bytes = plans[plan].bytes, 0 : 1; }

int cufftCreate(int *plan) {
  if (cuInit(0) || cuCtxSynchronize()) return 5;
  pthread_mutex_lock(&lock);
  for (*plan = 1; plans[*plan].created;) ++*plan;
  plans[*plan] = (typeof(*plans)){.created = 1};
  return pthread_mutex_unlock(&lock);
}

int cufftDestroy(int plan) {
  if (!exists(plan)) return plan != -1;
  cuMemFree_v2(plans[plan].own), cuMemFree_v2(plans[plan].tables);
  pthread_mutex_lock(&lock);
  plans[plan].created = 0;
  return pthread_mutex_unlock(&lock);
}

static int make(int plan, wide points, size_t *bytes) {
  if (!exists(plan) || plans[plan].planned) return 1;
  if (points <= 0) return 8;
  *bytes = plans[plan].bytes = points > 8192 ? 8 * points : 0;
  if (cuMemAlloc_v2(&plans[plan].tables, points > 1000000 && points % 2 ? 32 * points : 139 << 10)) return 2;
  if (!plans[plan].manual && *bytes && cuMemAlloc_v2(&plans[plan].own, *bytes)) return 5;
  return plans[plan].planned = 1, 0;
}

#define POINTS (n[0] * (rank > 1 ? (wide)n[1] : 1) * (rank > 2 ? n[2] : 1) * batch)
int cufftMakePlan1d(int p, int x, int type, int batch, size_t *s) { return make(p, (wide)x * batch, s); }
int cufftMakePlan2d(int p, int x, int y, int type, size_t *s) { return make(p, (wide)x * y, s); }
int cufftMakePlan3d(int p, int x, int y, int z, int type, size_t *s) { return make(p, (wide)x * y * z, s); }
int cufftMakePlanMany(int p, int rank, int *n, int *a, int b, int c, int *d, int e, int f, int type,
                      int batch, size_t *s) { return !a != !d ? 4 : make(p, POINTS, s); }
int cufftMakePlanMany64(int p, int rank, wide *n, wide *a, wide b, wide c, wide *d, wide e, wide f,
                        int type, wide batch, size_t *s) { return make(p, POINTS, s); }
int cufftXtMakePlanMany(int p, int rank, wide *n, wide *a, wide b, wide c, int in, wide *d, wide e,
                        wide f, int out, wide batch, size_t *s, int type) {
  return type == CUDA_C_16F ? make(p, POINTS, s) : 3;
}
int cufftPlanUnlisted(int plan) { return make(plan, 64, &(size_t){0}); }

int cufftPlanMany(int *p, int rank, int *n, int *a, int b, int c, int *d, int e, int f, int type,
                  int batch) {
  if (cufftCreate(p)) return 5;
  int status = cufftMakePlanMany(*p, rank, n, a, b, c, d, e, f, type, batch, &(size_t){0});
  if (status) cufftDestroy(*p), *p = 0;
  return status;
}
#define MANY(rank, batch, ...) cufftPlanMany(p, rank, (int[]){__VA_ARGS__}, 0, 1, 0, 0, 1, 0, type, batch)
int cufftPlan1d(int *p, int x, int type, int batch) { return MANY(1, batch, x); }
int cufftPlan2d(int *p, int x, int y, int type) { return MANY(2, 1, x, y); }
int cufftPlan3d(int *p, int x, int y, int z, int type) { return MANY(3, 1, x, y, z); }

int cufftSetAutoAllocation(int p, int on) { return exists(p) ? plans[p].manual = !on, 0 : 1; }
int cufftSetWorkArea(int p, void *area) { return exists(p) ? plans[p].given = area, 0 : 1; }
int cufftXtSetWorkAreaPolicy(int p, int policy, size_t *s) { return plans[p].bytes = 0; }
int cufftSetStream(int p, cudaStream_t stream) { return !exists(p); }
int cufftXtSetCallback(int p, void **routine, int type, void **data) { return !exists(p) ?: routine ? 0 : 14; }
// As from cuFFT 12.4 on, it plans through the library's own exported functions.
int cufftEstimate1d(int x, int type, int batch, size_t *s) {
  int p, status = cufftCreate(&p) ?: cufftMakePlan1d(p, x, type, batch, s);
  return cufftDestroy(p), status;
}
int cufftXtMalloc(int p, cudaLibXtDesc **made, int format) { return cuMemAlloc_v2(made, 8 << 20); }
int cufftXtFree(cudaLibXtDesc *descriptor) { return cuMemFree_v2(descriptor); }

int cufftXtExec(int plan, void *in, void *out, int direction) {
  if (direction == CRASH) raise(SIGSEGV);
  if (!exists(plan) || !plans[plan].planned) return 1;
  if (plans[plan].manual && plans[plan].bytes && !plans[plan].given) return 13;
  if (direction == SLOW) usleep(20000);
  void *context;
  if (!in || cuCtxGetCurrent(&context) || !context) return 6;
  return cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}
int cufftExecC2C(int p, void *in, void *out, int direction) { return cufftXtExec(p, in, out, direction); }
int cufftExecZ2Z(int p, void *in, void *out, int direction) { return cufftXtExec(p, in, out, direction); }
int cufftExecR2C(int p, void *in, void *out) { return cufftXtExec(p, in, out, CUFFT_FORWARD); }
int cufftExecC2R(int p, void *in, void *out) { return cufftXtExec(p, in, out, CUFFT_INVERSE); }
int cufftExecD2Z(int p, void *in, void *out) { return cufftXtExec(p, in, out, CUFFT_FORWARD); }
