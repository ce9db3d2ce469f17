"""As much of PyTorch's shape as a watch touches."""

from contextlib import nullcontext
from types import SimpleNamespace

from tests.tools.watch.machine import Block, Machine, Pool, table_bytes


class OutOfMemoryError(RuntimeError):
    pass


_cards = Machine.current.cards
_pools = [Pool(card, OutOfMemoryError) for card in _cards]
_caches = [{} for _ in _cards]
kernels = {}
settings = SimpleNamespace(max_size=4096)


class Tensor:
    def __init__(self, size, device=0):
        self.shape, self.is_cuda, self._device = (size,), device is not None, device
        self._block = self.is_cuda and Block(_pools[device], 8 * size)

    def stride(self):
        return (1,)

    def numel(self):
        return self.shape[0]

    def element_size(self):
        return 8

    def get_device(self):
        return self._device


def _shrink(device, size):
    while len(cache := _caches[device]) > size:
        _cards[device].held -= cache.pop(next(iter(cache)))


class _Operator:
    def __call__(self, *arguments):
        return kernels.get(self, self.redispatch)(1, *arguments)

    def redispatch(self, keys, tensor, axes, scaling, forward):
        length, device = tensor.numel(), tensor.get_device()
        result = Tensor(length, device)
        if tensor.is_cuda:
            if length not in (cache := _caches[device]):
                _shrink(device, max(0, settings.max_size - 1))
                if not _cards[device].take(table_bytes(length)):
                    raise RuntimeError("cuFFT error: CUFFT_INTERNAL_ERROR")
            cache[length] = cache.pop(length, table_bytes(length))
            _shrink(device, settings.max_size)
            Block(_pools[device], table_bytes(length))  # the work area, for this call only
        return result


class _Library:
    def __init__(self, namespace, kind):
        pass

    def impl(self, operator, kernel, key, with_keyset):
        assert operator not in kernels, "PyTorch warns of a second kernel"
        kernels[operator] = kernel

    def _destroy(self):
        kernels.clear()


def _cufft_get_plan_cache_size(device):
    return len(_caches[device])


def _cufft_get_plan_cache_max_size(device):
    return settings.max_size


def _cufft_clear_plan_cache(device):
    _shrink(device, 0)


def _stats(device):
    pool = _pools[device]
    return {
        "allocated_bytes": {"all": {"current": pool.used}},
        "reserved_bytes": {"all": {"current": pool.reserved}},
    }


_packets = {
    f"_fft_{kind}": SimpleNamespace(default=_Operator(), out=_Operator())
    for kind in ("c2c", "r2c", "c2r")
}
ops = SimpleNamespace(aten=SimpleNamespace(**_packets))
library = SimpleNamespace(Library=_Library)
float32, complex64 = "float32", "complex64"


def empty(*shape, dtype, device):
    return Tensor(shape[-1], device=None if device == "cpu" else device)


def stft(tensor, **_):
    return ops.aten._fft_c2c.default(tensor, [0], 0, True)


istft = stft
fft = SimpleNamespace(fft=stft, ifft=stft)
_C = SimpleNamespace(
    DisableTorchFunction=nullcontext,
    _DisableTorchDispatch=nullcontext,
    DispatchKey=SimpleNamespace(BackendSelect=1),
    _dispatch_keyset_full_after=lambda key: 0,
    _cuda_emptyCache=lambda: [pool.empty() for pool in _pools],
)
cuda = SimpleNamespace(
    is_initialized=lambda: any(card.has_context for card in _cards),
    memory_stats_as_nested_dict=_stats,
    empty_cache=lambda: _C._cuda_emptyCache(),
)
backends = SimpleNamespace(
    cuda=SimpleNamespace(
        cufft_plan_cache=[
            SimpleNamespace(clear=lambda device=device: _shrink(device, 0))
            for device in range(len(_cards))
        ]
    )
)
