"""Applies a grid to a frame on the CPU, in one pass. The twin of `uie_ros.nets.ApplyGrid`."""

from functools import lru_cache

import numpy as np

from uie_ros.jit import compiled, read_only
from uie_ros.render.tile import LANES, correct_tile

_TILE_ROWS = 12  # enough to share the work on matrices, few enough to stay in the cache
_LUMA = np.array([0.114, 0.587, 0.299], np.float32)


def apply_grid(frame: np.ndarray, grid: np.ndarray, out: np.ndarray, rows: range | None = None) -> None:
    """Write `rows` (all by default) of the corrected frame into `out`, which may be the frame itself.

    Frames are C-contiguous, BGR or mono, uint8 or uint16. `grid` is finite float32 (3, 4, G, G).
    """
    height, width = frame.shape[:2]
    rows = range(height) if rows is None else rows
    if frame.ndim == 2:
        grey = np.tensordot(_LUMA, grid, 1)
        grid = np.stack([grey[:3].sum(0), grey[3]])[None]
    cells, white = grid.shape[-1], 256**frame.itemsize - 1
    across, (above, down) = _positions(width, cells), _bands(height, cells)
    _apply(read_only(frame), out.reshape(-1), width, grid, white, across, above, down, rows.start, rows.stop)


@lru_cache(maxsize=64)
def _positions(length: int, cells: int) -> np.ndarray:
    """Where each pixel lies on the grid, continued to a whole number of tiles."""
    pixels = np.arange(-(-length // LANES) * LANES)
    # Just short of the last centre, so that every position has a next cell.
    return ((pixels + 0.5) * cells / length - 0.5).clip(0, cells - 1 - 2e-6).astype(np.float32)


@lru_cache(maxsize=64)
def _bands(height: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    down, above = np.modf(_positions(height, cells))
    return above.astype(np.intp), down


@compiled
def _apply(
    source: np.ndarray,
    target: np.ndarray,
    width: int,
    grid: np.ndarray,
    white: int,
    across: np.ndarray,
    above: np.ndarray,
    down: np.ndarray,
    first_row: int,
    end_row: int,
) -> None:
    channels = len(grid)
    stride, whole = width * channels, width - width % LANES
    cells = np.empty((grid.shape[3], 2 * channels * (channels + 1)), np.float32)
    edge = np.zeros((_TILE_ROWS, LANES * channels), target.dtype)
    y = first_row
    while y < end_row:
        if y == first_row or above[y] != above[y - 1]:
            _fill_band(grid, above[y], white, cells)
        rows = 1
        while rows < _TILE_ROWS and y + rows < end_row and above[y + rows] == above[y]:
            rows += 1
        for x in range(0, whole, LANES):
            span = (y * stride + x * channels, stride, x, y, rows)
            if channels == 3:
                correct_tile(3, source, target, span, cells, across, down)
            else:
                correct_tile(1, source, target, span, cells, across, down)
        if whole < width:
            # The last, partial tile goes through a buffer, so that nothing past a row's end is touched.
            start, length = y * stride + whole * channels, (width - whole) * channels
            for row in range(rows):
                for index in range(length):
                    edge[row, index] = source[start + row * stride + index]
            span = (0, LANES * channels, whole, y, rows)
            if channels == 3:
                correct_tile(3, edge, edge, span, cells, across, down)
            else:
                correct_tile(1, edge, edge, span, cells, across, down)
            for row in range(rows):
                for index in range(length):
                    target[start + row * stride + index] = edge[row, index]
        y += rows


@compiled
def _fill_band(grid: np.ndarray, above: int, white: int, cells: np.ndarray) -> None:
    """Lay out two grid rows for `correct_tile`. Offsets gain half a level, so that its truncation rounds."""
    rows, columns = grid.shape[:2]
    for row in range(rows):
        for column in range(columns):
            scale, half = (white, 0.5) if column == columns - 1 else (1, 0.0)
            entry = 2 * (row * columns + column)
            for cell in range(len(cells)):
                upper, lower = grid[row, column, above, cell], grid[row, column, above + 1, cell]
                cells[cell, entry] = upper * scale + half
                cells[cell, entry + 1] = (lower - upper) * scale
