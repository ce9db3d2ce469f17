// The spectra of a block of pulses, with two mistakes for fftscope lint to find.
#include <cuda_runtime.h>
#include <cufft.h>

const int TAPS = 4096, PULSES = 2000;

bool spectra(cufftComplex *pulses, cufftComplex *host) {
    cufftHandle forward;
    if (cufftPlan1d(&forward, TAPS, CUFFT_C2C, PULSES) != CUFFT_SUCCESS) return false;

    cufftComplex *out;
    if (cudaMalloc(&out, TAPS * sizeof(cufftComplex)) != cudaSuccess) abort();
    if (cufftExecC2C(forward, pulses, out, CUFFT_FORWARD) != CUFFT_SUCCESS) abort();
    cudaMemcpy(host, out, TAPS * sizeof(cufftComplex), cudaMemcpyDeviceToHost);
    cudaFree(out);
    return true;
}
