from types import SimpleNamespace

from cupy.fft._fft import fft, get_plan_cache, ifft

__all__ = ["config", "fft", "ifft"]

config = SimpleNamespace(get_plan_cache=get_plan_cache)
