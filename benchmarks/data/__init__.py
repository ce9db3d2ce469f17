"""Plans measured on Hopper cards, by version of cuFFT. benchmarks/README.md describes the files."""

import csv
import lzma
import zlib
from functools import cache
from pathlib import Path

from fftscope.core.layout import LAYOUT_ARGUMENTS, Layout
from fftscope.core.status import cufft_status
from fftscope.core.transform import TYPES, Transform
from fftscope.model.calibration import ManyPlansMeasurement, Measurement

_DIRECTORY = Path(__file__).parent

Row = dict[str, object]


def described(transform: Transform, has_layouts: bool) -> Row:
    row: Row = {name: getattr(transform, name) for name in ("shape", "batch", "kind", "precision")}
    if has_layouts:
        row |= vars(transform.layout) if transform.layout else dict.fromkeys(LAYOUT_ARGUMENTS, "")
    return {k: "x".join(map(str, v)) if isinstance(v, tuple) else v for k, v in row.items()}


def write_rows(path: Path, rows: list[Row]) -> None:
    if rows:
        with lzma.open(path, "wt") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


@cache
def _rows(pattern: str) -> list[dict[str, str]]:
    rows: list[dict[str, str]] = []
    for path in sorted(_DIRECTORY.glob(pattern)):
        with lzma.open(path, "rt") as file:
            rows += csv.DictReader(file)
    return rows


def _shape(row: dict[str, str], column: str = "shape") -> tuple[int, ...]:
    return tuple(map(int, row[column].split("x")))


def _layout(row: dict[str, str]) -> Layout | None:
    if not row.get("inembed"):
        return None
    return Layout(
        inembed=_shape(row, "inembed"),
        istride=int(row["istride"]),
        idist=int(row["idist"]),
        onembed=_shape(row, "onembed"),
        ostride=int(row["ostride"]),
        odist=int(row["odist"]),
    )


def _measurement(row: dict[str, str]) -> Measurement:
    kind, precision = TYPES.get(row["kind"]) or (row["kind"], row["precision"])
    return Measurement(
        shape=_shape(row),
        batch=int(row["batch"]),
        kind=kind,
        precision=precision,
        status=cufft_status(int(row["status"])),
        work_bytes=int(row["work_bytes"]),
        plan_bytes=int(row.get("plan_bytes", 0)),
        layout=_layout(row),
    )


def _is_set_aside(row: dict[str, str]) -> bool:
    plan = ",".join(row[column] for column in ("shape", "batch", "kind", "precision"))
    return row["drawn"] == "1" and zlib.crc32(plan.encode()) % 5 == 0


def survey(set_aside: bool | None = None, cufft: str = "12.0") -> list[Measurement]:
    """The surveyed plans: all, only a hash-chosen fifth of the random ones, or only the rest."""
    rows = _rows(f"survey-*-{cufft}.csv.xz")
    return [_measurement(row) for row in rows if set_aside in (None, _is_set_aside(row))]


def held_out(cufft: str = "12.0") -> list[Measurement]:
    """Plans from a separate run, to which nothing is fitted."""
    return [_measurement(row) for row in _rows(f"held-out-*-{cufft}.csv.xz")]


def layouts(cufft: str) -> list[Measurement]:
    """Plans with a layout. Every version's lists of kernels for layouts are fitted to them all."""
    return [_measurement(row) for row in _rows(f"layouts-*-{cufft}.csv.xz")]


def unseen_layouts(cufft: str = "12.0", wide: bool = False) -> list[Measurement]:
    """Plans with the usual layouts, or a `wide` range of them, to which nothing is fitted."""
    name = "unseen-wide-layouts" if wide else "unseen-layouts"
    return [_measurement(row) for row in _rows(f"{name}-*-{cufft}.csv.xz")]


def timings(*sets: str) -> list[tuple[Transform, float]]:
    """Each transform of those of `timing_sets.py`, with the seconds of one warm execution."""
    return [
        (
            Transform(
                _shape(row),
                int(row["batch"]),
                row["kind"],
                row["precision"],
                row["inplace"] == "1",
                layout=_layout(row),
            ),
            float(row["seconds"]),
        )
        for name in sets
        for row in _rows(f"times-{name}-h100-*.csv.xz")
    ]


def crowds(cufft: str = "12.0") -> list[ManyPlansMeasurement]:
    """Small plans, each held many times over."""
    return [
        ManyPlansMeasurement(
            shape=_shape(row),
            batch=int(row["batch"]),
            kind=row["kind"],
            precision=row["precision"],
            plans=int(row["plans"]),
            held_bytes=int(row["held_bytes"]),
        )
        for row in _rows(f"crowds-*-{cufft}.csv.xz")
    ]
