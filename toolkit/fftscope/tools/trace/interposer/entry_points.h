// The functions that are followed.

// Name, action, and the bytes in each element of its array of lengths. No header declares the
// Guru planners, which libcufftw calls.
#define CUFFT_ENTRY_POINTS(X) \
  X(cufftCreate, CREATE, 0) \
  X(cufftPlan1d, PLAN, 0) \
  X(cufftPlan2d, PLAN, 0) \
  X(cufftPlan3d, PLAN, 0) \
  X(cufftPlanMany, PLAN, 4) \
  X(cufftMakePlan1d, MAKE_PLAN, 0) \
  X(cufftMakePlan2d, MAKE_PLAN, 0) \
  X(cufftMakePlan3d, MAKE_PLAN, 0) \
  X(cufftMakePlanMany, MAKE_PLAN, 4) \
  X(cufftMakePlanMany64, MAKE_PLAN, 8) \
  X(cufftXtMakePlanMany, MAKE_PLAN, 8) \
  X(cufftMakePlanGuru64, MAKE_PLAN, 0) \
  X(cufftXtMakePlanGuru64, MAKE_PLAN, 0) \
  X(cufftSetAutoAllocation, SET_AUTO_ALLOCATION, 0) \
  X(cufftSetStream, SET_STREAM, 0) \
  X(cufftSetWorkArea, SET_WORK_AREA, 0) \
  X(cufftXtSetCallback, SET_INDIRECT, 0) \
  X(cufftXtSetJITCallback, SET_INDIRECT, 0) \
  X(__cufftXtSetJITCallback_12_7, SET_INDIRECT, 0) \
  X(cufftXtSetGPUs, SET_INDIRECT, 0) \
  X(cufftXtSetWorkArea, SET_INDIRECT, 0) \
  X(cufftXtClearCallback, ON_PLAN, 0) \
  X(cufftXtSetCallbackSharedSize, ON_PLAN, 0) \
  X(cufftXtSetWorkAreaPolicy, RESIZE_WORK_AREA, 0) \
  X(cufftXtQueryPlan, ON_PLAN, 0) \
  X(cufftSetPlanPropertyInt64, ON_PLAN, 0) \
  X(cufftGetPlanPropertyInt64, ON_PLAN, 0) \
  X(cufftResetPlanProperty, ON_PLAN, 0) \
  X(cufftGetSize, ON_PLAN, 0) \
  X(cufftGetSize1d, ON_PLAN, 0) \
  X(cufftGetSize2d, ON_PLAN, 0) \
  X(cufftGetSize3d, ON_PLAN, 0) \
  X(cufftGetSizeMany, ON_PLAN, 0) \
  X(cufftGetSizeMany64, ON_PLAN, 0) \
  X(cufftXtGetSizeMany, ON_PLAN, 0) \
  X(cufftXtMemcpy, ON_PLAN, 0) \
  X(cufftEstimate1d, QUERY, 0) \
  X(cufftEstimate2d, QUERY, 0) \
  X(cufftEstimate3d, QUERY, 0) \
  X(cufftEstimateMany, QUERY, 0) \
  X(cufftExecC2C, EXECUTE, 0) \
  X(cufftExecR2C, EXECUTE, 0) \
  X(cufftExecC2R, EXECUTE, 0) \
  X(cufftExecZ2Z, EXECUTE, 0) \
  X(cufftExecD2Z, EXECUTE, 0) \
  X(cufftExecZ2D, EXECUTE, 0) \
  X(cufftXtExec, EXECUTE, 0) \
  X(cufftXtExecDescriptor, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtExecDescriptorC2C, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtExecDescriptorR2C, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtExecDescriptorC2R, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtExecDescriptorZ2Z, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtExecDescriptorD2Z, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtExecDescriptorZ2D, EXECUTE_DESCRIPTOR, 0) \
  X(cufftXtMalloc, ALLOCATE_DESCRIPTOR, 0) \
  X(cufftXtFree, FREE_DESCRIPTOR, 0) \
  X(cufftDestroy, DESTROY, 0)

