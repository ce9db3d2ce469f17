// One in-place single-precision C2C cycle with nothing around it.
// Usage: bare_cycle BATCH N [N [N]]. Prints the peak in bytes and the median execute in seconds.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>
#include <cufft.h>

#define CHECK(call) \
  if (int code = (call)) return fprintf(stderr, "%s gave %d\n", #call, code), 1

__global__ void fill(cufftComplex *data, size_t count) {
  for (size_t i = blockIdx.x * 256ull + threadIdx.x; i < count; i += gridDim.x * 256ull)
    data[i] = {sinf(i % 9973), cosf(i % 8191)};
}

int main(int argc, char **argv) {
  long long batch = atoll(argv[1]), shape[3];
  size_t count = batch, work, total, before, during;
  for (int axis = 0; axis < argc - 2; ++axis) count *= shape[axis] = atoll(argv[axis + 2]);
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  std::vector<float> times;
  // The first cycle loads kernels; the second is the one reported.
  for (int cycle = 0; cycle < 2; ++cycle) {
    cufftComplex *data;
    cufftHandle plan;
    CHECK(cudaMemGetInfo(&before, &total));
    CHECK(cudaMalloc(&data, count * sizeof *data));
    CHECK(cufftCreate(&plan));
    CHECK(cufftMakePlanMany64(plan, argc - 2, shape, 0, 1, 0, 0, 1, 0, CUFFT_C2C, batch, &work));
    times.assign(21, 0);
    for (float &milliseconds : times) {
      fill<<<2048, 256>>>(data, count);
      CHECK(cudaEventRecord(start));
      CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
      CHECK(cudaEventRecord(stop));
      CHECK(cudaEventSynchronize(stop));
      CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    }
    CHECK(cudaMemGetInfo(&during, &total));
    CHECK(cufftDestroy(plan));
    CHECK(cudaFree(data));
  }
  std::sort(times.begin(), times.end());
  printf("%zu %g\n", before - during, times[times.size() / 2] / 1000);
}
