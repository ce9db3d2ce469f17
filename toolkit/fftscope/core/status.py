"""Statuses, by the names that cufft.h and the CUDA runtime give them."""

from typing import NamedTuple

CUFFT_STATUSES = (
    "CUFFT_SUCCESS",
    "CUFFT_INVALID_PLAN",
    "CUFFT_ALLOC_FAILED",
    "CUFFT_INVALID_TYPE",
    "CUFFT_INVALID_VALUE",
    "CUFFT_INTERNAL_ERROR",
    "CUFFT_EXEC_FAILED",
    "CUFFT_SETUP_FAILED",
    "CUFFT_INVALID_SIZE",
    "CUFFT_UNALIGNED_DATA",
    "CUFFT_INCOMPLETE_PARAMETER_LIST",
    "CUFFT_INVALID_DEVICE",
    "CUFFT_PARSE_ERROR",
    "CUFFT_NO_WORKSPACE",
    "CUFFT_NOT_IMPLEMENTED",
    "CUFFT_LICENSE_ERROR",
    "CUFFT_NOT_SUPPORTED",
    "CUFFT_MISSING_DEPENDENCY",
    "CUFFT_NVRTC_FAILURE",
    "CUFFT_NVJITLINK_FAILURE",
    "CUFFT_NVSHMEM_FAILURE",
)

# Still returned by older libraries, and gone from the cufft.h of cuFFT 12.0 (CUDA 13).
RETIRED_STATUSES = frozenset(CUFFT_STATUSES[code] for code in (10, 12, 15))

SUCCESS = "CUFFT_SUCCESS"
INVALID_PLAN = "CUFFT_INVALID_PLAN"
ALLOC_FAILED = "CUFFT_ALLOC_FAILED"
INVALID_TYPE = "CUFFT_INVALID_TYPE"
INVALID_VALUE = "CUFFT_INVALID_VALUE"
INTERNAL_ERROR = "CUFFT_INTERNAL_ERROR"
EXEC_FAILED = "CUFFT_EXEC_FAILED"
INVALID_SIZE = "CUFFT_INVALID_SIZE"
INCOMPLETE_PARAMETER_LIST = "CUFFT_INCOMPLETE_PARAMETER_LIST"
NO_WORKSPACE = "CUFFT_NO_WORKSPACE"
NOT_SUPPORTED = "CUFFT_NOT_SUPPORTED"

CUDA_SUCCESS = "cudaSuccess"
SUCCESSES = (SUCCESS, CUDA_SUCCESS)
CUDA_INVALID_VALUE = "cudaErrorInvalidValue"
CUDA_OUT_OF_MEMORY = "cudaErrorMemoryAllocation"
CUDA_NOT_INITIALISED = "cudaErrorInitializationError"
CUDA_STUB_LIBRARY = "cudaErrorStubLibrary"
CUDA_NO_DEVICE = "cudaErrorNoDevice"
CUDA_DRIVER_MISMATCH = "cudaErrorSystemDriverMismatch"
CUDA_ILLEGAL_ADDRESS = "cudaErrorIllegalAddress"
CUDA_INVALID_PITCH = "cudaErrorInvalidPitchValue"
CUDA_INVALID_DIRECTION = "cudaErrorInvalidMemcpyDirection"
CUDA_INVALID_DEVICE = "cudaErrorInvalidDevice"
CUDA_INVALID_HANDLE = "cudaErrorInvalidResourceHandle"
CUDA_NOT_READY = "cudaErrorNotReady"

# cuFFT answers either of its two when memory runs out, though INTERNAL_ERROR has other causes.
REFUSED = "refused by fftscope"  # by a budget that accounting enforces; no call was made
MEMORY_STATUSES = frozenset({ALLOC_FAILED, INTERNAL_ERROR, CUDA_OUT_OF_MEMORY})
# What the planner means by these for a valid transform, whatever is free.
REFUSALS = {
    INVALID_SIZE: "cuFFT does not support this size with this batch",
    NOT_SUPPORTED: "this card or this cuFFT does not support the transform",
    INVALID_PLAN: "cuFFT has no plan for this size",
}
KERNEL_FAULT = "a kernel faulted"


class Fault(NamedTuple):
    code: int
    driver_name: str  # less its CUDA_ERROR_
    printed: str  # enough of CUDA's message to know it by, in lower case
    reason: str = KERNEL_FAULT


