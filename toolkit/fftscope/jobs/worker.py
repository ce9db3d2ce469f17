"""The caller's side: a worker that is kept warm, replaced when it dies, and gone when idle."""

import atexit
import os
import pickle
import queue
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from fftscope.core.errors import WorkerLostError
from fftscope.jobs import channel
from fftscope.jobs.job import Job
from fftscope.jobs.process import WorkerProcess, cuda_environment

IDLE_SECONDS = 120.0
_POLL_SECONDS = 0.02

Value = TypeVar("Value")


class Worker:
    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._process: WorkerProcess | None = None
        self._idle_timer: threading.Timer | None = None
        _workers.add(self)

    @property
    def pid(self) -> int | None:
        process = self._process
        return process.pid if process and process.alive else None

    def call(self, job: Job, work: Callable[..., Value], *arguments: object) -> Value:
        """Run `work(job, *arguments)` in the worker. `work` must be importable by its name."""
        job.raise_if_cancelled()
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            job.raise_if_cancelled()
        retire = True  # unless it answers: an interrupted job may hold anything
        try:
            process = self._ready_process()
            process.send((work, arguments))
            kind, value, retire = _await_answer(process, job)
        finally:
            try:
                if retire:
                    self.stop()
                else:
                    self._stop_when_idle()
            finally:
                self._lock.release()
        if kind == channel.RAISED:
            raise value
        if kind == channel.BROKE:
            raise WorkerLostError(f"The worker process failed: {value}")
        return value  # type: ignore[no-any-return]

    def stop(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        process, self._process = self._process, None
        if process:
            process.kill()

    def _ready_process(self) -> WorkerProcess:
        if self._idle_timer:
            self._idle_timer.cancel()
        process = self._process
        if not (process and process.alive and process.environment == cuda_environment()):
            self.stop()
            process = self._process = WorkerProcess()
        return process

    def _stop_when_idle(self) -> None:
        def expire() -> None:
            with self._lock:
                if self._idle_timer is timer:
                    self.stop()

        timer = self._idle_timer = threading.Timer(self._idle_seconds, expire)
        timer.daemon = True
        timer.start()

    def _forget(self) -> None:
        if self._process:
            self._process.disown()
        self._lock, self._process, self._idle_timer = threading.Lock(), None, None


def _await_answer(process: WorkerProcess, job: Job) -> tuple[str, Any, bool]:
    deadline = time.monotonic() + job.timeout
    while True:
        job.raise_if_cancelled()
        try:
            reply = process.replies.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            if time.monotonic() > deadline:
                raise WorkerLostError(
                    f"The worker process gave no sign for {job.timeout:g} s, and was stopped. "
                    "If it was merely slow, raise the timeout."
                ) from None
            continue
        if reply is None:
            raise WorkerLostError(f"The worker process died: {process.describe_death()}.")
        kind, value, retire = pickle.loads(reply)
        if kind != channel.MESSAGE:
            return kind, value, retire
        job.report(*value)
        deadline = time.monotonic() + job.timeout


_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


def worker_pids() -> set[int]:
    return {pid for worker in list(_workers) if (pid := worker.pid)}


@atexit.register
def stop_workers() -> None:
    for worker in list(_workers):
        worker.stop()


def _forget_workers() -> None:
    """A forked child must neither talk to its parent's workers nor keep them alive."""
    for worker in list(_workers):
        worker._forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
