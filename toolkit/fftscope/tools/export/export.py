"""`fftscope.export`: a transform as a small program that needs nothing of fftscope."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from fftscope.core.amounts import format_bytes, parse_amount
from fftscope.core.array_layout import AxesLike
from fftscope.core.layout import REAL_BYTES
from fftscope.core.reading_notes import reading_notes
from fftscope.core.transform import ShapeLike, TransformLike, as_planned, as_transform, choose

LANGUAGES = {"c": "reproducer.c.jinja", "cupy": "reproducer.py.jinja"}


def export(
    transform: TransformLike,
    budget: int | str | None = None,
    *,
    batch: int | str | None = None,
    kind: str | None = None,
    precision: str | None = None,
    inplace: bool | None = None,
    axes: AxesLike | None = None,
    inembed: ShapeLike | None = None,
    istride: int | str | None = None,
    idist: int | str | None = None,
    onembed: ShapeLike | None = None,
    ostride: int | str | None = None,
    odist: int | str | None = None,
    to: str = "c",
) -> str:
    """The source of a C or CuPy program that runs `transform` and prints memory at each step.

    With `budget`, the program first takes the rest of the card, so that a shortage recurs.
    `batch` to `odist` are `Transform`'s, and override those of `transform`.
    """
    with reading_notes() as notes:
        checked = as_transform(
            transform,
            batch=batch,
            kind=kind,
            precision=precision,
            inplace=inplace,
            axes=axes,
            inembed=inembed,
            istride=istride,
            idist=idist,
            onembed=onembed,
            ostride=ostride,
            odist=odist,
        )
        nbytes = None if budget is None else parse_amount(budget)
    # Only validated numbers and names reach the templates, so there is nothing to escape.
    templates = Environment(
        loader=PackageLoader("fftscope.tools.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    source, target = checked.buffer_shapes
    return templates.get_template(LANGUAGES[choose(to, tuple(LANGUAGES), "language")]).render(
        transform=checked,
        has_layout=as_planned(checked).layout is not None,
        buffer_bytes=checked.buffer_bytes,
        last_row_byte=(source.batch - 1) * source.distance * source.element_bytes,
        last_byte=target.nbytes - target.element_bytes,
        title=str(checked).replace("×", "x"),
        notes=notes,
        source=source,
        target=target,
        bits=8 * REAL_BYTES[checked.precision],
        budget=nbytes,
        budget_text=nbytes and format_bytes(nbytes),
    )
