"""Opens and closes watches. The first puts the hooks in, and the last takes them out."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from types import ModuleType

from fftscope.devices.listeners import listening, owner_listeners
from fftscope.devices.passive_reader import PassiveGpuReader
from fftscope.model.model import Model
from fftscope.tools.watch.hooks.cupy_hooks import CupyHooks
from fftscope.tools.watch.hooks.own_plans import OwnPlanListener
from fftscope.tools.watch.hooks.torch_hooks import TorchHooks
from fftscope.tools.watch.observer import FrameworkHooks, Observer, WatchSession
from fftscope.tools.watch.patching import when_imported

Hook = Callable[[ModuleType], AbstractContextManager[None]]


class Sessions:
    def __init__(self, cards: PassiveGpuReader) -> None:
        self.observer = observer = Observer(cards)
        self._cupy, torch = CupyHooks(observer), TorchHooks(observer)
        self._own = OwnPlanListener(observer)
        self._hooks: dict[str, tuple[Hook, FrameworkHooks | None]] = {
            "cupy": (self._cupy.on_functions, self._cupy),
            "cupy.cuda.cufft": (self._cupy.on_plans, None),
            "cupy.fft._fft_nvmath": (self._cupy.on_nvmath, None),
            "cupyx.scipy.fft": (self._cupy.on_public, None),
            "cupyx.scipy.fftpack": (self._cupy.on_public, None),
            "torch": (torch.on_operators, torch),
        }
        self._open: dict[WatchSession, ExitStack] = {}  # each with the hooks of its own thread
        self._undo = ExitStack()
        self._attached: set[str] = set()
        self._troubles: set[str] = set()

    @contextmanager
    def opened(self, model: Model, cold: bool = False) -> Iterator[WatchSession]:
        """With `cold`, the pools and plan caches are emptied first."""
        observer = self.observer
        session = WatchSession(model, observer.cards.used_by_card())
        try:
            with observer.lock:
                is_first = not self._open
                self._open[session] = ExitStack()
                if is_first:
                    self._undo.enter_context(listening(owner_listeners, self._own))
                    for name in self._hooks:
                        self._undo.enter_context(when_imported(name, partial(self._attach, name)))
                elif self._cupy in observer.frameworks:
                    self._follow_thread(session)
                for device in observer.cards.in_use() if cold else ():
                    for framework in observer.frameworks:
                        framework.release_idle(device)
                observer.begin(session)
            session.troubles |= self._troubles
            yield session
        finally:
            self._close(session)

    def _attach(self, name: str, module: ModuleType) -> None:
        hook, framework = self._hooks[name]
        with self.observer.lock:
            # Its import may outlast the watch, and another import hook may report it twice.
            if not self._open or name in self._attached:
                return
            self._attached.add(name)
            try:
                self._undo.enter_context(hook(module))
                for session in self._open if name == "cupy" else ():
                    self._follow_thread(session)
            except Exception as error:
                self._troubles.add(
                    f"This version of {name} cannot be watched ({type(error).__name__}: {error})."
                )
                for session in self._open:
                    session.troubles |= self._troubles
            if framework:
                self.observer.frameworks.append(framework)

    def _follow_thread(self, session: WatchSession) -> None:
        if session.thread == threading.get_ident():
            self._open[session].enter_context(self._cupy.on_this_thread())

    def _close(self, session: WatchSession) -> None:
        observer = self.observer
        with observer.lock:
            observer.sessions = [each for each in observer.sessions if each is not session]
            with self._open.pop(session, ExitStack()):
                if not self._open:
                    observer.frameworks.clear()
                    self._attached.clear()
                    self._troubles.clear()
                    self._undo.close()


@cache
def sessions() -> Sessions:
    return Sessions(PassiveGpuReader())