// Name as cuGetProcAddress takes it, action, the bytes in each element of a fill, where the stream
// is among the arguments, and which symbols libcuda has for it: V1, V2 or BOTH versions, and the
// suffix of their twins for the per-thread default stream.
enum { NO_STREAM = -1, IN_CONFIG = -2 };
#define DRIVER_ENTRY_POINTS(X) \
  X(cuMemAlloc, ALLOCATE, 0, NO_STREAM, V2, NONE) \
  X(cuMemAllocPitch, ALLOCATE, 0, NO_STREAM, V2, NONE) \
  X(cuMemAllocManaged, ALLOCATE, 0, NO_STREAM, V1, NONE) \
  X(cuMemAllocAsync, ALLOCATE, 0, 2, V1, PTSZ) \
  X(cuMemAllocFromPoolAsync, ALLOCATE, 0, 3, V1, PTSZ) \
  X(cuMemFree, FREE, 0, NO_STREAM, V2, NONE) \
  X(cuMemFreeAsync, FREE, 0, 1, V1, PTSZ) \
  X(cuMemcpy, COPY, 0, NO_STREAM, V1, PTDS) \
  X(cuMemcpyAsync, COPY, 0, 3, V1, PTSZ) \
  X(cuMemcpyHtoD, COPY, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpyHtoDAsync, COPY, 0, 3, V2, PTSZ) \
  X(cuMemcpyDtoH, COPY, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpyDtoHAsync, COPY, 0, 3, V2, PTSZ) \
  X(cuMemcpyDtoD, COPY, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpyDtoDAsync, COPY, 0, 3, V2, PTSZ) \
  X(cuMemcpy2D, COPY, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpy2DUnaligned, COPY, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpy2DAsync, COPY, 0, 1, V2, PTSZ) \
  X(cuMemsetD8, FILL, 1, NO_STREAM, V2, PTDS) \
  X(cuMemsetD8Async, FILL, 1, 3, V1, PTSZ) \
  X(cuMemsetD16, FILL, 2, NO_STREAM, V2, PTDS) \
  X(cuMemsetD16Async, FILL, 2, 3, V1, PTSZ) \
  X(cuMemsetD32, FILL, 4, NO_STREAM, V2, PTDS) \
  X(cuMemsetD32Async, FILL, 4, 3, V1, PTSZ) \
  X(cuMemsetD2D8, LAUNCH, 0, NO_STREAM, V2, PTDS) \
  X(cuMemsetD2D8Async, LAUNCH, 0, 5, V1, PTSZ) \
  X(cuMemsetD2D16, LAUNCH, 0, NO_STREAM, V2, PTDS) \
  X(cuMemsetD2D16Async, LAUNCH, 0, 5, V1, PTSZ) \
  X(cuMemsetD2D32, LAUNCH, 0, NO_STREAM, V2, PTDS) \
  X(cuMemsetD2D32Async, LAUNCH, 0, 5, V1, PTSZ) \
  X(cuLaunchKernel, LAUNCH, 0, 8, V1, PTSZ) \
  X(cuLaunchCooperativeKernel, LAUNCH, 0, 8, V1, PTSZ) \
  X(cuLaunchKernelEx, LAUNCH, 0, IN_CONFIG, V1, PTSZ) \
  X(cuEventRecord, RECORD_EVENT, 0, 1, V1, PTSZ) \
  X(cuEventRecordWithFlags, RECORD_EVENT, 0, 1, V1, PTSZ) \
  X(cuStreamWaitEvent, WAIT_EVENT, 0, 0, V1, PTSZ) \
  X(cuEventSynchronize, FINISH_EVENT, 0, NO_STREAM, V1, NONE) \
  X(cuEventQuery, FINISH_EVENT, 0, NO_STREAM, V1, NONE) \
  X(cuEventElapsedTime, FINISH_EVENT, 0, NO_STREAM, BOTH, NONE) \
  X(cuStreamSynchronize, FINISH_STREAM, 0, 0, V1, PTSZ) \
  X(cuStreamQuery, FINISH_STREAM, 0, 0, V1, PTSZ) \
  X(cuCtxSynchronize, FINISH_DEVICE, 0, NO_STREAM, BOTH, NONE) \
  X(cuMemFreeHost, FINISH_DEVICE, 0, NO_STREAM, V1, NONE) \
  X(cuGraphLaunch, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuLaunchHostFunc, BARRIER, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuStreamAddCallback, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuStreamWaitValue32, GATE, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuStreamWaitValue64, GATE, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuStreamWriteValue32, BARRIER, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuStreamWriteValue64, BARRIER, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuStreamBatchMemOp, GATE, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuSignalExternalSemaphoresAsync, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuWaitExternalSemaphoresAsync, GATE, 0, NO_STREAM, V1, PTSZ) \
  X(cuCtxRecordEvent, BARRIER, 0, NO_STREAM, V1, NONE) \
  X(cuCtxWaitEvent, BARRIER, 0, NO_STREAM, V1, NONE) \
  X(cuGreenCtxRecordEvent, BARRIER, 0, NO_STREAM, V1, NONE) \
  X(cuGreenCtxWaitEvent, BARRIER, 0, NO_STREAM, V1, NONE) \
  X(cuMemcpy3D, BARRIER, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpy3DAsync, BARRIER, 0, NO_STREAM, V2, PTSZ) \
  X(cuMemcpy3DPeer, BARRIER, 0, NO_STREAM, V1, PTDS) \
  X(cuMemcpy3DPeerAsync, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuMemcpyPeer, BARRIER, 0, NO_STREAM, V1, PTDS) \
  X(cuMemcpyPeerAsync, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuMemcpyBatchAsync, BARRIER, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuMemcpy3DBatchAsync, BARRIER, 0, NO_STREAM, BOTH, PTSZ) \
  X(cuMemcpyAtoD, BARRIER, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpyDtoA, BARRIER, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpyAtoH, BARRIER, 0, NO_STREAM, V2, PTDS) \
  X(cuMemcpyHtoA, BARRIER, 0, NO_STREAM, V2, PTDS) \
  X(cuGraphicsMapResources, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuGraphicsUnmapResources, BARRIER, 0, NO_STREAM, V1, PTSZ) \
  X(cuDevicePrimaryCtxReset, RESET, 0, NO_STREAM, BOTH, NONE) \
  X(cuCtxDestroy, RESET, 0, NO_STREAM, V2, NONE)

#define ENTRY_NUMBER(name, ...) name##_entry,
#define PLUS_ONE(...) +1
enum { CUFFT_ENTRY_POINTS(ENTRY_NUMBER) DRIVER_ENTRY_POINTS(ENTRY_NUMBER) ENTRY_COUNT };
enum { CUFFT_COUNT = CUFFT_ENTRY_POINTS(PLUS_ONE) };
