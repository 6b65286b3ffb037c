"""Tells a cut or a change of light, which a correction must follow at once, from ordinary motion."""

import math

import numpy as np

from uie_ros.correction.grid import LEVEL, blend, ramp

# Each pair gives the value at which a change starts to count, and the value at which it counts fully.
_NEW_LIGHT = (10 * LEVEL, 24 * LEVEL)  # How far the quantiles are from those that the correction was made for.
_SWITCHED_LIGHT = (5 * LEVEL, 11 * LEVEL)  # How far they have moved since the last frame.
_CUT = (0.8, 1.2)  # The change of layout since the last frame, relative to the picture's contrast.
_FADE_SECONDS = 0.12  # The time constant with which a change stops counting.


class SceneChangeDetector:
    """It watches the mean colours of the grid's cells, (3, G, G)."""

    def __init__(self, colours: np.ndarray) -> None:
        self._previous = self._corrected_for = _quantiles(colours)
        self._score = 0.0

    def score(self, colours: np.ndarray, layout_change: float, interval: float) -> float:
        """From 0 for the same scene to 1 for a new one. `layout_change` is the part that no pan explains."""
        quantiles = _quantiles(colours)
        new_light = ramp(_distance(quantiles, self._corrected_for), *_NEW_LIGHT)
        # A pan leaves the quantiles alone and a small lamp leaves most cells alone, but a switch changes both.
        switched = ramp(min(_distance(quantiles, self._previous), layout_change), *_SWITCHED_LIGHT)
        contrast = _distance(quantiles, quantiles.mean(1, keepdims=True))
        cut = ramp(layout_change / (contrast + 4 * LEVEL), *_CUT)
        self._score = max(new_light, switched, cut, self._score * math.exp(-interval / _FADE_SECONDS))
        self._previous = quantiles
        return self._score

    def follow(self, share: float) -> None:
        """Note that the correction has moved this share of the way to the latest frame's."""
        self._corrected_for = blend(self._corrected_for, self._previous, share)


def _quantiles(colours: np.ndarray) -> np.ndarray:
    """Each channel's values in order, without the tenth at either end, where lamps are."""
    ordered = np.sort(colours.reshape(3, -1))
    end = ordered.shape[1] // 10
    return ordered[:, end:-end]


def _distance(quantiles: np.ndarray, other: np.ndarray) -> float:
    return float(np.abs(quantiles - other).mean(1).max())
