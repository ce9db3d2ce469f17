"""The one plan that transforms some axes of an array, or the loop or copy that it takes."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

from fftscope.core.amounts import format_shape, parse_count
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK, REAL_BYTES, Layout, addresses_repeat
from fftscope.core.text import counted

AxesLike = int | str | Iterable[int]
BATCH_WITH_AXES = "With axes, the shape is the whole array's: make the batch one of its axes."

# Whether it is complex, and its precision. Only PyTorch has complex32.
_DTYPES = {
    "float16": (False, "half"),
    "float32": (False, "single"),
    "float64": (False, "double"),
    "complex32": (True, "half"),
    "complex64": (True, "single"),
    "complex128": (True, "double"),
}
_COPY = "copy the array so that the transformed axes come last and are contiguous"


class StridedArray(NamedTuple):
    shape: tuple[int, ...]
    steps: tuple[int, ...]  # its strides, in elements

    @classmethod
    def dense(cls, shape: Sequence[int], order: Sequence[int] | None = None) -> Self:
        """`order` lists the axes, slowest first."""
        slowest_first = list(order or range(len(shape)))
        later = (slowest_first[slowest_first.index(axis) + 1 :] for axis in range(len(shape)))
        return cls(tuple(shape), tuple(math.prod(shape[a] for a in axes) for axes in later))

    def slowest_first(self, axes: Iterable[int]) -> list[int]:
        return sorted(axes, key=lambda axis: -self.steps[axis])


class ArrayPlan(NamedTuple):
    shape: tuple[int, ...]
    batch: int
    layout: Layout


def is_data_array(value: Any) -> bool:
    """An array of values, and not a shape that is held in an array of integers."""
    if not (hasattr(value, "dtype") and hasattr(value, "ndim")):
        return False
    if value.ndim != 1:
        return bool(value.ndim > 1)
    # Three floats or fewer are likelier a shape that was divided, and reading one says so.
    name = str(value.dtype)
    return "complex" in name or ("float" in name and value.shape[0] > MAX_RANK)


def _read_array(array: Any) -> tuple[StridedArray, bool, str]:
    """A NumPy, CuPy or PyTorch array's geometry, whether it is complex, and its precision."""
    if callable(getattr(array, "stride", None)):
        steps = tuple(array.stride())
    elif hasattr(array, "strides") and hasattr(array, "itemsize"):
        if any(stride % array.itemsize for stride in array.strides):
            raise InputError(f"The array's strides are not whole elements, so {_COPY}.")
        steps = tuple(stride // array.itemsize for stride in array.strides)
    else:
        raise InputError(f"Give a NumPy, CuPy or PyTorch array, not {type(array).__name__}.")
    if (meaning := _DTYPES.get(str(array.dtype).removeprefix("torch."))) is None:
        raise InputError(f"cuFFT takes no {array.dtype}. Convert it to float32 or complex64.")
    is_complex, precision = meaning
    if not is_complex and _address(array) % (2 * REAL_BYTES[precision]):
        raise InputError(
            "This real array starts at an odd element, and cuFFT answers CUFFT_INVALID_VALUE "
            f"unless a pointer is aligned to a complex value. Start at an even one, or {_COPY}."
        )
    return StridedArray(tuple(map(int, array.shape)), steps), is_complex, precision


def _address(array: Any) -> int:
    """Of its first element, by PyTorch's, NumPy's or CuPy's name for it."""
    if hasattr(array, "data_ptr"):
        return int(array.data_ptr())
    return int(array.ctypes.data if hasattr(array, "ctypes") else array.data.ptr)


def format_axes(axes: Iterable[int]) -> str:
    names = [str(axis) for axis in axes]
    return f"{'axis' if len(names) == 1 else 'axes'} {', '.join(names)}"


def parse_axes(given: AxesLike, rank: int) -> tuple[int, ...]:
    """Read axes such as 0, (0, 2) or "0,-1", in the order given, and count them from 0."""
    listed: Iterable[object] = given if isinstance(given, Iterable) else [given]
    if isinstance(given, str):
        listed = given.strip("()[] ").replace(",", " ").split()
    try:
        typed = [parse_count(axis, "axis") for axis in listed]
    except InputError:
        raise InputError(f"Axes must be whole numbers, such as 0 or 0,2, not {given!r}.") from None
    if not typed:
        raise InputError("Name at least one axis to transform.")
    axes: list[int] = []
    for axis in typed:
        if not -rank <= axis < rank:
            raise InputError(
                f"Axis {axis} is out of range for an array of rank {rank}. "
                f"Use {-rank} to {rank - 1}."
            )
        if axis % rank in axes:
            raise InputError(f"Axis {axis % rank} is repeated. Name each axis once.")
        axes.append(axis % rank)
    return tuple(axes)


def halved(shape: Sequence[int], axis: int) -> tuple[int, ...]:
    return tuple(n // 2 + 1 if each == axis else n for each, n in enumerate(shape))


def dense_arrays(
    shape: Sequence[int], axes: Sequence[int], kind: str, inplace: bool
) -> tuple[StridedArray, StridedArray]:
    """The input and the output in C order. In place, real lines are padded where they can be."""
    signal = StridedArray.dense(shape)
    if kind == "c2c":
        return signal, signal
    spectrum = StridedArray.dense(halved(shape, axes[-1]))
    if inplace and math.prod(shape[axes[-1] + 1 :]) == 1:
        steps = (2 * step if axis < axes[-1] else 1 for axis, step in enumerate(spectrum.steps))
        signal = signal._replace(steps=tuple(steps))
    return (signal, spectrum) if kind == "r2c" else (spectrum, signal)


def plan_of_array(
    array: Any, axes: AxesLike | None, kind: str | None, inplace: bool | None, out: Any
) -> tuple[ArrayPlan, str, str, bool]:
    """The plan, with its kind, precision and placement. See `Transform.from_array`."""
    source, is_complex, precision = _read_array(array)
    rank = len(source.shape)
    chosen = parse_axes(range(rank) if axes is None else axes, rank)
    given = None if out is None else _read_array(out)
    if given == (source, is_complex, precision) and _address(out) == _address(array):
        given, inplace = None, True
    kind = kind or ("r2c" if not is_complex else "c2r" if given and not given[1] else "c2c")
    if is_complex == (kind == "r2c"):
        takes = "real" if kind == "r2c" else "complex"
        raise InputError(f"{kind.upper()} takes {takes} values, and the array is {array.dtype}.")
    if inplace and (given or kind != "c2c"):
        raise InputError(
            "Only C2C with no `out` can work in the array itself. For a real transform in place, "
            "give Transform the shape, and pad each real line to hold its spectrum."
        )
    shape = halved(source.shape, chosen[-1]) if kind == "r2c" else source.shape
    if kind == "c2r":
        length = max(2 * (shape[chosen[-1]] - 1), 1)
        if given and halved(given[0].shape, chosen[-1]) == shape:
            length = given[0].shape[chosen[-1]]
        shape = (*shape[: chosen[-1]], length, *shape[chosen[-1] + 1 :])
    if given and (given[0].shape, *given[1:]) != (shape, kind != "c2r", precision):
        raise InputError(
            f"out must be {format_shape(shape)}, {'real' if kind == 'c2r' else 'complex'}, in "
            f"{precision} precision. It is {format_shape(given[0].shape)} of {out.dtype}."
        )
    _check_steps(source)
    if inplace is None:
        inplace = kind == "c2c" and not given and not addresses_repeat(*source)
    if given:
        target = given[0]
    else:
        target = source if inplace else StridedArray.dense(shape, source.slowest_first(range(rank)))
    return plan_over(source, target, chosen, kind), kind, precision, inplace


def plan_over(
    source: StridedArray, target: StridedArray, axes: Sequence[int], kind: str
) -> ArrayPlan:
    """A real transform halves the last of `axes`."""
    shape = target.shape if kind == "c2r" else source.shape
    for array in (source, target):
        _check_steps(array)
    if len(axes) > MAX_RANK:
        raise InputError(
            f"One plan transforms at most {MAX_RANK} axes, and these are {len(axes)}. "
            f"{_in_two_plans(axes[-MAX_RANK:], axes[:-MAX_RANK], kind)}"
        )
    order = _plan_order(source, shape, axes, kind)
    if kind != "c2c" and order[-1] != axes[-1]:
        raise InputError(
            f"A real transform halves the last of its axes, here axis {axes[-1]}, and cuFFT can "
            f"halve only the fastest. Name axis {order[-1]} last to halve that one. "
            f"{_in_two_plans(axes[-1:], axes[:-1], kind)}"
        )
    inembed, istride = _embedding(source, order, kind)
    onembed, ostride = _embedding(target, order, kind)
    others = source.slowest_first(a for a in range(len(shape)) if a not in axes and shape[a] > 1)
    _check_one_batch(source, target, others, axes, kind)
    idist = source.steps[others[-1]] if others else math.prod(inembed) * istride
    odist = target.steps[others[-1]] if others else math.prod(onembed) * ostride
    return ArrayPlan(
        tuple(shape[axis] for axis in order),
        math.prod(shape[axis] for axis in others),
        Layout(inembed, istride, idist, onembed, ostride, odist),
    )


def _plan_order(
    source: StridedArray, shape: Sequence[int], axes: Sequence[int], kind: str
) -> list[int]:
    """Slowest first. An axis of length 1 keeps its place, unless the halved one must come last."""
    long = iter(source.slowest_first(axis for axis in sorted(axes) if shape[axis] > 1))
    order = [next(long) if shape[axis] > 1 else axis for axis in sorted(axes)]
    later = order[order.index(axes[-1]) + 1 :]
    if kind != "c2c" and (shape[axes[-1]] == 1 or all(shape[axis] == 1 for axis in later)):
        order.remove(axes[-1])
        order.append(axes[-1])
    return order


def _check_steps(array: StridedArray) -> None:
    for axis, (length, step) in enumerate(zip(*array, strict=True)):
        if length < 1:
            raise InputError(f"Every size must be at least 1, not {length}.")
        if length > 1 and step < 1:
            how = "is broadcast" if step == 0 else "runs backwards"
            raise InputError(f"Axis {axis} {how}, and cuFFT's strides are positive, so {_COPY}.")


def _embedding(array: StridedArray, order: Sequence[int], kind: str) -> tuple[tuple[int, ...], int]:
    """The embedding and the stride that reach the axes in `order`."""
    lengths, steps = [array.shape[axis] for axis in order], [array.steps[axis] for axis in order]
    for place in reversed(range(len(order))):
        if lengths[place] == 1:  # its own stride is never used, and may be anything
            steps[place] = steps[place + 1] * lengths[place + 1] if place + 1 < len(order) else 1
    embedding = [lengths[0]]
    for place in range(1, len(order)):
        pitch, rest = divmod(steps[place - 1], steps[place])
        if rest or pitch < lengths[place]:
            raise InputError(
                f"One plan cannot cover {format_axes(order)}: a step along axis {order[place - 1]} "
                f"({steps[place - 1]} elements) is not a whole line of steps along axis "
                f"{order[place]} ({steps[place]} each). "
                f"{_in_two_plans(order[place:], order[:place], kind)}"
            )
        embedding.append(pitch)
    return tuple(embedding), steps[-1]


def _check_one_batch(
    source: StridedArray,
    target: StridedArray,
    others: Sequence[int],
    axes: Sequence[int],
    kind: str,
) -> None:
    """A plan has one distance, so the axes that are not transformed must step as one."""
    runs = [list(others[:1])]
    for slow, fast in pairwise(others):
        if all(a.steps[slow] == a.steps[fast] * a.shape[fast] for a in (source, target)):
            runs[-1].append(fast)
        else:
            runs.append([fast])
    if len(runs) == 1:
        return
    problem = (
        f"One plan cannot transform {format_axes(axes)} of a {format_shape(source.shape)} array: "
        f"its batch has one distance, and {format_axes(sorted(others))} do not step as one."
    )
    # A loop must not move a pointer into real data by an odd number of elements.
    real = {"r2c": source, "c2r": target}.get(kind)
    odd = {axis for axis in others if real and real.steps[axis] % 2}
    if not (usable := [run for run in runs if odd <= set(run)]):
        raise InputError(
            f"{problem} A loop would misalign the real data, so {_COPY}, as --via cupy and "
            "--via torch do."
        )
    batched = max(usable, key=lambda run: math.prod(source.shape[axis] for axis in run))
    looped = sorted(set(others) - set(batched))
    moves = "; ".join(
        f"for axis {axis}, the input by {counted(source.steps[axis], 'element')} and the output by "
        f"{target.steps[axis]:,}"
        for axis in looped
    )
    raise InputError(
        f"{problem} Loop over {format_axes(looped)}: plan a batch of "
        f"{math.prod(source.shape[axis] for axis in batched):,} along "
        f"{format_axes(sorted(batched))}, and execute it "
        f"{math.prod(source.shape[axis] for axis in looped):,} times, moving the pointers "
        f"({moves}). Or {_COPY}, as --via cupy and --via torch do."
    )


def _in_two_plans(fast: Sequence[int], slow: Sequence[int], kind: str) -> str:
    """C2R must come last, and R2C first."""
    one, other = f"{format_axes(fast)} as {kind.upper()}", f"{format_axes(slow)} as C2C"
    first, second = (other, one) if kind == "c2r" else (one, other)
    return f"Transform {first} and then {second}, or {_COPY}."
