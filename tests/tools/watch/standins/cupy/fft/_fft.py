import threading
from importlib import import_module
from types import SimpleNamespace

from cupy import cuda
from tests.tools.watch.machine import Machine

_IS_NEW = Machine.current.cupy_release >= (14, 3)
_every_cache = {}
accelerators = ["nvmath"]


class PlanCache:
    def __init__(self):
        self.plans, self.size = {}, 16

    def __iter__(self):
        """The one that was used last comes first."""
        return ((key, SimpleNamespace(plan=plan)) for key, plan in reversed(self.plans.items()))

    def get(self, key):
        if key in self.plans:
            self.plans[key] = self.plans.pop(key)
        return self.plans.get(key)

    def keep(self, key, plan):
        self.plans[key] = plan
        self._shrink(self.size)

    def clear(self):
        self._shrink(0)

    def _shrink(self, size):
        while len(self.plans) > size:
            plan = self.plans.pop(next(iter(self.plans)))
            if hasattr(plan, "free"):
                plan.free()


def get_plan_cache():
    return _every_cache.setdefault((threading.current_thread(), cuda.state.device), PlanCache())


def _exec_fft(array, plan=None):
    cufft = import_module("cupy.cuda.cufft")
    if plan is None:
        cache, key = get_plan_cache(), (array.size, cufft.CUFFT_C2C, 1, None)
        if not (plan := cache.get(key)):
            make = cufft.Plan1d._create if _IS_NEW else cufft.Plan1d
            cache.keep(key, plan := make(*key[:3], devices=None))
    elif not isinstance(plan, cufft.Plan1d):
        raise ValueError("expected a Plan1d")
    result = type(array)(array.size)
    plan.fft(array, result, -1)
    return result


_exec_fftn = _exec_fft

if _IS_NEW:

    def _maybe_nvmath(array, is_scaled):
        if "nvmath" not in accelerators:
            return None
        return import_module("cupy.fft._fft_nvmath")._try_use_nvmath(array, is_scaled)


def _route(array, plan, is_scaled):
    result = _maybe_nvmath(array, is_scaled) if _IS_NEW and plan is None else None
    return result or _exec_fft(array, plan=plan)


def fft(array, plan=None):
    return _route(array, plan, is_scaled=False)


def ifft(array, plan=None):
    return _route(array, plan, is_scaled=True)
