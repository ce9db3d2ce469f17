"""`fftscope.sweep`: it goes on past a failure or a crash, and keeps what it has if stopped."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from fftscope.core.array_layout import AxesLike
from fftscope.core.display import renderer
from fftscope.core.errors import CancelledError, FftscopeError, WorkerLostError
from fftscope.core.provenance import MEASURED, DeviceInfo, Provenance
from fftscope.core.reading_notes import says_how_it_read
from fftscope.core.records import (
    StrPath,
    check_writable,
    keeping,
    require_distinct,
    write_atomically,
)
from fftscope.core.transform import ShapeLike, Transform, TransformLike
from fftscope.devices.budget import Budget
from fftscope.jobs.choice import DeviceChoice, choose_device, describe_device
from fftscope.jobs.job import DEFAULT_TIMEOUT_SECONDS, Job
from fftscope.model.choose import choose_model
from fftscope.model.profile import ProfileLike
from fftscope.model.target import VersionLike
from fftscope.tools.sweep.measure import REPEATS, Figures, measure_rows, modelled_row
from fftscope.tools.sweep.question import pose_sweep
from fftscope.tools.sweep.result import SweepResult, SweepRow


@says_how_it_read
def sweep(
    *shapes: TransformLike | Iterable[TransformLike],
    vary: int | str | None = None,
    from_: int | str | None = None,
    to: int | str | None = None,
    points: int | str | None = None,
    csv: StrPath | None = None,
    plot: StrPath | None = None,
    overwrite: bool = False,
    budget: int | str | None = None,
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
    backend: str = "auto",
    device: int | str = 0,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
    enforce: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> SweepResult:
    """Plan and time each of `shapes`, or one shape as its "size", "batch" or one axis varies.

    Give the shapes as one list, or one by one. Without a GPU the rows are modelled. Setting
    `cancel`, or an interrupt, gives the rows so far, with `complete` false. `csv` and `plot` name
    files to write. `batch` to `odist` are `Transform`'s, and override those of each shape.
    """
    transforms = pose_sweep(
        shapes,
        vary,
        from_,
        to,
        points,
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
    check = partial(check_writable, overwrite=overwrite, inputs=[profile])
    table = None if csv is None else check(csv)
    picture = None if plot is None else check(plot, suffix=".png")
    require_distinct(table, picture)
    job = Job(progress, cancel, timeout)
    model = choose_model(profile, cuda, cufft, card)
    result = run_sweep(choose_device(job, backend, device, model, budget, enforce), job, transforms)
    with keeping(result):
        if table:
            write_atomically(table, result.to_csv(), overwrite=overwrite)
        if picture and result.rows:
            write_atomically(picture, renderer().sweep_png(result), overwrite=overwrite)
    return result


def run_sweep(
    choice: DeviceChoice,
    job: Job,
    transforms: Sequence[Transform],
    grown: Callable[[SweepResult], None] = lambda _: None,
    raises_if_stopped: bool = False,
) -> SweepResult:
    """`grown` gets the result so far, after each row."""
    if choice.has_gpu:
        device = choice.run(job.starting(), describe_device)
    else:
        device = choice.model.emulated_device(choice.budget)
    sweeping = _Sweep(choice, job, transforms, device, grown)
    try:
        if choice.has_gpu:
            sweeping.measure()
        else:
            sweeping.model()
    except (CancelledError, KeyboardInterrupt):
        if raises_if_stopped:
            raise
    except FftscopeError as error:  # as when a crash leaves CUDA unable to start again
        if not sweeping.result.rows:
            raise
        sweeping.note(f"It could not go on. {error}")
    return sweeping.result


class _Sweep:
    def __init__(
        self,
        choice: DeviceChoice,
        job: Job,
        transforms: Sequence[Transform],
        device: DeviceInfo,
        grown: Callable[[SweepResult], None],
    ) -> None:
        self._choice, self._job, self._transforms, self._grown = choice, job, transforms, grown
        model = choice.model
        self.result = SweepResult(
            rows=(),
            asked=len(transforms),
            complete=False,
            source=device.source,
            budget_bytes=device.free_bytes or device.total_bytes,
            repeats=REPEATS if choice.has_gpu else 0,
            time_inferred=model.is_time_inferred,
            provenance=Provenance(device),
            notes=choice.notes,
        )
        if not choice.has_gpu:
            self.note(*model.time_notes(transforms))

    def note(self, *notes: str) -> None:
        self.result = replace(self.result, notes=tuple(dict.fromkeys((*self.result.notes, *notes))))

    def model(self) -> None:
        for transform in self._transforms:
            self._announce()
            self._add(modelled_row(transform, self._choice.model, self.result.budget_bytes))

    def measure(self) -> None:
        """Each round goes as far as its worker lasts."""
        while remaining := self._transforms[len(self.result.rows) :]:
            self._measure_in_one_worker(remaining)

    def _measure_in_one_worker(self, transforms: Sequence[Transform]) -> None:
        def heard(_: str) -> None:
            if isinstance(part.so_far, Budget):
                self.result = replace(self.result, budget_bytes=part.so_far.nbytes)
                self.note(*part.so_far.notes)
            else:
                self._add_measured(part.so_far)
            self._announce()

        self._choice.run(self._job.starting(), describe_device)  # so a slow start is no timeout
        part = Job(heard, self._job.cancel, self._job.timeout)
        try:
            self._choice.run(part, measure_rows, transforms)
        except WorkerLostError as error:
            if part.so_far is None:
                raise
            if not self.result.complete:
                self._add_measured({"problem": str(error)})

    def _add_measured(self, figures: Figures) -> None:
        transform = self._transforms[len(self.result.rows)]
        self._add(replace(SweepRow.blank(transform, MEASURED, self._choice.model), **figures))

    def _add(self, row: SweepRow) -> None:
        rows = (*self.result.rows, row)
        self.result = replace(self.result, rows=rows, complete=len(rows) == self.result.asked)
        self._grown(self.result)

    def _announce(self) -> None:
        done, asked = len(self.result.rows), self.result.asked
        if done < asked:
            self._job.report(f"{done + 1:,} of {asked:,}: {self._transforms[done]}")
