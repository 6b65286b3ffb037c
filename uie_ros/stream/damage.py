"""Keeps frames that were decoded from damaged data out of a stream's smoothing."""

from collections.abc import Sequence

import numpy as np

from uie_ros.correction.value import Correction
from uie_ros.enhancer import Enhancer

_MOST_HELD = 90  # frames; three seconds, which is longer than most cameras take to send a key frame


class DamageGuard:
    """A damaged frame gets the correction of the last sound one. A guard serves one Enhancer.

    On a link so poor that no sound frame comes, the correction must still follow the scene. It then comes from a
    stream of its own, which is thrown away at the next sound frame.
    """

    def __init__(self) -> None:
        self._sound: Correction | None = None
        self._spare: Enhancer | None = None
        self._held = 0

    def estimate(self, enhancer: Enhancer, pictures: Sequence[np.ndarray], stamp: float, damaged: bool) -> Correction:
        if not damaged:
            self._sound, self._spare, self._held = enhancer.estimate(pictures, stamp), None, 0
            return self._sound
        self._held += 1
        if self._sound is not None and (self._held <= _MOST_HELD or enhancer.frozen):
            return self._sound
        self._spare = self._spare or enhancer.new_stream()
        for name in ("strength", "contrast", "smoothing", "freeze"):
            setattr(self._spare, name, getattr(enhancer, name))
        return self._spare.estimate(pictures, stamp)
