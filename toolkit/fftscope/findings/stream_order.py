"""Which work is sure to be over before other work starts, by CUDA's rules for streams."""

from fftscope.core.events import DEFAULT_STREAM

Clock = dict[int, int]  # for each stream, its last tick that is known to be over

_MOST_STREAMS = 96
_MOST_MARKS = 4096


class StreamOrder:
    """Where it cannot know, it takes work to be in order.

    So all host threads count as one, since their locks are not seen, and so do all devices.
    """

    def __init__(self) -> None:
        self._tick = self._all_over = 0
        self._clocks: dict[int, Clock] = {}  # what each stream's next work waits for
        self._host: Clock = {}
        self._marks: dict[int, Clock] = {}
        self._ahead_of_default: set[int] = set()  # blocking streams that it has yet to wait for

    def queue(self, stream: int) -> int:
        """Add work to `stream`, and return its tick."""
        clocks = self._clocks
        if (clock := clocks.get(stream)) is None:
            if len(clocks) >= _MOST_STREAMS:
                self.finish_all()
            clock = clocks[stream] = {}
        if stream == DEFAULT_STREAM:
            while self._ahead_of_default:
                _join(clock, clocks[self._ahead_of_default.pop()])
        elif not stream % 2:
            self._ahead_of_default.add(stream)
            default = clocks.get(DEFAULT_STREAM)
            if default and default[DEFAULT_STREAM] > clock.get(DEFAULT_STREAM, 0):
                _join(clock, default)
        self._tick = clock[stream] = self._tick + 1
        return self._tick

    def precedes(self, earlier: int, tick: int, stream: int) -> bool:
        """Whether that tick of stream `earlier` is over before the newest work of `stream`."""
        return (
            tick <= self._all_over
            or tick <= self._clocks[stream].get(earlier, 0)
            or tick <= self._host.get(earlier, 0)
        )

    def record(self, mark: int, stream: int) -> None:
        if len(self._marks) >= _MOST_MARKS:
            self.finish_all()
        self.queue(stream)
        self._marks[mark] = self._clocks[stream].copy()

    def wait(self, mark: int, stream: int) -> None:
        self.queue(stream)
        _join(self._clocks[stream], self._marks.get(mark, {}))

    def finish_mark(self, mark: int) -> None:
        _join(self._host, self._marks.pop(mark, {}))

    def finish_stream(self, stream: int) -> None:
        self.queue(stream)
        _join(self._host, self._clocks[stream])

    def finish_all(self) -> None:
        self._all_over = self._tick
        if self._clocks:
            self._clocks.clear()
            self._host.clear()
            self._marks.clear()
            self._ahead_of_default.clear()


def _join(clock: Clock, other: Clock) -> None:
    for stream, tick in other.items():
        if tick > clock.get(stream, 0):
            clock[stream] = tick
