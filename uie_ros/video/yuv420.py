"""8-bit 4:2:0, which nearly every camera records, to BGR and back, and corrected on the way.

FFmpeg's quick conversions darken a picture, and its accurate ones cost several times the enhancement itself.
Chroma is repeated on the way in and averaged on the way out, so a round trip does not blur it.
"""

from functools import cache

import av
import numpy as np

from uie_ros.jit import compiled, read_only
from uie_ros.render.bands import Workspace, band_start, prepare_band, workspace
from uie_ros.render.kernel import correct_strip
from uie_ros.render.tile import LANES, TILE_ROWS
from uie_ros.video.yuv_rows import decode_row, encode_rows, fixed_point

# By FFmpeg's AVColorSpace: the weights of red and blue in luma. BT.709, BT.601 twice, BT.2020.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}

_Planes = tuple[tuple[int, int], ...]  # For Y, U and V, this is the address and the bytes from one row to the next.


def holds(pixel_format: str, width: int, height: int) -> bool:
    return pixel_format in ("yuv420p", "yuvj420p") and width % 2 == height % 2 == 0


def to_bgr(
    frame: av.VideoFrame, matrix: int, full_range: bool, out: np.ndarray | None = None, rows: np.ndarray | None = None
) -> np.ndarray:
    """The whole frame, or only these rows of it."""
    rows = np.arange(frame.height) if rows is None else rows.astype(np.intp)
    shape = len(rows), frame.width, 3
    out = np.empty(shape, np.uint8) if out is None else out
    if (out.shape, out.dtype) != (shape, np.uint8) or not out.flags.carray:
        raise ValueError(f"out must be a writable, C-contiguous uint8 array of shape {shape}")
    _decode(_planes(frame), rows, frame.width, _transforms(matrix, full_range)[1], out.reshape(-1))
    return out


def from_bgr(bgr: np.ndarray, matrix: int, full_range: bool) -> av.VideoFrame:
    height, width = bgr.shape[:2]
    frame = av.VideoFrame(width, height, "yuv420p")
    pixels = read_only(np.ascontiguousarray(bgr, np.uint8).reshape(height, width, 3))
    _encode(pixels, width, _transforms(matrix, full_range)[0], _planes(frame), 0, height)
    return frame


def corrected(frame: av.VideoFrame, matrix: int, full_range: bool, grid: np.ndarray) -> av.VideoFrame:
    """Exactly what `to_bgr`, `apply_grid` and `from_bgr` give, in one pass whose BGR never leaves the cache.

    The grid cannot simply be composed with the YUV matrix, because BGR is clipped both before it and after it.
    """
    width, height = frame.width, frame.height
    result, work = av.VideoFrame(width, height, "yuv420p"), workspace(grid, width, 3)
    strip, edge = np.empty((TILE_ROWS + 1) * width * 3, np.uint8), np.zeros(TILE_ROWS * LANES * 3, np.uint8)
    _correct(_planes(frame), _planes(result), width, height, *_transforms(matrix, full_range), work, strip, edge)
    return result


def _planes(frame: av.VideoFrame) -> _Planes:
    if not holds(frame.format.name, frame.width, frame.height):
        raise ValueError(f"a {frame.width}x{frame.height} {frame.format.name} frame is not 8-bit 4:2:0 with even sides")
    return tuple((plane.buffer_ptr, plane.line_size) for plane in frame.planes)


@cache
def _transforms(matrix: int, full_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """BGR to YUV and back, in fixed point."""
    red, blue = LUMA_WEIGHTS[matrix]
    luma = np.array([blue, 1 - red - blue, red])
    gains = np.array([luma, ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)])
    forward = np.eye(4)
    forward[:3, :3] = gains if full_range else gains * [[219], [224], [224]] / 255
    forward[:3, 3] = 0 if full_range else 16, 128, 128
    return fixed_point(forward)


@compiled
def _correct(
    source: _Planes,
    target: _Planes,
    width: int,
    height: int,
    to_yuv: np.ndarray,
    back: np.ndarray,
    work: Workspace,
    strip: np.ndarray,
    edge: np.ndarray,
) -> None:
    pixel, stride, all_rows = (np.uint8(0), np.uint8(0), np.uint8(0)), 3 * width, np.arange(height)
    for band in range(work.grid.shape[2] + 1):
        top, bottom = band_start(work, band, height), band_start(work, band + 1, height)
        prepared = prepare_band(work, pixel, band, top, bottom, height)
        for y in range(top, bottom, TILE_ROWS):
            # Two rows share their chroma, so a last row with no partner waits at the top of the next strip.
            waiting, rows = y % 2, min(TILE_ROWS, bottom - y)
            _decode(source, all_rows[y : y + rows], width, back, strip[waiting * stride :])
            correct_strip(strip, strip, pixel, width, edge, prepared, y - top, waiting, rows)
            _encode(strip, width, to_yuv, target, y - waiting, waiting + rows)
            if (waiting + rows) % 2:
                last = strip[(waiting + rows - 1) * stride :]
                for index in range(stride):
                    strip[index] = last[index]


@compiled
def _decode(planes: _Planes, rows: np.ndarray, width: int, matrix: np.ndarray, bgr: np.ndarray) -> None:
    for index, row in enumerate(rows):
        yuv = _row(planes[0], row), _row(planes[1], row // 2), _row(planes[2], row // 2)
        decode_row(yuv, np.intp(bgr.ctypes.data) + 3 * width * index, width, np.intp(matrix.ctypes.data))


@compiled
def _encode(bgr: np.ndarray, width: int, matrix: np.ndarray, planes: _Planes, top: int, rows: int) -> None:
    """Write the whole pairs among the first rows of `bgr` into the planes, from the even row `top` on."""
    for row in range(top, top + rows - 1, 2):
        yuv = _row(planes[0], row), _row(planes[0], row + 1), _row(planes[1], row // 2), _row(planes[2], row // 2)
        encode_rows(np.intp(bgr.ctypes.data) + 3 * width * (row - top), yuv, width, np.intp(matrix.ctypes.data))


@compiled(inline="always")
def _row(plane: tuple[int, int], row: int) -> int:
    return plane[0] + row * plane[1]
