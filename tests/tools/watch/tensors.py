"""Calls on tensors of any shape and strides, for the stand-in PyTorch."""

import math
from types import SimpleNamespace

from fftscope.model.frameworks.tensor import Tensor


def transform(torch, kind, shape, axes, strides=None):
    """`shape` is the signal's."""
    stored = list(shape)
    if kind == "c2r":
        stored[axes[-1]] = shape[axes[-1]] // 2 + 1
    tensor = SimpleNamespace(
        shape=tuple(stored),
        is_cuda=True,
        stride=lambda: strides or Tensor.dense(stored).steps,
        numel=lambda: math.prod(stored),
        element_size=lambda: 4 if kind == "r2c" else 8,
        get_device=lambda: 0,
    )
    operator = getattr(torch.ops.aten, f"_fft_{kind}").default
    return operator(tensor, axes, 0, shape[axes[-1]] if kind == "c2r" else True)
