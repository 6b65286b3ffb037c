"""Measures rates by the monotonic clock, because sim time may be zero, paused or reversed."""

import math
import time
from collections import deque


class RateMeter:
    """Counts events in all, and over the last `window` seconds. One thread adds; any may read."""

    def __init__(self, window: float) -> None:
        self.window = window
        self.total = 0
        self._events: deque[tuple[float, float]] = deque(maxlen=1000)

    def add(self, count: int = 1, value: float = 0.0) -> None:
        """Count events that happen now, each with an optional reading."""
        self.total += count
        self._events.extend([(time.monotonic(), value)] * min(count, 1000))

    @property
    def silence(self) -> float:
        """Seconds since the last event."""
        return time.monotonic() - self._events[-1][0] if self._events else math.inf

    def recent(self) -> list[float]:
        """The readings of the events in the window."""
        return [value for _, value in self._in_window()]

    def rate(self) -> float:
        events = self._in_window()
        span = events[-1][0] - events[0][0] if events else 0
        return (len(events) - 1) / span if span else len(events) / self.window

    def _in_window(self) -> list[tuple[float, float]]:
        start = time.monotonic() - self.window
        return [event for event in self._events.copy() if event[0] >= start]
