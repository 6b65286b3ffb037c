"""Prepares a grid for the kernel, one band at a time.

A band is the rows between two rows of cell centres, or between one and the frame's edge. Within it, each entry of a
column's matrix changes by the same amount from every row to the next.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from uie_ros.jit import compiled
from uie_ros.render.tile import CACHE_LINE, FRACTION_BITS, LANES, fill_table
from uie_ros.settings import LUMA

_FIXED_LIMIT = 2**15 - 16  # This leaves room for rounding errors.
_FLOAT_LIMIT = 1e25  # A larger entry saturates the result just the same, but its products could overflow.
_LUMA = np.array(LUMA, np.float32)


class Workspace(NamedTuple):
    """A grid, and the memory in which one thread prepares it."""

    grid: np.ndarray  # This is (channels, channels + 1, G, G).
    across: np.ndarray  # This is each column's position on the grid, continued to a whole number of tiles.
    cells: np.ndarray  # `fill_table` describes this.
    memory: np.ndarray  # The table lies in here.


def workspace(grid: np.ndarray, width: int, channels: int) -> Workspace:
    """With one channel, the grid gives the luma of what it makes of a grey pixel."""
    grid = np.clip(grid, -_FLOAT_LIMIT, _FLOAT_LIMIT, out=np.empty(grid.shape, np.float32))
    if channels == 1:
        luma = np.tensordot(_LUMA, grid, 1)
        grid = np.stack([luma[:3].sum(0), luma[3]])[None]
    across = _positions(width, grid.shape[3])
    cells = np.empty((grid.shape[3] + 1, channels, channels + 1, 2), np.float32)
    table_bytes = 3 * channels * (channels + 1) * across.nbytes
    return Workspace(grid, across, cells, np.empty(table_bytes + CACHE_LINE, np.uint8))


@lru_cache(maxsize=64)
def _positions(width: int, cells: int) -> np.ndarray:
    columns = np.arange(-(-width // LANES) * LANES)
    return ((columns + 0.5) * cells / width - 0.5).clip(0, cells - 1).astype(np.float32)


@compiled
def band_start(work: Workspace, band: int, height: int) -> int:
    return min(max(math.ceil((band - 0.5) * height / work.grid.shape[2] - 0.5), 0), height)


@compiled
def prepare_band(
    work: Workspace, pixel: tuple[np.integer, ...], band: int, top: int, bottom: int, height: int
) -> tuple[bool, Any, int, int]:
    """Fill the table. Return whether it is in fixed point, its address, its bytes for each tile, and its span."""
    span, white = 1, np.iinfo(type(pixel[0])).max
    while span < bottom - top:
        span *= 2
    # Offsets gain half a level, so that truncating rounds. In fixed point, half of the last bit comes from rounding.
    fixed = white == 255
    if fixed:
        unit = 2.0**FRACTION_BITS
        _lay_out(work, band, top, height, 128 * unit, (white * unit, 128 * unit, unit / 2 - 0.5))
        fixed = _fits_fixed_point(work.cells, bottom - top, span)
    if not fixed:
        _lay_out(work, band, top, height, (white + 1) / 2**16, (float(white), 0.0, 0.5))
    table = (np.intp(work.memory.ctypes.data) + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE
    tile_bytes = 3 * len(pixel) * (len(pixel) + 1) * LANES * (2 if fixed else 4)
    for tile in range(len(work.across) // LANES):
        across = np.intp(work.across.ctypes.data) + 4 * LANES * tile
        fill_table(pixel, fixed, table + tile * tile_bytes, work.cells.ctypes.data, across, span)
    return fixed, table, tile_bytes, span


@compiled
def _lay_out(
    work: Workspace, band: int, top: int, height: int, weight_scale: float, offset_terms: tuple[float, float, float]
) -> None:
    """`offset_terms` are the scale of an offset, the share of its row's weights that it takes on, and a constant."""
    grid, cells = work.grid, work.cells
    channels, _, grid_rows, columns = grid.shape
    offset_scale, centre, constant = offset_terms
    above, below, rate = max(band - 1, 0), min(band, grid_rows - 1), grid_rows / height
    share = (top + 0.5) * rate + 0.5 - band
    for cell in range(len(cells)):
        column = min(cell, columns - 1)
        for row in range(channels):
            offset, offset_slope = constant, 0.0
            for entry in range(channels + 1):
                upper = np.float64(grid[row, entry, above, column])
                change = grid[row, entry, below, column] - upper
                first, slope, part = upper + change * share, change * rate, centre if entry < channels else offset_scale
                cells[cell, row, entry, 0], cells[cell, row, entry, 1] = first * weight_scale, slope * weight_scale
                offset, offset_slope = offset + first * part, offset_slope + slope * part
            cells[cell, row, channels, 0], cells[cell, row, channels, 1] = offset, offset_slope


@compiled
def _fits_fixed_point(cells: np.ndarray, rows: int, span: int) -> bool:
    """Whether 16 bits hold every drift, and both of the pairs of terms that a tile adds for each channel."""
    channels, largest = cells.shape[1], 0.0
    for cell in range(len(cells)):
        for row in range(channels):
            pair = 0.0
            for term in range(channels + 1):
                entry = (row + term) % channels if term < channels else channels
                first, slope = cells[cell, row, entry, 0], cells[cell, row, entry, 1]
                reach = max(abs(first), abs(first + slope * (rows - 1)))
                pair = pair + reach if term % 2 and channels > 1 else reach
                largest = max(largest, pair, abs(slope * span))
    return largest < _FIXED_LIMIT
