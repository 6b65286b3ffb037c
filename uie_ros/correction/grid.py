"""Arithmetic on grids: float32 (..., 3, 4, G, G), one affine BGR matrix for each cell, in units of full scale."""

from collections.abc import Sequence

import numpy as np
from numba.extending import register_jitable

from uie_ros.jit import compiled
from uie_ros.render.kernel import apply_grid
from uie_ros.settings import GRID_CELLS

SHAPE = (3, 4, GRID_CELLS, GRID_CELLS)
IDENTITY = np.eye(3, 4, dtype=np.float32)[..., None, None]
LEVEL = 1 / 255
WIDE_RANGE = (-0.5, 1.5)


def is_sane(grid: np.ndarray) -> bool:
    """Whether it holds neither NaN nor an entry so large that it must come from an overflow."""
    return bool(np.abs(grid).max() < 1e4)


@compiled
def response(grid: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """What each cell's matrix makes of that cell's colour, as (3, G, G)."""
    result = np.empty_like(colours)
    for row, y, x in np.ndindex(colours.shape):
        result[row, y, x] = grid[row, 3, y, x]
        for column in range(3):
            result[row, y, x] += grid[row, column, y, x] * colours[column, y, x]
    return result


def corrected_samples(grid: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The result for a small uint8 picture, as uint16 that spans WIDE_RANGE and so shows what would be clipped."""
    wide, squeezed = samples.astype(np.uint16) * 257, grid / (WIDE_RANGE[1] - WIDE_RANGE[0])
    squeezed[:, 3] -= WIDE_RANGE[0] / (WIDE_RANGE[1] - WIDE_RANGE[0])
    apply_grid(wide, squeezed, wide)
    return wide


def mean_of(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.mean(arrays, 0)


def blend(start: np.ndarray, end: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    return start + (end - start) * np.asarray(share, np.float32)


@register_jitable
def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, rising to 1 at `high`."""
    return min(max((float(value) - low) / (high - low), 0.0), 1.0)
