"""cuFFT's functions."""

from functools import partial
from typing import NamedTuple

from fftscope.core import status
from fftscope.core.layout import MAX_RANK, Layout
from fftscope.core.plan_call import c_types
from fftscope.core.status import REFUSED
from fftscope.core.transform import (
    FORWARD,
    INVERSE,
    TYPE_CODES,
    TYPES,
    Transform,
    unchecked,
    xt_meaning,
)
from fftscope.course.arguments import INT_BITS, read_plan, read_plan_many
from fftscope.course.simulate.c_calls import c_function
from fftscope.course.simulate.memory import is_device_address
from fftscope.course.simulate.session import Session, UnsupportedError


def _many(integer: str, input_type: str = "", output_type: str = "") -> str:
    reads = f"const {integer} *inembed, {integer} istride, {integer} idist{input_type}"
    writes = f"const {integer} *onembed, {integer} ostride, {integer} odist{output_type}"
    type_ = "" if input_type else " cufftType type,"
    return f"int rank, const {integer} *n, {reads}, {writes},{type_} {integer} batch"


# The ways to describe a transform, by the end of a function's name.
_SIZES = {
    "1d": "int nx, cufftType type, int batch",
    "2d": "int nx, int ny, cufftType type",
    "3d": "int nx, int ny, int nz, cufftType type",
    "Many": _many("int"),
}
_WIDE = _many("long long")
_XT = _many("long long", ", cudaDataType input_type", ", cudaDataType output_type")


class _Asked(NamedTuple):
    transform: Transform
    ignored: Layout | None = None


def _asked(session: Session, given: dict[str, int], is_wide: bool) -> _Asked:
    if "type" in given:
        type_ = TYPE_CODES.get(given["type"], "")
    else:
        meaning = xt_meaning(given["input_type"], given["output_type"])
        type_ = next((name for name, each in TYPES.items() if each == meaning), "")
    if "rank" not in given:
        shape = [given[name] for name in ("nx", "ny", "nz") if name in given]
        return _Asked(read_plan(shape, type_, given.get("batch", 1)))
    rank = given["rank"]
    if not (1 <= rank <= MAX_RANK and given["n"]):
        return _Asked(unchecked(read_plan([1], type_, 1), shape=()))

    def array(name: str) -> tuple[int, ...] | None:
        return (
            session.memory.numbers(given[name], "q" if is_wide else "i", rank)
            if given[name]
            else None
        )

    reads = array("inembed"), given["istride"], given["idist"]
    writes = array("onembed"), given["ostride"], given["odist"]
    bits = 63 if is_wide else INT_BITS
    transform, ignored = read_plan_many(
        rank, array("n"), reads, writes, type_, given["batch"], bits
    )
    return _Asked(transform, ignored)


def _plan(session: Session, handle: int | None, asked: _Asked) -> tuple[str, int, int]:
    """Its status, handle and work area."""
    session.thread.has_context = True
    if session.fault:
        return session.gpu.failed("plan", status.INTERNAL_ERROR), 0, 0
    event = session.gpu.plan_as_given(
        handle, asked.transform, asked.ignored, session.request.thread
    )
    return event.status or REFUSED, event.handle if event.ok else 0, event.work_bytes or 0


@c_function(
    *(f"cufftResult cufftPlan{way}(cufftHandle *plan, {each})" for way, each in _SIZES.items())
)
def plan_anew(session: Session, plan: int, **given: int) -> str:
    if not plan:
        return session.gpu.failed("plan", status.INVALID_VALUE)
    answer, handle, _ = _plan(session, None, _asked(session, given, is_wide=False))
    session.memory.store(plan, "i", handle)
    return answer


def _make_plan(session: Session, plan: int, work_bytes: int, is_wide: bool, **given: int) -> str:
    answer, _, needed = _plan(session, plan, _asked(session, given, is_wide))
    if status.succeeded(answer):
        session.memory.store(work_bytes, "q", needed)
    return answer


def _estimate(
    session: Session, work_bytes: int, is_wide: bool, plan: int | None = None, **given: int
) -> str:
    if plan is not None and (refusal := session.gpu.require_handle(plan, "estimate")):
        return refusal
    answer, needed = session.gpu.estimate(_asked(session, given, is_wide).transform)
    if not status.succeeded(answer):
        return session.gpu.failed("estimate", answer)
    session.memory.store(work_bytes, "q", needed)
    return answer


