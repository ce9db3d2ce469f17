// As much of the CUDA runtime as the test programs use.
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#define OR(value) = value
#else
#define OR(value)
#endif

typedef struct stream *cudaStream_t;
typedef struct event *cudaEvent_t;
typedef void *cudaGraph_t, *cudaGraphExec_t;
enum { cudaSuccess, cudaStreamNonBlocking = 1, cudaStreamCaptureModeGlobal = 0 };
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
#define cudaStreamPerThread ((cudaStream_t)2)

int cudaSetDevice(int), cudaDeviceSynchronize(void), cudaDeviceReset(void);
int cudaMalloc(void *, size_t), cudaMallocHost(void *, size_t), cudaMallocManaged(void *, size_t);
int cudaMallocPitch(void *, size_t *, size_t, size_t), cudaMallocAsync(void *, size_t, cudaStream_t);
int cudaFree(void *), cudaFreeHost(void *), cudaFreeAsync(void *, cudaStream_t);
int cudaMemcpy(void *, const void *, size_t, int);
int cudaMemcpyAsync(void *, const void *, size_t, int, cudaStream_t OR(0));
int cudaMemcpy2D(void *, size_t, const void *, size_t, size_t, size_t, int);
int cudaMemset(void *, int, size_t), cudaMemsetAsync(void *, int, size_t, cudaStream_t);
int cudaStreamCreateWithFlags(cudaStream_t *, unsigned), cudaStreamDestroy(cudaStream_t);
int cudaStreamSynchronize(cudaStream_t), cudaStreamQuery(cudaStream_t);
int cudaEventCreate(cudaEvent_t *), cudaEventRecord(cudaEvent_t, cudaStream_t);
int cudaEventSynchronize(cudaEvent_t), cudaEventQuery(cudaEvent_t);
int cudaStreamWaitEvent(cudaStream_t, cudaEvent_t);
int cudaStreamBeginCapture(cudaStream_t, int), cudaStreamEndCapture(cudaStream_t, cudaGraph_t *);
int cudaGraphInstantiate(cudaGraphExec_t *, cudaGraph_t), cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
int cudaLaunchHostFunc(cudaStream_t, void (*)(void *), void *);
int cudaLaunchStandIn(int faults, cudaStream_t), cudaWaitValueStandIn(cudaStream_t);

#ifdef __cplusplus
}
#endif
