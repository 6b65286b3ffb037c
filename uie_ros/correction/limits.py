"""How much of a correction a frame can bear: a black frame and empty water hold little to reveal but noise."""

import numpy as np

from uie_ros.correction.grid import IDENTITY, LEVEL, blend, ramp, response
from uie_ros.correction.thumbnail import Thumbnail
from uie_ros.jit import compiled
from uie_ros.settings import LUMA, MAX_NOISE_GAIN

# Each pair gives the value at which something starts to count, and the value at which it counts fully.
_SOME_LIGHT = (6 * LEVEL, 20 * LEVEL)  # The mean of the brightest cell.
_STANDING_OUT = (0.25 * LEVEL, 0.75 * LEVEL)  # How far a cell is from the mean of its neighbours.
_SOME_DETAIL = (0.08, 0.5)  # The share of cells that stand out.

_MORE_CONTRAST = 1.3  # The gain that contrast 1 adds to a bounded model's own look.


def bounded_grids(grid: np.ndarray, thumbnail: Thumbnail) -> np.ndarray:
    """(2, 3, 4, G, G): a bounded model's correction at contrast 0 and at contrast 1."""
    if (emptiness := 1 - detail_share(thumbnail.colours)) > 0:
        grid = blend(grid, _within_noise_limit(grid, thumbnail.colours), emptiness)
    grids = np.stack([grid, _MORE_CONTRAST * grid])
    grids[1, :, 3] -= (_MORE_CONTRAST - 1) * np.dot(LUMA, response(grid, thumbnail.colours).mean((1, 2)))
    return faded(grids, light_share(thumbnail))


def _within_noise_limit(grid: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each cell keeps its colour, but its noise, coloured or grey, grows no more than the limit."""
    gain = np.maximum(np.linalg.norm(grid[:, :3], axis=1), np.abs(grid[:, :3].sum(1)))
    limited = grid * (MAX_NOISE_GAIN / np.maximum(gain, MAX_NOISE_GAIN))[:, None]
    limited[:, 3] = np.minimum(limited[:, 3] + response(grid - limited, colours), 0)
    return limited


def faded(grids: np.ndarray, share: float) -> np.ndarray:
    return grids if share == 1 else blend(IDENTITY, grids, share)


def light_share(thumbnail: Thumbnail) -> float:
    """From 0 for a black frame to 1 for one with something to see."""
    return ramp(thumbnail.brightest, *_SOME_LIGHT)


@compiled
def detail_share(colours: np.ndarray) -> float:
    """From 0 for empty water to 1 for a scene. Detail counts by its area, so one fish does not make a scene."""
    inner, detail = colours.shape[1] - 2, 0.0
    for y, x in np.ndindex(inner, inner):
        relief = 0.0
        for plane in colours:
            neighbours = plane[y, x + 1] + plane[y + 2, x + 1] + plane[y + 1, x] + plane[y + 1, x + 2]
            relief += plane[y + 1, x + 1] - neighbours / 4
        detail += ramp(abs(relief) / 3, *_STANDING_OUT)
    return ramp(detail / inner**2, *_SOME_DETAIL)
