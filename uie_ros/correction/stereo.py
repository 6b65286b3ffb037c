"""Lines up the two views of a stereo pair, so that a point of the scene gets one correction in both."""

import cv2
import numpy as np

from uie_ros.correction.thumbnail import Thumbnail

_WIDEST = 0.2  # The largest disparity that is looked for, as a share of the width.
_CLEAR_MATCH = 0.9  # A shift must leave at most this share of the difference, or it is only noise that matches.


def find_disparity(left: Thumbnail, right: Thumbnail) -> float:
    """How much farther right most of the scene lies in the left view, as a share of the width."""
    # Without the broad shading, which a lens's vignette holds in place.
    first, second = (plane - cv2.blur(plane, (9, 9)) for plane in (left.pixels.sum(0), right.pixels.sum(0)))
    size, reach = len(first), int(_WIDEST * len(first))
    shifted = np.lib.stride_tricks.sliding_window_view(first, size - 2 * reach, 1)
    # The lower half of the differences, so that a light or a fish in one view has no say.
    differences = np.abs(shifted - second[:, None, reach:-reach]).swapaxes(0, 1).reshape(2 * reach + 1, -1)
    costs = np.sort(differences)[:, : differences.shape[1] // 2].mean(1)
    best = int(costs.argmin())
    if best in (0, reach, 2 * reach) or costs[best] > _CLEAR_MATCH * costs[reach]:
        return 0.0
    before, at, after = costs[best - 1 : best + 2].tolist()
    return (best - reach + (before - after) / (2 * (max(before, after) - at) + 1e-12)) / size


def shifted(cells: np.ndarray, share: float) -> np.ndarray:
    """(..., G) cells moved to the right by this share of the width, repeating the one at the edge."""
    if share == 0:
        return cells
    places = np.arange(cells.shape[-1], dtype=np.float32)
    sources = (places - np.float32(share * len(places))).clip(0, len(places) - 1)
    return cells @ np.maximum(1 - np.abs(sources - places[:, None]), 0)
