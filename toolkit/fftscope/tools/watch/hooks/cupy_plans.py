"""Reads a CuPy plan: which transform it is for, and what it holds."""

import sys
import threading
from typing import Any

from fftscope.core.transform import TYPE_CODES, TYPES, Transform, unchecked, with_layout
from fftscope.tools.watch.breakdown import WatchedResource

NAME = "CuPy"
NVMATH = "nvmath"

_TYPES = {code: TYPES[name] for code, name in TYPE_CODES.items()}
_DATA_TYPES = {0: "f", 1: "d", 2: "e", 4: "F", 5: "D", 6: "E"}  # cudaDataType, in NumPy's letters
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
            kind, precision = _TYPES[given["fft_type"]]
        elif class_name == NVMATH:
            kind, precision = _xt_type(_DATA_TYPES[given["idtype"]], _DATA_TYPES[given["odtype"]])
        else:
            kind, precision = _xt_type(_letter(given["idtype"]), _letter(given["odtype"]))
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


def _letter(dtype: Any) -> str:
    """NumPy has no complex half type, and CuPy calls it E."""
    return "E" if str(dtype) == "E" else str(sys.modules["numpy"].dtype(dtype).char)


def _xt_type(source: str, target: str) -> tuple[str, str]:
    kind = "r2c" if source.islower() else "c2r" if target.islower() else "c2c"
    return kind, {"e": "half", "f": "single", "d": "double"}[source.lower()]
