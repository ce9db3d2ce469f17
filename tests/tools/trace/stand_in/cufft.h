// As much of cuFFT as the test programs use.
#pragma once
#include "cuda_runtime.h"
#ifdef __cplusplus
extern "C" {
#endif

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef struct { float x, y; } cufftComplex;
typedef struct { double x, y; } cufftDoubleComplex;
typedef struct cudaLibXtDesc cudaLibXtDesc;
enum { CUFFT_FORWARD = -1, CUFFT_INVERSE = 1, CUFFT_XT_FORMAT_INPLACE = 2, CUFFT_CB_LD_COMPLEX = 0 };
enum { CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c };
enum { CUFFT_Z2Z = 0x69, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c, CUDA_R_16F = 2, CUDA_C_16F = 6 };
typedef long long wide;

int cufftCreate(int *);
int cufftPlan1d(int *, int, int, int);
int cufftPlan2d(int *, int, int, int);
int cufftPlan3d(int *, int, int, int, int);
int cufftPlanMany(int *, int, int *, int *, int, int, int *, int, int, int, int);
int cufftMakePlan1d(int, int, int, int, size_t *);
int cufftMakePlan2d(int, int, int, int, size_t *);
int cufftMakePlan3d(int, int, int, int, int, size_t *);
int cufftMakePlanMany(int, int, int *, int *, int, int, int *, int, int, int, int, size_t *);
int cufftMakePlanMany64(int, int, wide *, wide *, wide, wide, wide *, wide, wide, int, wide, size_t *);
int cufftXtMakePlanMany(int, int, wide *, wide *, wide, wide, int, wide *, wide, wide, int, wide,
                        size_t *, int);
int cufftSetAutoAllocation(int, int);
int cufftSetWorkArea(int, void *);
int cufftExecC2C(int, void *, void *, int);
int cufftExecZ2Z(int, void *, void *, int);
int cufftExecR2C(int, void *, void *);
int cufftExecC2R(int, void *, void *);
int cufftExecD2Z(int, void *, void *);
int cufftSetStream(int, cudaStream_t);
int cufftEstimate1d(int, int, int, size_t *);
int cufftXtSetCallback(int, void **, int, void **);
int cufftXtSetWorkAreaPolicy(int, int, size_t *);
int cufftXtExec(int, void *, void *, int);
int cufftXtMalloc(int, cudaLibXtDesc **, int);
int cufftXtFree(cudaLibXtDesc *);
int cufftDestroy(int);

#ifdef __cplusplus
}
#endif
