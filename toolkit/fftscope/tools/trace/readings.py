"""Device memory as a process's readings show it, counted from its first cuFFT call."""

from fftscope.tools.trace.trace_file import UNKNOWN, Call, Flag


class MemoryReadings:
    def __init__(self) -> None:
        self.first_free_bytes: int | None = None
        self.used_bytes = self.free_bytes = self.peak_bytes = 0
        self._free_by_device: dict[int, int] = {}

    @property
    def capacity_bytes(self) -> int | None:
        return None if self.first_free_bytes is None else self.used_bytes + self.free_bytes

    def around(self, call: Call) -> int:
        """Returns how much was taken during the call."""
        # If it overlapped another thread's, its first reading is older than the last one.
        if call.free_before != UNKNOWN and not call.flags & Flag.OVERLAPPED:
            self._read(call.device, call.free_before)
        return self._read(call.device, call.free_after)

    def _read(self, device: int, free_bytes: int) -> int:
        if free_bytes == UNKNOWN or free_bytes == self.free_bytes == self._free_by_device.get(
            device
        ):
            return 0
        if self.first_free_bytes is None:
            self.first_free_bytes = free_bytes
        taken = self._free_by_device.get(device, free_bytes) - free_bytes
        self._free_by_device[device] = self.free_bytes = free_bytes
        self.used_bytes += taken
        if taken <= 0:
            return 0
        self.peak_bytes = max(self.peak_bytes, self.used_bytes)
        return taken
