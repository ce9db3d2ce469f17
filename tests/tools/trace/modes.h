// A program of named modes: PROGRAM MODE [COUNT].
// "<- mode kind" marks the line that a finding must name, and "kind?" is only a warning.
#include <cuda_runtime.h>
#include <cufftXt.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call) \
  do { \
    if (int status = (call)) exit(status); \
  } while (0)
#define MODE(name) \
  static void name(); \
  static auto name##_listed = modes[#name] = name; \
  static void name()

static std::map<std::string, void (*)()> modes;
static const int N = 38192;
static int count = 200;

#ifdef __CUDACC__
__global__ static void clear_first(cufftComplex *data) { data->x = 0; }
static inline void kernel(cufftComplex *data, cudaStream_t stream = 0) { clear_first<<<1, 1, 0, stream>>>(data); }
#else
static inline void kernel(cufftComplex *data, cudaStream_t stream = 0) { cudaLaunchStandIn(!data, stream); }
#endif

// Each is released at the end of its scope.
struct Buffer {
  cufftComplex *data = nullptr;
  explicit Buffer(size_t bytes) { CHECK(cudaMalloc(&data, bytes)); }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
  operator cufftComplex *() const { return data; }
  cufftReal *real() const { return (cufftReal *)data; }
};

struct Plan {
  cufftHandle handle = 0;
  ~Plan() { cufftDestroy(handle); }
  operator cufftHandle() const { return handle; }
};

int main(int argc, char **argv) {
  if (argc > 2) count = atoi(argv[2]);
  modes.at(argv[1])();
}
