"""Tells a cut or a change of light, which a correction must follow at once, from ordinary motion.

It watches the logarithms of the cells' mean colours, so a change counts alike in dark pictures and bright ones.
"""

import math

import numpy as np

from uie_ros.correction.grid import ramp

# Each pair gives the relative change that starts to count, and the one that counts fully.
_CUT = (0.05, 0.12)  # How much more the picture has changed than its recent motion explains.
_NEW_LIGHT = (0.02, 0.15)  # How far three quarters of the cells have lately moved the same way.
_MEMORY_SECONDS = 0.5  # The time constant with which motion and a change of light are forgotten.
_DARK = 0.1  # Added to a level, so that noise in a dead channel is no change.


class SceneChangeDetector:
    def __init__(self, colours: np.ndarray) -> None:
        self.cut = 0.0  # From 0 to 1 for the latest frame. A lamp that is switched counts as a cut.
        self.new_light = 0.0  # From 0 to 1, while the light changes gradually and for a moment afterwards.
        self.motion = 0.0  # The relative change per second that the picture has lately shown.
        self._picture, self._drift = np.log(colours + _DARK), np.zeros(3)

    def add(self, colours: np.ndarray, interval: float) -> None:
        picture, memory = np.log(colours + _DARK), math.exp(-interval / _MEMORY_SECONDS)
        differences, self._picture = picture - self._picture, picture
        change, explained = broad_change(differences), 2 * self.motion * interval
        self.cut = ramp(change - explained, *_CUT)
        self.motion = max(min(change, explained + _CUT[0]) / interval, self.motion * memory)
        # Motion brightens some cells and darkens others, so it leaves zero between the quartiles.
        ordered = np.sort(differences.reshape(3, -1))
        lower, upper = ordered[:, ordered.shape[1] // 4], ordered[:, -ordered.shape[1] // 4]
        self._drift = self._drift * memory + (1 - self.cut) * (np.maximum(lower, 0) + np.minimum(upper, 0))
        self.new_light = ramp(np.abs(self._drift).max(), *_NEW_LIGHT)


def broad_change(differences: np.ndarray) -> float:
    """Of (3, G, G) differences, the one that a quarter of the cells exceed, so that a blinking light does not count."""
    changes = np.sort(np.abs(differences).max(0), axis=None)
    return float(changes[3 * len(changes) // 4])
