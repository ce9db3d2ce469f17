"""What to transform, and how its data lies in memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from fftscope.core.amounts import format_shape, parse_count, parse_shape
from fftscope.core.array_layout import (
    BATCH_WITH_AXES,
    AxesLike,
    dense_arrays,
    is_data_array,
    parse_axes,
    plan_of_array,
    plan_over,
)
from fftscope.core.errors import InputError
from fftscope.core.layout import LAYOUT_ARGUMENTS, MAX_RANK, REAL_BYTES, BufferShape, Layout
from fftscope.core.layout_rules import check_layout, parse_layout
from fftscope.core.primes import MAX_LENGTH, is_power_of_two
from fftscope.core.reading_notes import note_reading, reading_notes

KINDS = ("c2c", "r2c", "c2r")
PRECISIONS = tuple(REAL_BYTES)
MAX_POINTS = MAX_LENGTH
FORWARD, INVERSE = -1, 1
TYPES = {
    "C2C": ("c2c", "single"),
    "R2C": ("r2c", "single"),
    "C2R": ("c2r", "single"),
    "Z2Z": ("c2c", "double"),
    "D2Z": ("r2c", "double"),
    "Z2D": ("c2r", "double"),
}
# Each precision's cudaDataType: the real one, and the complex one.
DATA_TYPE_CODES = {"half": (2, 6), "single": (0, 4), "double": (1, 5)}
TYPE_CODES = {0x29: "C2C", 0x2A: "R2C", 0x2C: "C2R", 0x69: "Z2Z", 0x6A: "D2Z", 0x6C: "Z2D"}

_OTHER_PRECISION_NAMES = {
    **dict.fromkeys(("fp16", "float16", "complex32"), "half"),
    **dict.fromkeys(("fp32", "float32", "complex64"), "single"),
    **dict.fromkeys(("fp64", "float64", "complex128"), "double"),
}
_READINGS = "_readings"

ShapeLike = int | str | Iterable[int | str]


def type_name(kind: str, precision: str) -> str:
    """The cufftType of a plan. Half precision has none."""
    named = (name for name, meaning in TYPES.items() if meaning == (kind, precision))
    return next(named, f"{precision} {kind.upper()}")


def xt_meaning(input_type: int, output_type: int) -> tuple[str, str] | None:
    """The kind and precision of a plan between these cudaDataTypes, if there is such a plan."""
    for precision, (real, complex_) in DATA_TYPE_CODES.items():
        kinds = {(complex_, complex_): "c2c", (real, complex_): "r2c", (complex_, real): "c2r"}
        if kind := kinds.get((input_type, output_type)):
            return kind, precision
    return None


def parse_precision(value: object) -> str:
    name = value.strip().lower() if isinstance(value, str) else ""
    return _OTHER_PRECISION_NAMES.get(name) or choose(value, PRECISIONS, "precision")


def parse_kind(value: object) -> str:
    if isinstance(value, str) and (meaning := TYPES.get(name := value.strip().upper())):
        kind, precision = meaning
        if precision == "double":  # to take only its kind would lose that
            raise InputError(f"For {name}, give the kind {kind} and the precision double.")
    return choose(value, KINDS, "kind")


def choose(value: object, choices: tuple[str, ...], what: str) -> str:
    """The one of `choices` that `value` names, in any letter case."""
    if isinstance(value, str) and (name := value.strip().lower()) in choices:
        return name
    raise InputError(f"Unknown {what} {value!r}. Choose one of: {', '.join(choices)}.")


@dataclass(frozen=True, init=False)
class Transform:
    """A batch of FFTs. `shape` is the logical size, slowest axis first.

    `inembed` to `odist` are cufftPlanMany's, in elements. A side with none of its three is dense.
    With `axes`, `shape` is a whole C-ordered array's, and the batch and the layout follow from it.
    """

    shape: tuple[int, ...]
    batch: int
    kind: str
    precision: str
    inplace: bool
    layout: Layout | None = None  # None for contiguous data

    def __init__(
        self,
        shape: ShapeLike,
        batch: int | str = 1,
        kind: str = "c2c",
        precision: str = "single",
        inplace: bool = True,
        *,
        axes: AxesLike | None = None,
        inembed: ShapeLike | None = None,
        istride: int | str | None = None,
        idist: int | str | None = None,
        onembed: ShapeLike | None = None,
        ostride: int | str | None = None,
        odist: int | str | None = None,
        layout: Layout | dict[str, Any] | None = None,
    ) -> None:
        if is_data_array(shape):
            raise InputError("This is an array, not a shape. Give it to Transform.from_array.")
        if isinstance(shape, str):
            with reading_notes() as notes:
                shape = parse_shape(shape)
            if notes:  # no field: they are for the result of whichever tool is given this
                vars(self)[_READINGS] = tuple(notes)
        vars(self).update(
            shape=parse_shape(shape),
            batch=parse_count(batch, "batch"),
            kind=parse_kind(kind),
            precision=parse_precision(precision),
            inplace=inplace,
            layout=layout,
        )
        arguments = zip(
            LAYOUT_ARGUMENTS, (inembed, istride, idist, onembed, ostride, odist), strict=True
        )
        given = {name: value for name, value in arguments if value is not None}
        if isinstance(layout, dict) and layout.keys() == set(LAYOUT_ARGUMENTS):  # a record's JSON
            vars(self)["layout"], given = None, layout | given
        if axes is not None:
            self._take_axes(axes, [*given, *(["a layout"] if layout else [])])
        self._check_size()
        if given:
            vars(self)["layout"] = parse_layout(given, *self.buffer_shapes)
        self._check_layout()
        if self._is_layout_implied(by_axes=axes is not None):
            vars(self)["layout"] = None

    @classmethod
    def from_array(
        cls,
        array: Any,
        axes: AxesLike | None = None,
        *,
        kind: str | None = None,
        inplace: bool | None = None,
        out: Any = None,
    ) -> Self:
        """The plan that transforms `axes` of a NumPy, CuPy or PyTorch array where it lies.

        By default all axes are transformed, by R2C if the array is real and otherwise by C2C.
        The output goes to `out`, or in place if it can, or else to a dense array in the input's
        order. C2R gives an even length, unless `out` has an odd one.
        """
        chosen = None if kind is None else choose(kind, KINDS, "kind")
        plan, kind, precision, inplace = plan_of_array(array, axes, chosen, inplace, out)
        return cls(plan.shape, plan.batch, kind, precision, inplace, layout=plan.layout)

    def _take_axes(self, axes: AxesLike, also_given: list[str]) -> None:
        if self.batch != 1:
            raise InputError(BATCH_WITH_AXES)
        if also_given:
            raise InputError(f"Give either axes or {also_given[0]}: the axes set the whole layout.")
        chosen = parse_axes(axes, len(self.shape))
        source, target = dense_arrays(self.shape, chosen, self.kind, bool(self.inplace))
        vars(self).update(plan_over(source, target, chosen, self.kind)._asdict())

    def _is_layout_implied(self, by_axes: bool) -> bool:
        """Told of a real line's padding, cuFFT may plan otherwise than when it infers it."""
        if self.layout is None or (self.inplace and self.kind != "c2c" and not by_axes):
            return False
        sides = zip(self.buffer_shapes, self.dense_shapes, strict=True)
        # A distance that was typed is kept even in a batch of one, since the batch may yet change.
        return all(
            step == dense_step or (count == 1 and (by_axes or axis > 0))
            for side, dense in sides
            for axis, (count, step, dense_step) in enumerate(
                zip(side.counts, side.steps, dense.steps, strict=True)
            )
        )

    def __post_init__(self) -> None:
        """Validate. Reading a record calls this without `__init__`."""
        self._check_size()
        self._check_layout()

    def _check_layout(self) -> None:
        if self.layout is not None:
            check_layout(*self.buffer_shapes, self.inplace)

    def _check_size(self) -> None:
        choose(self.kind, KINDS, "kind")
        choose(self.precision, PRECISIONS, "precision")
        if not isinstance(self.inplace, bool):
            raise InputError(f"inplace must be True or False, not {self.inplace!r}.")
        if not isinstance(self.layout, Layout | None):
            raise InputError(
                f"{self.layout!r} is no layout. Give {', '.join(LAYOUT_ARGUMENTS)} by name."
            )
        if not 1 <= self.rank <= MAX_RANK:
            raise InputError(
                f"cuFFT transforms 1, 2 or 3 axes, and this shape has rank {self.rank}. "
                "Give an axis that is not transformed as the batch, or name the others with axes."
            )
        if min(self.shape) < 1:
            raise InputError(f"Every size must be at least 1, not {min(self.shape)}.")
        if self.batch < 1:
            raise InputError(f"The batch must be at least 1, not {self.batch}.")
        if self.points > MAX_POINTS:
            raise InputError(
                "This transform is too large: size × batch is over 2^40 points, terabytes more "
                "than any card holds. Check the size and the batch."
            )
        if self.precision == "half":
            for length in self.shape:
                if not is_power_of_two(length):
                    above = 1 << length.bit_length()
                    raise InputError(
                        f"Half precision needs every size to be a power of two, and {length} is "
                        f"not (cuFFT answers CUFFT_NOT_SUPPORTED). Use {above // 2} or {above}, "
                        "or single precision."
                    )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def points(self) -> int:
        return math.prod(self.shape) * self.batch

    @property
    def is_valid(self) -> bool:
        """Whether cuFFT would plan it, which it does even for a layout that cannot work."""
        try:
            self._check_size()
        except InputError:
            return False
        if (layout := self.layout) is None:
            return True
        embeddings = (layout.inembed, layout.onembed)
        is_readable = all(len(each) == self.rank and min(each) >= 0 for each in embeddings)
        return is_readable and layout.is_accepted

    @property
    def is_strided(self) -> bool:
        """Whether its layout says more than that the data is contiguous, in place or out of it."""
        if self.layout is None or not self.shape:
            return False
        placements = (unchecked(self, inplace=inplace) for inplace in (True, False))
        return all(with_layout(each, **vars(self.layout)).layout for each in placements)

    @property
    def states_padding(self) -> bool:
        """Whether the planner must be told the in-place layout.

        Left to its default, cuFFT 12.0 gets long half-precision real lines wrong, with no error.
        """
        is_real_half = self.kind != "c2c" and self.precision == "half"
        return self.inplace and is_real_half and self.layout is None

    @property
    def direction(self) -> int:
        return INVERSE if self.kind == "c2r" else FORWARD

    @property
    def dense_shapes(self) -> tuple[BufferShape, BufferShape]:
        """The input and the output with no layout. In place, real lines are padded."""
        shape, batch, precision = self.shape, self.batch, self.precision
        if self.kind == "c2c":
            both = BufferShape.dense(shape, batch, True, precision)
            return both, both
        bins = shape[-1] // 2 + 1
        real = BufferShape.dense(shape, batch, False, precision, 2 * bins if self.inplace else 0)
        spectrum = BufferShape.dense((*shape[:-1], bins), batch, True, precision)
        return (real, spectrum) if self.kind == "r2c" else (spectrum, real)

    @property
    def buffer_shapes(self) -> tuple[BufferShape, BufferShape]:
        """Where the input and the output lie."""
        source, target = self.dense_shapes
        if (layout := self.layout) is None:
            return source, target
        return (
            source.laid_out(layout.inembed, layout.istride, layout.idist),
            target.laid_out(layout.onembed, layout.ostride, layout.odist),
        )

    @property
    def buffer_bytes(self) -> tuple[int, ...]:
        """The bytes of each buffer, up to its last element: one in place, and otherwise two."""
        source, target = self.buffer_shapes
        sizes = source.nbytes, target.nbytes
        return (max(sizes),) if self.inplace else sizes

    @property
    def data_bytes(self) -> int:
        return sum(self.buffer_bytes)

    @property
    def type_in_words(self) -> str:
        """Such as "C2C, single, in place"."""
        placement = "in place" if self.inplace else "out of place"
        return f"{self.kind.upper()}, {self.precision}, {placement}"

    def __str__(self) -> str:
        batch = f", batch {self.batch:,}" if self.batch > 1 else ""
        strided = ", strided" if self.is_strided else ""
        return f"{format_shape(self.shape)} {self.type_in_words}{batch}{strided}"


