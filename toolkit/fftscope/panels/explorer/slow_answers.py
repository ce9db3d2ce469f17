"""What takes too long for a frame is worked out once the controls rest, on a thread of its own."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

from fftscope.core.errors import CancelledError
from fftscope.jobs.job import Job
from fftscope.panels import host
from fftscope.tools.fit.estimator import Estimator

_REST_SECONDS = 0.12  # which also lets the quick frame reach the page first
_MOST_KEPT = 200

Answer = TypeVar("Answer")


class SlowAnswers:
    """A frame calls `get` between `begin` and `end`. If any answer was missing, `ready` follows."""

    def __init__(self, ready: Callable[[], None]) -> None:
        self._ready = ready
        self._known: OrderedDict[Hashable, Any] = OrderedDict()
        self._wanted: dict[Hashable, Callable[[Job], Any]] = {}
        self._in_hand: set[Hashable] = set()
        self._cancel = threading.Event()
        self._thread: threading.Thread | None = None
        self._uses_thread = host.shows_updates_from_threads()

    def begin(self) -> None:
        self._wanted = {}

    def get(
        self, question: Callable[..., Answer], estimator: Estimator, *given: Any
    ) -> Answer | None:
        key = question, estimator.model, estimator.budget, given
        if key not in self._known and self._uses_thread:
            self._wanted[key] = lambda job: question(replace(estimator, job=job), *given)
            return None
        if key not in self._known:
            self._keep(key, question(estimator, *given))
        answer: Answer = self._known[key]
        return answer

    def end(self) -> None:
        is_running = self._thread and self._thread.is_alive() and not self._cancel.is_set()
        if is_running and self._wanted and self._wanted.keys() <= self._in_hand:
            return  # as for each frame of a sweep, which would otherwise never let it finish
        self._cancel.set()
        if self._wanted:
            self._in_hand = set(self._wanted)
            self._cancel = threading.Event()
            arguments = self._wanted, self._cancel
            self._thread = threading.Thread(target=self._work, args=arguments, daemon=True)
            self._thread.start()

    def wait(self) -> None:
        while (thread := self._thread) and thread.is_alive():
            thread.join()

    def _work(self, wanted: dict[Hashable, Callable[[Job], Any]], cancel: threading.Event) -> None:
        if cancel.wait(_REST_SECONDS):
            return
        try:
            for key, work in wanted.items():
                self._keep(key, work(Job(cancel=cancel)))
            self._ready()
        except CancelledError:
            pass
        except Exception:  # a thread's traceback would reach no cell
            logging.getLogger(__name__).exception("A plot's figures could not be worked out")

    def _keep(self, key: Hashable, answer: object) -> None:
        self._known[key] = answer
        if len(self._known) > _MOST_KEPT:
            self._known.popitem(last=False)
