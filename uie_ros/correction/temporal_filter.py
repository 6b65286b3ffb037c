"""Keeps a stream's correction from flickering, without lagging behind real changes.

A grid is one matrix for the whole frame plus a residual. The matrix describes the water, so it moves slowly unless
the light or the scene changes. The residual describes the layout, so it is carried along by a pan, and renewed
wherever the picture has changed in some other way.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from uie_ros.correction.grid import LEVEL, blend, ramp, response
from uie_ros.correction.scene_change import SceneChangeDetector
from uie_ros.correction.thumbnail import Thumbnail

_USUAL_INTERVAL = 1 / 30  # Stands in when stamps do not advance.
_STILL_STEP = 0.25 * LEVEL  # The most that a still scene's correction moves in one frame.
_LARGE_GAP = 12 * LEVEL  # A correction that is this far behind catches up twice as fast.
_NEW_PLACE = (0.5 * LEVEL, 10 * LEVEL)  # The change of a cell's colour that starts to renew its residual, and ends.
_FAST_PAN = (0.0, 0.3)  # The same in cells moved in one frame.


class TemporalFilter:
    """The history of one stream. Grids are (..., 3, 4, G, G)."""

    def __init__(self, grids: np.ndarray, thumbnail: Thumbnail, stamp: float) -> None:
        colours = thumbnail.colours
        self.whole, self._residual = _split(grids, colours)
        self._stamp, self._green, self._colours = stamp, _faded(thumbnail.pixels[1]), colours
        self._layout = colours  # The picture that the residual was made for, averaged just as the residual is.
        self._scene_change = SceneChangeDetector(colours)
        self._activity = 0.0

    @property
    def grids(self) -> np.ndarray:
        return self.whole + self._residual

    def follow(self, grids: np.ndarray, thumbnail: Thumbnail, stamp: float, seconds: float) -> None:
        """Move toward a new frame's grids, with time constant `seconds`."""
        interval = stamp - self._stamp or _USUAL_INTERVAL
        colours, green = thumbnail.colours, _faded(thumbnail.pixels[1])
        # Time runs backwards when a bag loops, and the thumbnail changes size with the model.
        if interval < 0 or seconds == 0 or green.shape != self._green.shape:
            TemporalFilter.__init__(self, grids, thumbnail, stamp)
            return
        change = _change(self._colours, colours)
        cells_moved, left_over = self._follow_pan(green, colours, change)
        gap = float(np.abs(response(grids - self.grids, colours)).mean((-2, -1)).max())
        self._activity = max(change, self._activity * math.exp(-interval / seconds))
        slew_limit = (_STILL_STEP + self._activity) / (gap + 1e-9)
        speed_up = 1 + (gap / _LARGE_GAP) ** 2
        rate = min(-math.expm1(-speed_up * interval / seconds), slew_limit)
        rate = max(rate, self._scene_change.score(colours, left_over, interval))
        local_rate = np.maximum(self._newness(colours), max(rate, ramp(cells_moved, *_FAST_PAN)))
        whole, residual = _split(grids, colours)
        self.whole = blend(self.whole, whole, rate)
        self._residual = blend(self._residual, residual, local_rate)
        self._layout = blend(self._layout, colours, local_rate)
        self._scene_change.follow(rate)
        self._stamp, self._green, self._colours = stamp, green, colours

    def _follow_pan(self, green: np.ndarray, colours: np.ndarray, change: float) -> tuple[float, float]:
        """Slide the residual with the picture, if that explains its change. Gives how far, and the change left."""
        cells = colours.shape[-1]
        shift = [pixels * cells / len(green) for pixels in cv2.phaseCorrelate(self._green, green)[0]]
        right, down = (_slide(cells, by) for by in shift)
        left_over = _change(down @ self._colours @ right.T, colours)
        if not left_over < 0.9 * change:
            return 0.0, change
        self._residual, self._layout = down @ self._residual @ right.T, down @ self._layout @ right.T
        return math.hypot(*shift), left_over

    def _newness(self, colours: np.ndarray) -> np.ndarray:
        # The median passes over small things, such as a strobe or a fish, which the residual does not describe.
        changed = cv2.copyMakeBorder(np.abs(colours - self._layout).max(0), 2, 2, 2, 2, cv2.BORDER_WRAP)
        changed = cv2.blur(cv2.medianBlur(changed, 5)[2:-2, 2:-2], (3, 3))
        return ((changed - _NEW_PLACE[0]) / (_NEW_PLACE[1] - _NEW_PLACE[0])).clip(0, 1)


def _split(grids: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The residual is chosen to leave the frame's mean colour alone."""
    whole = grids.mean((-2, -1), keepdims=True)
    whole[..., 3, :, :] += response(grids - whole, colours).mean((-2, -1), keepdims=True)
    return whole, grids - whole


def _faded(plane: np.ndarray) -> np.ndarray:
    """Faded toward its borders, which stand still in any pan and would hide one over a smooth seabed."""
    return (plane - plane.mean()) * _window(len(plane))


@lru_cache(maxsize=8)
def _window(size: int) -> np.ndarray:
    return cv2.createHanningWindow((size, size), cv2.CV_32F)


def _change(before: np.ndarray, after: np.ndarray) -> float:
    """The change that a quarter of the cells exceed, so that a light that blinks does not count."""
    changes = np.sort(np.abs(after - before).max(0), axis=None)
    return float(changes[3 * len(changes) // 4])


def _slide(cells: int, by: float) -> np.ndarray:
    """The matrix that moves a row of cells along, repeating the one at the edge."""
    places = np.arange(cells, dtype=np.float32)
    return np.maximum(1 - np.abs((places - np.float32(by)).clip(0, cells - 1)[:, None] - places), 0)
