"""Pairs the frames of a stereo camera by their stamps."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from uie_ros.stream.chain import Frame

AnyFrame = TypeVar("AnyFrame", bound=Frame)


class Synchroniser(Generic[AnyFrame]):
    """Each camera's frames arrive in order, but stamps may repeat or jump back, and either camera may be ahead."""

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._waiting: tuple[deque[tuple[int, AnyFrame]], ...] = (deque(), deque())

    def add(self, camera: int, frame: AnyFrame, tolerance: float) -> tuple[list[AnyFrame], list[AnyFrame]]:
        """Camera 0 is the left. Return the pair that this frame completes, if any, and the frames given up on."""
        stamp = frame.message.header.stamp.sec * 10**9 + frame.message.header.stamp.nanosec
        own, other = self._waiting[camera], self._waiting[1 - camera]
        gaps = [abs(stamp - waiting) for waiting, _ in other]
        if not gaps or min(gaps) > round(tolerance * 1e9):
            own.append((stamp, frame))
            return [], _take(own, len(own) - self._depth)
        # Frames that came before this pair can no longer be paired in order.
        orphans = _take(own, len(own)) + _take(other, gaps.index(min(gaps)))
        (partner,) = _take(other, 1)
        return ([frame, partner] if camera == 0 else [partner, frame]), orphans

    def give_up(self, is_stale: Callable[[AnyFrame], bool]) -> list[AnyFrame]:
        """Stop waiting for the partners of the oldest frames, and return those frames."""
        orphans = []
        for waiting in self._waiting:
            while waiting and is_stale(waiting[0][1]):
                orphans += _take(waiting, 1)
        return orphans


def _take(waiting: deque[tuple[int, AnyFrame]], count: int) -> list[AnyFrame]:
    return [waiting.popleft()[1] for _ in range(count)]
