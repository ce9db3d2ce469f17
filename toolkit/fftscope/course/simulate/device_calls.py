"""The CUDA runtime's functions for the device as a whole, and for its last error."""

from fftscope.core import status
from fftscope.core.releases import Version, cuda_number_of
from fftscope.core.status import CUDA_SUCCESS
from fftscope.course.calls import Status
from fftscope.course.simulate.allocation_calls import free
from fftscope.course.simulate.c_calls import c_function
from fftscope.course.simulate.session import Session, UnsupportedError

_INTEGRATED, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 18, 75, 76


@c_function(
    "cudaError_t cudaDeviceSynchronize()", "cudaError_t cudaThreadSynchronize()", waits=True
)
def synchronize(session: Session) -> str:
    return session.faulted("synchronize") or session.gpu.synchronize()


@c_function("cudaError_t cudaDeviceReset()", "cudaError_t cudaThreadExit()", waits=True)
def reset(session: Session) -> str:
    """It releases every buffer. Its plans stay, since cuFFT still holds their handles."""
    for address in list(session.memory.buffers.by_start):
        free(session, address)
    session.fault = None
    return CUDA_SUCCESS


@c_function("cudaError_t cudaGetLastError()")
def take_last_error(session: Session) -> int:
    last = peek_at_last_error(session)
    session.thread.last_error = CUDA_SUCCESS
    return int(last)


@c_function("cudaError_t cudaPeekAtLastError()")
def peek_at_last_error(session: Session) -> int:
    return int(Status(session.fault or session.thread.last_error))


@c_function("cudaError_t cudaSetDevice(int device)")
def set_device(session: Session, device: int) -> str:
    return session.gpu.failed("set_device", status.CUDA_INVALID_DEVICE) if device else CUDA_SUCCESS


@c_function("cudaError_t cudaGetDevice(int *device)")
def get_device(session: Session, device: int) -> str:
    session.memory.store(device, "i", 0)
    return CUDA_SUCCESS


@c_function("cudaError_t cudaGetDeviceCount(int *count)")
def device_count(session: Session, count: int) -> str:
    session.memory.store(count, "i", 1)
    return CUDA_SUCCESS


@c_function(
    "cudaError_t cudaRuntimeGetVersion(int *version)",
    "cudaError_t cudaDriverGetVersion(int *version)",  # the oldest driver that would do
)
def runtime_version(session: Session, version: int) -> str:
    session.memory.store(version, "i", cuda_number_of(session.gpu.cufft_version))
    return CUDA_SUCCESS


@c_function("cudaError_t cudaGetDeviceProperties(cudaDeviceProp *about, int device)")
def device_properties(session: Session, about: int, device: int) -> str:
    if device:
        return session.gpu.failed("device_properties", status.CUDA_INVALID_DEVICE)
    info = session.gpu.info
    major, minor = _capability(session)
    session.memory.store(about, "256sqii", info.name.encode()[:255], info.total_bytes, major, minor)
    return CUDA_SUCCESS


@c_function("cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device)")
def device_attribute(session: Session, value: int, attribute: int, device: int) -> str:
    if device:
        return session.gpu.failed("device_attribute", status.CUDA_INVALID_DEVICE)
    major, minor = _capability(session)
    # A program's memory and its device's are always apart here, so it is never integrated.
    answers = {_INTEGRATED: 0, _CAPABILITY_MAJOR: major, _CAPABILITY_MINOR: minor}
    if attribute not in answers:
        raise UnsupportedError(f"the device attribute {attribute}")
    session.memory.store(value, "i", answers[attribute])
    return CUDA_SUCCESS


def _capability(session: Session) -> tuple[int, int]:
    """With no card named, the model is of the one that was measured."""
    version = Version.parse(session.gpu.info.compute_capability or "9.0")
    return version.series if version else (0, 0)
