"""CuPy 14.3's route: a cached plan keeps its tables, and borrows a work area for each call."""

import warnings

from cupy import cuda
from cupy.fft._fft import get_plan_cache
from tests.tools.watch.machine import Machine, table_bytes

_COMPLEX64 = 4


class cuFFTError(Exception):
    pass


class FFT:
    """nvmath's own class, which the user may call too."""

    def __init__(self, array):
        self._card, self._tables = Machine.current.cards[cuda.state.device], 0
        side = (array.size,), 1, 1, _COMPLEX64
        self.plan_args_from_user_operand = (1, (array.size,), *side, *side, 1, _COMPLEX64)
        self._size = array.size

    def plan(self):
        if not self._card.take(table_bytes(self._size)):
            raise cuFFTError("CUFFT_ALLOC_FAILED")
        self._tables = table_bytes(self._size)

    def execute(self, array):
        _work_area = cuda.alloc(self._tables)
        return type(array)(array.size)

    def free(self):
        self._card.held -= self._tables
        vars(self).update(dict.fromkeys(vars(self)))


class CachedFFT(FFT):
    work_area = None


def _warn_fallback(message):
    warnings.warn(message, RuntimeWarning, stacklevel=6)  # the caller of the public function


def _try_use_nvmath(array, is_scaled):
    cache, key = get_plan_cache(), ("nvmath", array.size, is_scaled)
    if plan := cache.get(key):
        return plan.execute(array)
    plan = CachedFFT(array)
    try:
        plan.plan()
    except cuFFTError:
        plan.free()
        _warn_fallback("nvmath refused")
        return None
    try:
        result = plan.execute(array)
    except MemoryError:
        plan.free()
        raise
    cache.keep(key, plan)
    return result
