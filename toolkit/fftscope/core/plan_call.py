"""A transform spelt out: as the C call that plans it, and its layout as fftscope's flags."""

from fftscope.core.amounts import typed_shape
from fftscope.core.layout import REAL_BYTES, BufferShape, Layout
from fftscope.core.transform import Transform, as_planned, type_name

INT_MAX = 2**31 - 1
# The real type of each precision, and the complex one.
_C_TYPES = {
    "half": ("half", "half2"),
    "single": ("cufftReal", "cufftComplex"),
    "double": ("cufftDoubleReal", "cufftDoubleComplex"),
}


def plan_call(transform: Transform) -> str:
    """cufftPlanMany, or the call that takes its place for 64-bit sizes or in half precision."""
    planned = as_planned(transform)
    source, target = planned.buffer_shapes
    arrays = {"n": planned.shape}
    if planned.layout:
        arrays |= {"inembed": source.embedding, "onembed": target.embedding}
        reads = f"inembed, {source.stride}, {source.distance}"
        writes = f"onembed, {target.stride}, {target.distance}"
    else:
        reads = writes = "NULL, 1, 0"
    declared = ", ".join(f"{name}[] = {{{', '.join(map(str, v))}}}" for name, v in arrays.items())
    size, cufft_type = f"{planned.rank}, n", f"CUFFT_{type_name(planned.kind, planned.precision)}"
    if planned.precision == "half":
        function = "cufftXtMakePlanMany"
        arguments = (
            f"{reads}, {data_type(source)}, {writes}, {data_type(target)}, {planned.batch}, "
            "&work_bytes, CUDA_C_16F"
        )
    elif max(_largest_number(source), _largest_number(target)) > INT_MAX:
        function = "cufftMakePlanMany64"
        arguments = f"{reads}, {writes}, {cufft_type}, {planned.batch}, &work_bytes"
    else:
        arguments = f"{reads}, {writes}, {cufft_type}, {planned.batch}"
        return f"int {declared};\ncufftPlanMany(&plan, {size}, {arguments});"
    return f"long long {declared};\ncufftCreate(&plan);\n{function}(plan, {size}, {arguments});"


def c_types(kind: str, precision: str) -> tuple[str, str]:
    """Of the input's elements, and of the output's."""
    real, complex_ = _C_TYPES[precision]
    return real if kind == "r2c" else complex_, real if kind == "c2r" else complex_


def data_type(side: BufferShape) -> str:
    """Its cudaDataType."""
    return f"CUDA_{'C' if side.is_complex else 'R'}_{8 * REAL_BYTES[side.precision]}F"


def _largest_number(side: BufferShape) -> int:
    return max(side.extent, side.elements, side.stride, side.distance, *side.embedding)


def layout_arguments(layout: Layout) -> str:
    return " ".join(f"--{name} {typed_shape(value)}" for name, value in vars(layout).items())


def fit_command(transform: Transform) -> str:
    """The command that prices it. Defaults are left out."""
    words = [f"fftscope fit {typed_shape(transform.shape)}"]
    if transform.batch != 1:
        words.append(f"--batch {transform.batch}")
    if transform.kind != "c2c":
        words.append(f"--kind {transform.kind}")
    if transform.precision != "single":
        words.append(f"--precision {transform.precision}")
    if not transform.inplace:
        words.append("--out-of-place")
    if transform.layout:
        words.append(layout_arguments(transform.layout))
    return " ".join(words)
