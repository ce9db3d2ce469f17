"""Reads a CuPy plan: which transform it is for, and what it holds."""

import sys
import threading
from typing import Any

from fftscope.core.transform import (
    DATA_TYPE_CODES,
    TYPE_CODES,
    TYPES,
    Transform,
    unchecked,
    with_layout,
    xt_meaning,
)
from fftscope.tools.watch.breakdown import WatchedResource

NAME = "CuPy"
NVMATH = "nvmath"

_TYPES = {code: TYPES[name] for code, name in TYPE_CODES.items()}
# CuPy's letters for the cudaDataTypes. NumPy has no complex half type, and CuPy calls it E.
_DATA_TYPES = {
    letter: code
    for precision, letters in (("half", "eE"), ("single", "fF"), ("double", "dD"))
    for letter, code in zip(letters, DATA_TYPE_CODES[precision], strict=True)
}
_XT_PARAMETERS = "shape inembed istride idist idtype onembed ostride odist odtype batch"
_PARAMETERS = {
    "Plan1d": "nx fft_type batch",
    "PlanNd": "shape inembed istride idist onembed ostride odist fft_type batch",
    "XtPlanNd": _XT_PARAMETERS,
    NVMATH: f"rank {_XT_PARAMETERS}",
}


def transform_of(
    class_name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Transform | None:
    """From the arguments that make the plan."""
    given = dict(zip(_PARAMETERS[class_name].split(), arguments, strict=False)) | options
    try:
        shape = tuple(map(int, given["shape"])) if "shape" in given else (int(given["nx"]),)
        if "fft_type" in given:
            meaning = _TYPES.get(given["fft_type"])
        elif class_name == NVMATH:
            meaning = xt_meaning(given["idtype"], given["odtype"])
        else:
            meaning = xt_meaning(_data_type(given["idtype"]), _data_type(given["odtype"]))
        if meaning is None:
            return None
        kind, precision = meaning
        layout: dict[str, Any] = {}
        for embedding, *steps in (("inembed", "istride", "idist"), ("onembed", "ostride", "odist")):
            if given.get(embedding):
                layout[embedding] = tuple(map(int, given[embedding]))
                layout |= {name: int(given[name]) for name in steps}
        plain = unchecked(
            shape=shape, batch=int(given["batch"]), kind=kind, precision=precision, inplace=False
        )
        return with_layout(plain, **layout)
    except (IndexError, KeyError, TypeError, ValueError):  # CuPy has its own words for these
        return None


def nvmath_transform(plan: Any) -> Transform | None:
    """nvmath keeps the arguments that it gives cufftXtMakePlanMany."""
    return transform_of(NVMATH, getattr(plan, "plan_args_from_user_operand", None) or (), {})


def cached_transform(key: Any, plan: Any) -> Transform | None:
    """The key of one of CuPy's own plans begins with its arguments."""
    if key[0] == NVMATH:
        return nvmath_transform(plan)
    return transform_of("PlanNd" if isinstance(key[0], tuple) else "Plan1d", key, {})


def resource_of(
    plan: Any, device: int, transform: Transform | None, is_cached: bool
) -> WatchedResource:
    item = WatchedResource(device, NAME, "cache" if is_cached else "own", transform)
    areas = plan.work_area if isinstance(plan.work_area, list) else [plan.work_area]
    for area in areas:
        if area is not None and area.device_id == device:
            item.nbytes = area.mem.size
            item.is_pooled = type(area.mem).__name__ in ("PooledMemory", "MemoryAsync")
    if threading.current_thread() is not threading.main_thread():
        item.thread = threading.current_thread().name
    return item


def _data_type(dtype: Any) -> int:
    return _DATA_TYPES["E" if str(dtype) == "E" else sys.modules["numpy"].dtype(dtype).char]