LAUNCH_TIMEOUT = "cudaErrorLaunchTimeout"
# After one of these every CUDA call fails, until the process ends.
FAULTS = {
    "cudaErrorContained": Fault(
        226,
        "CONTAINED",
        "invalid access of peer gpu memory",
        "the card met a hardware error, or a bad access to another card's memory",
    ),
    "cudaErrorIllegalAddress": Fault(700, "ILLEGAL_ADDRESS", "an illegal memory access"),
    LAUNCH_TIMEOUT: Fault(
        702,
        "LAUNCH_TIMEOUT",
        "the launch timed out",
        "the display's watchdog (TDR on Windows) stopped a kernel that ran too long",
    ),
    "cudaErrorAssert": Fault(710, "ASSERT", "device-side assert"),
    "cudaErrorHardwareStackError": Fault(714, "HARDWARE_STACK_ERROR", "hardware stack error"),
    "cudaErrorIllegalInstruction": Fault(715, "ILLEGAL_INSTRUCTION", "an illegal instruction was"),
    "cudaErrorMisalignedAddress": Fault(716, "MISALIGNED_ADDRESS", "error: misaligned address"),
    "cudaErrorInvalidAddressSpace": Fault(
        717, "INVALID_ADDRESS_SPACE", "not supported on global/shared address space"
    ),
    "cudaErrorInvalidPc": Fault(718, "INVALID_PC", "invalid program counter"),
    "cudaErrorLaunchFailure": Fault(719, "LAUNCH_FAILED", "unspecified launch failure"),
    "cudaErrorTensorMemoryLeak": Fault(
        721, "TENSOR_MEMORY_LEAK", "tensor memory not completely freed"
    ),
    "cudaErrorMpsClientTerminated": Fault(
        810,
        "MPS_CLIENT_TERMINATED",
        "mps client has been terminated",
        "the MPS server ended this client",
    ),
    "cudaErrorExternalDevice": Fault(
        911,
        "EXTERNAL_DEVICE",
        "in external entity outside of cuda",
        "a device outside the GPU reported an error",
    ),
}
CUDA_CODES = {
    CUDA_INVALID_VALUE: 1,
    CUDA_OUT_OF_MEMORY: 2,
    CUDA_NOT_INITIALISED: 3,
    CUDA_INVALID_PITCH: 12,
    CUDA_INVALID_DIRECTION: 21,
    CUDA_STUB_LIBRARY: 34,
    CUDA_NO_DEVICE: 100,
    CUDA_INVALID_DEVICE: 101,
    CUDA_INVALID_HANDLE: 400,
    CUDA_NOT_READY: 600,
    CUDA_DRIVER_MISMATCH: 803,
    **{name: fault.code for name, fault in FAULTS.items()},
}
_CUDA_NAMES = {0: CUDA_SUCCESS} | {code: name for name, code in CUDA_CODES.items()}

_MEANINGS = {
    "SUCCESS": "The call was accepted. It is no error, though the output can still be wrong.",
    "INVALID_PLAN": "The handle names no usable plan.",
    "ALLOC_FAILED": "cuFFT could not get device or host memory.",
    "INVALID_TYPE": "The transform's type is not one that cuFFT knows.",
    "INVALID_VALUE": "A pointer or another argument was refused.",
    "INTERNAL_ERROR": "A CUDA call inside cuFFT failed. Lack of memory is one of many causes.",
    "EXEC_FAILED": "The transform's kernels could not be run.",
    "SETUP_FAILED": "cuFFT could not start.",
    "INVALID_SIZE": "A length or the batch is zero, negative or too large.",
    "UNALIGNED_DATA": "The data is not aligned. Today's cuFFT says CUFFT_INVALID_VALUE for this.",
    "INCOMPLETE_PARAMETER_LIST": "The call lacks an argument that it needs.",
    "INVALID_DEVICE": "There is no GPU that this cuFFT can use, or the GPU is not the plan's.",
    "PARSE_ERROR": "cuFFT could not read its own table of plans.",
    "NO_WORKSPACE": "The plan was run with no work area.",
    "NOT_IMPLEMENTED": "This cuFFT lacks the feature for these arguments.",
    "LICENSE_ERROR": "Callbacks needed a licence in CUDA 6.5, and none was found.",
    "NOT_SUPPORTED": "This combination of size, type and features is not supported.",
    "MISSING_DEPENDENCY": "A library that cuFFT loads when it runs was not found.",
    "NVRTC_FAILURE": "NVRTC could not compile a kernel or a callback for the plan.",
    "NVJITLINK_FAILURE": "nvJitLink could not link the plan's kernels.",
    "NVSHMEM_FAILURE": "NVSHMEM, which cuFFTMp uses between GPUs, failed.",
}


def meaning_of(name: str) -> str | None:
    return _MEANINGS.get(name.removeprefix("CUFFT_"))


def reason_for_fault(name: str) -> str:
    return FAULTS[name].reason if name in FAULTS else KERNEL_FAULT


def cufft_status(code: int) -> str:
    """The name of a cufftResult, even one newer than this table."""
    return CUFFT_STATUSES[code] if 0 <= code < len(CUFFT_STATUSES) else f"CUFFT_STATUS_{code}"


def cuda_status(code: int) -> str:
    """The runtime's name for a status of the driver, which numbers them alike."""
    return _CUDA_NAMES.get(code) or f"CUDA_ERROR_{code}"


def succeeded(status: str | None) -> bool:
    return status in SUCCESSES