def _register_sized() -> None:
    size, kind = "size_t *work_bytes", "cudaDataType execution_type"
    for verb, carry_out in (("MakePlan", _make_plan), ("GetSize", _estimate)):
        narrow = (
            f"cufft{verb}{way}(cufftHandle plan, {each}, {size})" for way, each in _SIZES.items()
        )
        wide = (
            f"cufft{verb}Many64(cufftHandle plan, {_WIDE}, {size})",
            f"cufftXt{verb}Many(cufftHandle plan, {_XT}, {size}, {kind})",
        )
        for prototypes, is_wide in ((narrow, False), (wide, True)):
            register = c_function(*(f"cufftResult {each}" for each in prototypes))
            register(partial(carry_out, is_wide=is_wide))
    estimates = (f"cufftResult cufftEstimate{way}({each}, {size})" for way, each in _SIZES.items())
    c_function(*estimates)(partial(_estimate, is_wide=False))


_register_sized()


@c_function("cufftResult cufftGetSize(cufftHandle plan, size_t *work_bytes)")
def get_size(session: Session, plan: int, work_bytes: int) -> str:
    if made := session.gpu.plans.get(plan):
        session.memory.store(work_bytes, "q", made.work_bytes or 0)
        return status.SUCCESS
    return session.gpu.require_handle(plan, "get_size") or session.gpu.failed(
        "get_size", status.INVALID_PLAN
    )


@c_function("cufftResult cufftGetVersion(int *version)")
def get_version(session: Session, version: int) -> str:
    session.memory.store(version, "i", session.gpu.cufft_version.cufft_number)
    return status.SUCCESS


@c_function("cufftResult cufftGetProperty(libraryPropertyType part, int *value)")
def get_property(session: Session, part: int, value: int) -> str:
    version = session.gpu.cufft_version
    if not 0 <= part < len(version):
        return session.gpu.failed("get_property", status.INVALID_TYPE)
    session.memory.store(value, "i", version[part] or 0)
    return status.SUCCESS


@c_function("cufftResult cufftCreate(cufftHandle *plan)")
def create(session: Session, plan: int) -> str:
    if not plan:
        return session.gpu.failed("create", status.INVALID_VALUE)
    session.thread.has_context = True
    answer, handle = session.gpu.create()
    session.memory.store(plan, "i", handle)
    return answer


@c_function("cufftResult cufftSetAutoAllocation(cufftHandle plan, int enabled)")
def set_auto_allocation(session: Session, plan: int, enabled: int) -> str:
    gpu = session.gpu
    return gpu.require_handle(plan, "set_auto_allocation") or gpu.set_auto_allocation(
        plan, bool(enabled)
    )


@c_function("cufftResult cufftSetWorkArea(cufftHandle plan, void *work_area)")
def set_work_area(session: Session, plan: int, work_area: int) -> str:
    return session.gpu.set_work_area(plan, _for_kernels(session, work_area))


@c_function("cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream)")
def set_stream(session: Session, plan: int, stream: int) -> str:
    return session.gpu.set_stream(plan, session.stream(stream))


@c_function("cufftResult cufftDestroy(cufftHandle plan)", waits=True)
def destroy(session: Session, plan: int) -> str:
    return session.gpu.destroy(plan)


def _for_kernels(session: Session, address: int) -> int:
    if session.memory.pinned.at(address):
        raise UnsupportedError("a transform in pinned host memory, which a GPU can reach")
    return session.memory.on_device(address)


@c_function("cufftResult cufftXtExec(cufftHandle plan, void *source, void *target, int direction)")
def execute(
    session: Session,
    plan: int,
    source: int,
    target: int,
    direction: int,
    as_type: str | None = None,
) -> str:
    gpu, memory, has_context = session.gpu, session.memory, session.thread.has_context
    pointers = _for_kernels(session, source), _for_kernels(session, target)
    # What would fault a kernel is answered here, so that it harms no GPU and is the same on each.
    instead = None
    if session.fault or not (has_context and source and target):
        instead = status.EXEC_FAILED
    elif not (memory.buffers.at(source) and memory.buffers.at(target)):
        instead = status.SUCCESS
    answer = gpu.execute_or_answer(
        plan,
        pointers,
        direction,
        as_type,
        instead,
        has_context=has_context,
        is_concurrent=session.request.is_concurrent,
    )
    if status.succeeded(answer) and not all(map(is_device_address, (source, target))):
        session.fault = status.CUDA_ILLEGAL_ADDRESS
    elif status.succeeded(answer) and (transform := gpu.plans[plan].transform):
        memory.why_not_real = memory.why_not_real or gpu.why_not_computed(transform)
    return status.INVALID_PLAN if answer == REFUSED else answer


def _register_executions() -> None:
    for name, (kind, precision) in TYPES.items():
        reads, writes = c_types(kind, precision)
        sides = f"cufftHandle plan, {reads} *source, {writes} *target"
        carry_out = partial(execute, as_type=name)
        if kind == "c2c":
            sides += ", int direction"
        else:
            carry_out = partial(carry_out, direction=FORWARD if kind == "r2c" else INVERSE)
        c_function(f"cufftResult cufftExec{name}({sides})")(carry_out)


_register_executions()
