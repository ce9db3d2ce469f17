import warnings

from cupy import cuda
from tests.tools.watch.machine import Machine, table_bytes

CUFFT_C2C = 0x29
_IS_NEW = Machine.current.cupy_release >= (14, 3)


class CuFFTError(RuntimeError):
    pass


class Plan1d:
    __slots__ = ("_card", "_tables", "work_area")  # like CuPy's, it takes no weak reference

    def __init__(self, nx, fft_type, batch, *, devices=None):
        if _IS_NEW:
            warnings.warn("Plan1d is deprecated", DeprecationWarning, stacklevel=1)
        self._plan(nx, batch)

    if _IS_NEW:

        @staticmethod
        def _create(nx, fft_type, batch, *, devices=None):
            plan = object.__new__(_Compiled.Plan1d)
            plan._plan(nx, batch)
            return plan

    def _plan(self, nx, batch):
        self._card, self._tables = Machine.current.cards[cuda.state.device], 0
        if nx >= 2**31:
            raise OverflowError("value too large to convert to int")
        if not self._card.take(table_bytes(nx)):
            raise CuFFTError("CUFFT_ALLOC_FAILED")
        self._tables = table_bytes(nx)
        self.work_area = cuda.alloc(table_bytes(nx) * batch)

    def __del__(self):
        if getattr(self, "_tables", 0):
            self._card.held -= self._tables

    def fft(self, source, target, direction):
        pass


class _Compiled:
    """A watch rebinds a module's names, but cannot reach those that were compiled in."""

    Plan1d = Plan1d
