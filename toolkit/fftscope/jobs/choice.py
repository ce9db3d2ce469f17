"""Chooses the device and the model that answer a command, and runs work on that device."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from fftscope.core.amounts import parse_amount, parse_count
from fftscope.core.errors import InputError, UnavailableError, WorkerLostError
from fftscope.core.provenance import DeviceInfo, require_device
from fftscope.core.reading_notes import note_reading
from fftscope.core.releases import Version, name_cufft
from fftscope.core.status import succeeded
from fftscope.core.transform import choose
from fftscope.devices.budget import parse_enforcement
from fftscope.devices.cuda_stack import has_driver, require_packages
from fftscope.devices.protocol import Device
from fftscope.devices.recorder import is_recording
from fftscope.jobs.job import Job
from fftscope.jobs.worker import Worker
from fftscope.model.model import Model

BACKENDS = ("auto", "cufft", "emulated")

Value = TypeVar("Value")

_workers: defaultdict[tuple[str, int], Worker] = defaultdict(Worker)


@dataclass(frozen=True)
class DeviceChoice:
    """Where work runs, and under what budget. An emulated device has just the budget free."""

    backend: str
    model: Model
    index: int = 0
    budget: int | None = None
    enforce: str | None = None
    fallback_reason: str | None = None  # why `auto` did not take a GPU

    @classmethod
    def parse(
        cls,
        device: int | str,
        model: Model,
        budget: int | str | None,
        enforce: str | None,
    ) -> Self:
        """A GPU, which may yet prove unusable."""
        index, nbytes = (
            parse_count(device, "device"),
            None if budget is None else parse_amount(budget),
        )
        if nbytes and (excess := model.why_too_much(nbytes)):
            note_reading(excess)
        return cls("cufft", model, index, nbytes, parse_enforcement(enforce))

    @property
    def has_gpu(self) -> bool:
        return self.backend == "cufft"

    @property
    def worker(self) -> Worker:
        return _workers[self.backend, self.index]

    @property
    def notes(self) -> tuple[str, ...]:
        # With no driver there is nothing to mend, and every answer already says "modelled".
        if self.fallback_reason and has_driver():
            return (f"No GPU was used. {self.fallback_reason}",)
        if self.has_gpu:
            return self.model.target.overrides
        return self.model.notes(self.model.emulated_device(self.budget))

    def open(self) -> Device:
        """The device, in this process. Only its own backend is imported, since both are slow to."""
        if self.has_gpu:
            from fftscope.devices.cufft import open_card

            return open_card(self.index)
        from fftscope.devices.emulated import EmulatedDevice

        return EmulatedDevice(self.model, self.budget)

    def run(
        self, job: Job, work: Callable[..., Value], *arguments: object, in_process: bool = False
    ) -> Value:
        """Run `work(self, job, *arguments)`, in the device's worker unless `in_process`."""
        if in_process:
            return work(self._as_loaded(), job, *arguments)
        value: Value = self.worker.call(job, _in_worker, self, work, *arguments)
        return value

    def _as_loaded(self) -> Self:
        """With the model of the cuFFT that this process has."""
        return replace(self, model=self.model.on(self.open().info)) if self.has_gpu else self


def _in_worker(job: Job, choice: DeviceChoice, work: Callable[..., Value], *given: object) -> Value:
    # CUDA remembers a failed start, and a poisoned context, until the process ends.
    job.retires_worker = True
    device = choice.open()
    try:
        return work(choice._as_loaded(), job, *given)
    finally:
        job.retires_worker = not succeeded(device.synchronize()) or _is_in_the_way(device, job)


def _is_in_the_way(device: Device, job: Job) -> bool:
    """On a card that admits one process, a warm worker would lock its own caller out."""
    return not (job.is_followed or is_recording()) and device.memory().platform.is_exclusive


def describe_device(choice: DeviceChoice, job: Job) -> DeviceInfo:
    device = choice.open()
    return replace(device.info, free_bytes=device.memory().free_bytes)


def choose_device(
    job: Job,
    backend: str,
    device: int | str,
    model: Model,
    budget: int | str | None = None,
    enforce: str | None = None,
) -> DeviceChoice:
    """Resolve the options that every command shares."""
    choice = DeviceChoice.parse(device, model, budget, enforce)
    backend = resolve_backend(backend, model)
    card, reason = try_gpu(backend, lambda: choice.run(job.starting(), describe_device))
    if card is None:
        require_device(choice.index, 1, reason or "The emulated backend has no others.")
        return replace(choice, backend="emulated", fallback_reason=reason)
    _require_as_named(model, card)
    return replace(choice, model=model.on(card))


def _require_as_named(model: Model, card: DeviceInfo) -> None:
    """A real GPU cannot answer for another card or version."""
    named, loaded = model.target, Version.parse(card.cufft_version)
    if model.surveyed and card.name != model.surveyed.name:
        problem = f"The profile is for {model.surveyed.name}, and this card is {card.name}."
    elif named.card and not named.card.is_called(card.name):
        problem = f"This card is {card.name}, not the {named.card.name}."
    elif named.cufft and loaded and named.cufft.series != loaded.series:
        problem = f"{name_cufft(loaded)} is loaded, not {name_cufft(named.cufft)}."
    else:
        return
    raise InputError(f"{problem} Drop --backend cufft.")


def resolve_backend(backend: str, model: Model) -> str:
    """A profile, a card or a version speaks for itself, and not for this machine."""
    backend = choose(backend, BACKENDS, "backend")
    return "emulated" if backend == "auto" and model.is_chosen else backend


def try_gpu(backend: str, attempt: Callable[[], Value]) -> tuple[Value | None, str | None]:
    """The attempt's value, or why `auto` falls back. `cufft` never does."""
    if backend == "emulated":
        return None, None
    try:
        require_packages()
        try:
            return attempt(), None
        except WorkerLostError as error:
            raise UnavailableError(f"CUDA did not start. {error}") from error
    except UnavailableError as error:
        if backend == "cufft":
            raise
        return None, str(error)
