"""Subclasses of CuPy's plan classes, which are compiled and take no patch or weak reference."""

from functools import cache

PLAN_CLASSES = ("Plan1d", "PlanNd", "XtPlanNd")


class _StandsIn(type):
    """CuPy checks a plan's class, and must still accept those made before the watch."""

    def __instancecheck__(cls, instance: object) -> bool:
        original = vars(cls).get("_original")
        return isinstance(instance, original) if original else super().__instancecheck__(instance)


@cache
def followable(original: type) -> type:
    members = {"_original": original, "__module__": original.__module__}
    return _StandsIn(original.__name__, (original,), members)
