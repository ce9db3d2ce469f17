// Plans that differ only in their layout. "<- kind" marks the line that a finding must name.
#include <cufftXt.h>

#include <string>

static int strided(int stride) {
  int n = 1024;
  cufftHandle plan;
  int status = cufftPlanMany(&plan, 1, &n, &n, stride, n * stride, &n, 1, n, CUFFT_C2C, 8);  // <- replanned
  return status ? status : cufftDestroy(plan);
}

static int pitched(int pitch) {
  int n[] = {64, 100}, in[] = {64, pitch}, out[] = {64, 100};
  cufftHandle plan;
  int status = cufftPlanMany(&plan, 2, n, in, 1, 64 * 128, out, 1, 64 * 100, CUFFT_C2C, 2);
  return status ? status : cufftDestroy(plan);
}

// Without embeddings cuFFT ignores strides, so these are all one plan.
static int ignored(int stride) {
  int n = 1024;
  cufftHandle plan;
  int status = cufftPlanMany(&plan, 1, &n, nullptr, stride, 1, nullptr, stride, 1, CUFFT_C2C, 8);  // <- ignored
  return status ? status : cufftDestroy(plan);
}

static int half_volume() {
  long long n[] = {4, 8, 16}, in[] = {4, 16, 32}, out[] = {4, 8, 18};
  size_t bytes;
  cufftHandle plan;
  cufftCreate(&plan);
  int status = cufftXtMakePlanMany(plan, 3, n, in, 2, 4096, CUDA_R_16F, out, 1, 576, CUDA_C_16F, 3,
                                   &bytes, CUDA_C_16F);
  cufftDestroy(plan);
  return status;
}

int main(int argc, char **argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "wide") return half_volume();
  for (int i = 1; i <= 6; i++) {
    int status = mode == "strides"   ? strided(i)
                 : mode == "pitches" ? pitched(100 + i)
                 : mode == "ignored" ? ignored(i)
                                     : strided(3);
    if (status) return status;
  }
}