_DEFAULT = Transform(1)


def unchecked(base: Transform = _DEFAULT, **changes: Any) -> Transform:
    """`base` with changes that are not validated: a program may ask cuFFT for anything."""
    changed = object.__new__(Transform)
    vars(changed).update(vars(base), **changes)
    vars(changed).pop(_READINGS, None)
    return changed


def checked(transform: Transform) -> Transform:
    """What `unchecked` made, validated. Raises InputError if it cannot work."""
    return replace(transform)


def contiguous(transform: Transform) -> Transform:
    return unchecked(transform, layout=None) if transform.layout else transform


def with_padding_stated(transform: Transform) -> Transform:
    """In place, with the layout spelt out that cuFFT otherwise infers at execution."""
    in_place = unchecked(transform, inplace=True)
    return unchecked(in_place, layout=Layout.of(*in_place.dense_shapes))


def as_planned(transform: Transform) -> Transform:
    """What fftscope tells the planner, to carry out `transform`."""
    return with_padding_stated(transform) if transform.states_padding else transform


def with_layout(transform: Transform, **given: Any) -> Transform:
    """With these fields of a `Layout`, in a form in which equal plans compare equal.

    No address depends on an embedding's first element, or on a distance in a batch of one.
    """
    if not given:  # as for most of a trace's plans
        return transform
    dense = Layout.of(*transform.dense_shapes)
    for name in given.keys() & ("inembed", "onembed"):
        given[name] = (getattr(dense, name)[0], *given[name][1 : transform.rank])
    if transform.batch == 1:
        given |= {"idist": dense.idist, "odist": dense.odist}
    layout = replace(dense, **given)
    return unchecked(transform, layout=None if layout == dense else layout)


TransformLike = Transform | ShapeLike


def as_transform(value: TransformLike, **keywords: Any) -> Transform:
    """A Transform, a bare shape or an array. Those `keywords` that are not None override."""
    given = {name: keyword for name, keyword in keywords.items() if keyword is not None}
    if isinstance(value, Transform):
        for sentence in vars(value).get(_READINGS, ()):
            note_reading(sentence)
        return replace(value, **given) if given else value
    if not is_data_array(value):
        return Transform(**{"shape": value, **given})
    if fixed := given.keys() - {"axes", "kind", "inplace"}:
        raise InputError(f"An array has its own {min(fixed)}. Leave that out, or give a shape.")
    return Transform.from_array(value, **given)
