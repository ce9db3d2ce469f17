"""Which CUDA and cuFFT functions do what, for searching code as text."""

import re

EXECUTES = re.compile(r"cufft(?:Exec\w2\w|XtExec)")
MAKES = re.compile(r"cufft(?:Create|Plan)|cudaMalloc")
RELEASES = re.compile(r"cufftDestroy|cudaFree")
MAKES_OR_RELEASES = re.compile(f"{MAKES.pattern}|{RELEASES.pattern}")
ANY_OF_CUDA = re.compile(r"\bcu(?:da|fft|blas|rand|solver|sparse)?[A-Z]\w*\s*\(|<<<")
