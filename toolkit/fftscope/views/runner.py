"""Run, Cancel and progress, with the work on a thread so that the controls stay live."""

import threading
from collections.abc import Callable

import ipywidgets as widgets

from fftscope.core.errors import CancelledError, FftscopeError
from fftscope.views.html import message
from fftscope.views.widgets import row, styled


class Runner:
    def __init__(self, label: str, clicked: Callable[[], None]) -> None:
        self.button = styled(widgets.Button(description=label, icon="play"), "fs-primary")
        self.cancel_button = widgets.Button(description="Cancel", icon="stop", disabled=True)
        self._bar = widgets.FloatProgress(
            max=1.0, layout={"visibility": "hidden"}, style={"bar_color": "#0072b2"}
        )
        self._activity = styled(widgets.Label(), "fs-activity")
        self._problem = styled(widgets.HTML(), "fs-problem")
        self.box = widgets.VBox(
            [row(self.button, self.cancel_button, self._bar, self._activity), self._problem]
        )
        self.cancel = threading.Event()
        self._busy = threading.Lock()
        self._allowed = True
        self._pending: Callable[[], None] | None = None
        self.button.on_click(lambda _: clicked())
        self.cancel_button.on_click(lambda _: self.cancel.set())

    def allow(self, allowed: bool) -> None:
        self._allowed = allowed
        self.button.disabled = not allowed or self._busy.locked()

    def start(self, work: Callable[[], None], *, queue: bool = False) -> None:
        """Begin `work`. If busy, drop it, or with `queue` keep the latest for afterwards."""
        if not self._busy.acquire(blocking=False):
            if queue:
                self._pending = work
            return
        self.cancel.clear()
        self._problem.value = ""
        self._show_busy(True)
        threading.Thread(target=self._work, args=(work,), daemon=True).start()

    def wait(self) -> None:
        with self._busy:
            pass

    def report(self, activity: str, share: float) -> None:
        self._activity.value, self._bar.value = activity, share

    def _work(self, work: Callable[[], None] | None) -> None:
        try:
            while work:
                work()
                work, self._pending = self._pending, None
        except CancelledError as error:
            self._problem.value = message(str(error))
        except FftscopeError as error:
            self._problem.value = message(str(error), "bad")
        except Exception as error:  # a thread's traceback would reach no cell
            self._problem.value = message(f"fftscope itself failed: {error!r}", "bad")
            raise
        finally:
            self._pending = None
            self._show_busy(False)
            self._busy.release()

    def _show_busy(self, busy: bool) -> None:
        self.report("starting" if busy else "", 0.0)
        self._bar.layout.visibility = None if busy else "hidden"
        self.cancel_button.disabled = not busy
        self.button.disabled = busy or not self._allowed
