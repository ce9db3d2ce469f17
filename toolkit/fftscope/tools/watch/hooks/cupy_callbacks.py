"""Keeps the hooks from breaking a plan that has a JIT callback.

cuFFT reads a callback's name only when it plans, from bytes that CuPy has freed by then. That works
while nothing takes their place, and a hook's own objects would.
"""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

_CALLBACKS_IN_A_PLAN = 2


class CallbackNames(threading.local):
    def __init__(self) -> None:
        self._kept: deque[bytes] = deque(maxlen=_CALLBACKS_IN_A_PLAN)

    def set_callback(self, original: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        name = next((each for each in (*given, *named.values()) if isinstance(each, str)), "")
        result = original(*given, **named)
        # Python hands out the block that was freed last, so this must be its very next object.
        encoded = name.encode()
        self._kept.append(encoded)
        return result
