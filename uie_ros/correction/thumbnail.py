"""A small copy of a frame, whose cost does not grow with the frame."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from uie_ros.jit import compiled, read_only
from uie_ros.settings import GRID_CELLS

_TAPS = 4  # a thumbnail pixel averages this many frame pixels across, by as many down


class Thumbnail(NamedTuple):
    """All are BGR. Averaging narrows a histogram, so statistics come from the samples."""

    pixels: np.ndarray  # float32 (3, size, size) in [0, 1]
    samples: np.ndarray  # uint8 (size, size, 3): one frame pixel for each thumbnail pixel
    colours: np.ndarray  # float32 (3, G, G): the mean of each cell of the grid


def make_thumbnail(frame: np.ndarray, size: int) -> Thumbnail:
    """`frame` is C-contiguous, BGR or mono, uint8 or uint16."""
    height, width = frame.shape[:2]
    channels = frame.size // (height * width)
    thumbnail, samples = np.empty((3, size, size), np.float32), np.empty((size, size, 3), np.uint8)
    rows, columns = _positions(height, width, size)
    _gather(read_only(frame), channels, width * channels, rows, columns, 256**frame.itemsize - 1, thumbnail, samples)
    return Thumbnail(thumbnail, samples, cell_means(thumbnail))


def cell_means(planes: np.ndarray) -> np.ndarray:
    """The mean of (K, size, size) planes over each cell, as (K, G, G)."""
    shares = _cell_shares(planes.shape[-1])
    return shares.T @ planes @ shares


@lru_cache(maxsize=8)
def _cell_shares(size: int) -> np.ndarray:
    return cv2.resize(np.eye(size, dtype=np.float32), (GRID_CELLS, size), interpolation=cv2.INTER_AREA)


@lru_cache(maxsize=64)
def _positions(height: int, width: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread but irregular, so that nets, gratings and charts do not alias into false colour."""
    count = size * _TAPS
    jitter = np.random.default_rng(0).random((1 + _TAPS, count))
    places = (np.arange(count) + jitter) / count
    return (places[0] * height).astype(np.uintp), (places[1:] * width).astype(np.uintp)


@compiled
def _gather(
    pixels: np.ndarray,
    channels: int,
    row_length: int,
    rows: np.ndarray,
    columns: np.ndarray,
    white: int,
    thumbnail: np.ndarray,
    samples: np.ndarray,
) -> None:
    size = len(samples)
    # Unsigned indices spare Numba's check for negative ones.
    stride, to_green = np.uintp(channels), np.uintp(channels // 3)
    to_red = to_green + to_green
    scale, to_byte = np.float32(1 / (white * _TAPS * _TAPS)), np.float32(255 / white)
    for y in range(size):
        for x in range(size):
            blue = green = red = 0
            for down in range(_TAPS):
                start = rows[np.uintp(y * _TAPS + down)] * np.uintp(row_length)
                for across in range(_TAPS):
                    at = start + columns[down, np.uintp(x * _TAPS + across)] * stride
                    blue += pixels[at]
                    green += pixels[at + to_green]
                    red += pixels[at + to_red]
            thumbnail[0, y, x] = np.float32(blue) * scale
            thumbnail[1, y, x] = np.float32(green) * scale
            thumbnail[2, y, x] = np.float32(red) * scale
            # The tap taken varies from pixel to pixel, so that samples are centred on average.
            down, across = 1 + (x & 1), 1 + (y & 1)
            at = rows[y * _TAPS + down] * np.uintp(row_length) + columns[down, x * _TAPS + across] * stride
            for channel in range(3):
                samples[y, x, channel] = np.float32(pixels[at + np.uintp(channel) * to_green]) * to_byte + 0.5
