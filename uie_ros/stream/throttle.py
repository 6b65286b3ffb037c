"""Picks the frames that get a preview or a score."""

import math


class Throttle:
    def __init__(self) -> None:
        self._last = -math.inf

    def due(self, rate: float, now: float) -> bool:
        """Whether to pick the frame at `now` seconds, so that at most `rate` a second are picked on average."""
        if rate == 0 or abs(now - self._last) < 1 / rate:
            return False
        # Count from when this one was due. Otherwise 10 Hz picked from 30 Hz with jitter would come out as 7.5.
        was_due = self._last + 1 / rate
        self._last = was_due if 0 <= now - was_due < 1 / rate else now
        return True
