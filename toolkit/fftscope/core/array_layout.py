"""The one plan that transforms some axes of an array, or the loop or copy that it takes."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

from fftscope.core.amounts import format_shape, parse_count
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK, Layout, addresses_repeat

AxesLike = int | str | Iterable[int]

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


def is_data_array(value: object) -> bool:
    """An array of values, and not a shape that is held in an array of integers."""
    if not (hasattr(value, "dtype") and hasattr(value, "ndim")):
        return False
    return value.ndim > 1 or (value.ndim == 1 and "int" not in str(value.dtype))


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
    return StridedArray(tuple(map(int, array.shape)), steps), *meaning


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
    long = source.slowest_first(axis for axis in sorted(axes) if shape[axis] > 1)
    order = [axis for axis in axes if shape[axis] == 1] + long
    if kind != "c2c" and shape[axes[-1]] == 1:
        order = [*(axis for axis in order if axis != axes[-1]), axes[-1]]
    if kind != "c2c" and order[-1] != axes[-1]:
        raise InputError(
            f"cuFFT halves the fastest axis of a plan, which here is axis {order[-1]}, and the "
            f"last one named is {axes[-1]}. Name axis {order[-1]} last to halve that one. "
            f"{_in_two_plans(axes[-1:], axes[:-1], kind)}"
        )
    inembed, istride = _embedding(source, order, kind)
    onembed, ostride = _embedding(target, order, kind)
    others = source.slowest_first(a for a in range(len(shape)) if a not in axes and shape[a] > 1)
    _check_one_batch(source, target, others, axes)
    idist = source.steps[others[-1]] if others else math.prod(inembed) * istride
    odist = target.steps[others[-1]] if others else math.prod(onembed) * ostride
    return ArrayPlan(
        tuple(shape[axis] for axis in order),
        math.prod(shape[axis] for axis in others),
        Layout(inembed, istride, idist, onembed, ostride, odist),
    )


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
    source: StridedArray, target: StridedArray, others: Sequence[int], axes: Sequence[int]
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
    batched = max(runs, key=lambda run: math.prod(source.shape[axis] for axis in run))
    looped = sorted(set(others) - set(batched))
    moves = "; ".join(
        f"for axis {axis}, the input by {source.steps[axis]:,} elements and the output by "
        f"{target.steps[axis]:,}"
        for axis in looped
    )
    raise InputError(
        f"One plan cannot transform {format_axes(axes)} of a {format_shape(source.shape)} array: "
        f"its batch has one distance, and {format_axes(sorted(others))} do not step as one. Loop "
        f"over {format_axes(looped)}: plan a batch of "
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
