"""Applies a grid to a frame on the CPU, in one pass. It is the twin of `uie_ros.nets.ApplyGrid`.

Each band of the frame is corrected in strips, and each strip in tiles, from left to right.
"""

import numpy as np

from uie_ros.jit import compiled, read_only
from uie_ros.render.bands import Workspace, band_start, prepare_band, workspace
from uie_ros.render.tile import LANES, TILE_ROWS, correct_tile


def apply_grid(frame: np.ndarray, grid: np.ndarray, out: np.ndarray, rows: range | None = None) -> None:
    """Write the corrected frame into `out`, which may be the frame itself.

    Frames are C-contiguous, BGR or mono, uint8 or uint16. `grid` is finite float32 (3, 4, G, G). With `rows`, only the
    strips that begin in those rows are written, so that threads can share a frame out.
    """
    height, width = frame.shape[:2]
    rows = range(height) if rows is None else rows
    channels = frame.size // (height * width)
    pixel, edge = (frame.dtype.type(0),) * channels, np.zeros(TILE_ROWS * LANES * channels, frame.dtype)
    work = workspace(grid, width, channels)
    _apply(read_only(frame), out.reshape(-1), pixel, width, work, edge, rows.start, rows.stop)


@compiled
def _apply(
    source: np.ndarray,
    target: np.ndarray,
    pixel: tuple[np.integer, ...],
    width: int,
    work: Workspace,
    edge: np.ndarray,
    first_row: int,
    end_row: int,
) -> None:
    stride = width * len(pixel)
    height = len(source) // stride
    for band in range(work.grid.shape[2] + 1):
        top, bottom = band_start(work, band, height), band_start(work, band + 1, height)
        if max(top, first_row) >= min(bottom, end_row):
            continue
        prepared = prepare_band(work, pixel, band, top, bottom, height)
        for y in range(top, min(bottom, end_row), TILE_ROWS):
            if y >= first_row:
                correct_strip(source, target, pixel, width, edge, prepared, y - top, y, min(TILE_ROWS, bottom - y))


@compiled(inline="always")
def correct_strip(
    source: np.ndarray,
    target: np.ndarray,
    pixel: tuple[np.integer, ...],
    width: int,
    edge: np.ndarray,
    prepared: tuple[bool, int, int, int],
    depth: int,
    y: int,
    rows: int,
) -> None:
    """Correct rows of the flat `source` from `y` on, which lie `depth` below the top of the `prepared` band."""
    fixed, table, tile_bytes, span = prepared
    # These count samples, which are `size` bytes each.
    stride, tile_width, size = width * len(pixel), LANES * len(pixel), source.itemsize
    whole_tiles, rest = width // LANES, stride % tile_width
    source_at, target_at, edge_at = np.intp(source.ctypes.data), np.intp(target.ctypes.data), np.intp(edge.ctypes.data)
    # A last, partial tile goes through a buffer, so that nothing past a row's end is touched.
    rest_start = (y + 1) * stride - rest
    _copy_rows(source, rest_start, stride, edge, 0, tile_width, rows, rest)
    for tile in range(whole_tiles + (rest > 0)):
        at = (y * stride + tile * tile_width) * size
        pixels = source_at + at, target_at + at, stride * size, rows, tile
        if tile == whole_tiles:
            pixels = edge_at, edge_at, tile_width * size, rows, 0
        correct_tile(pixel, fixed, table + tile * tile_bytes, depth / span, pixels)
    _copy_rows(edge, 0, tile_width, target, rest_start, stride, rows, rest)


@compiled(inline="always")
def _copy_rows(
    source: np.ndarray, start: int, stride: int, target: np.ndarray, to: int, to_stride: int, rows: int, length: int
) -> None:
    for row in range(rows):
        for index in range(length):
            # An unsigned index spares Numba's check for negative ones.
            target[np.uintp(to + row * to_stride + index)] = source[np.uintp(start + row * stride + index)]
