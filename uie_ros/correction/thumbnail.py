"""A small copy of a frame, whose cost does not grow with the frame."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from uie_ros.correction.mask import fill_hidden
from uie_ros.jit import compiled, read_only
from uie_ros.settings import GRID_CELLS

_TAPS = 4  # A thumbnail pixel averages this many frame pixels across, by as many down.
_EXTREME = 6 / 255  # Borders and overlay text lie within this distance of black or of white.


class Thumbnail(NamedTuple):
    """All are BGR. Averaging narrows a histogram, so statistics come from the samples."""

    pixels: np.ndarray  # float32 (3, size, size) in [0, 1], with hidden parts filled in
    samples: np.ndarray  # uint8 (size, size, 3): one frame pixel for each thumbnail pixel, or white if it is masked
    colours: np.ndarray  # float32 (3, G, G): the mean of each cell of the grid
    brightest: float  # the highest of those means before anything is filled in


class Sampler:
    """Makes thumbnails of one size. It never looks where `mask`, a boolean picture of any size, is False.

    With `hide_extremes` it also passes over black and white pixels, which removes borders, bars and overlay text.
    """

    def __init__(self, size: int, mask: np.ndarray | None = None, hide_extremes: bool = False) -> None:
        self._size, self._margin = size, _EXTREME if hide_extremes else -1
        mask = np.ones((1, 1), bool) if mask is None else mask
        rows, columns = _positions(*mask.shape, size)
        self._allowed = mask[rows[:, None], np.tile(columns, (size, 1))].astype(np.uint8)

    def rows(self, height: int) -> np.ndarray:
        """The rows that are read in a frame of this height. From a picture of only these, each is read in turn."""
        return _positions(height, 1, self._size)[0].copy()

    def __call__(self, frame: np.ndarray) -> Thumbnail:
        """`frame` is C-contiguous, BGR or mono, uint8 or uint16."""
        (height, width), size, white = frame.shape[:2], self._size, 256**frame.itemsize - 1
        sums, samples = np.empty((4, size, size), np.float32), np.empty((size, size, 3), np.uint8)
        channels, taps = frame.size // (height * width), (*_positions(height, width, size), self._allowed)
        _gather(read_only(frame), channels, width * channels, *taps, white, round(self._margin * white), sums, samples)
        pixels = sums[:3]
        brightest = float(cell_means(pixels).max())
        fill_hidden(pixels, sums[3])
        return Thumbnail(pixels, samples, cell_means(pixels), brightest)


def cell_means(planes: np.ndarray) -> np.ndarray:
    """The mean of (K, size, size) planes over each cell, as (K, G, G)."""
    shares = _cell_shares(planes.shape[-1])
    return shares.T @ planes @ shares


@lru_cache(maxsize=8)
def _cell_shares(size: int) -> np.ndarray:
    return cv2.resize(np.eye(size, dtype=np.float32), (GRID_CELLS, size), interpolation=cv2.INTER_AREA)


@lru_cache(maxsize=64)
def _positions(height: int, width: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    places = _places(size)
    return (places[0] * height).astype(np.uintp), (places[1:] * width).astype(np.uintp)


@lru_cache(maxsize=8)
def _places(size: int) -> np.ndarray:
    """Evenly spread but irregular, so that nets, gratings and charts do not alias into false colour."""
    count = size * _TAPS
    return (np.arange(count) + np.random.default_rng(0).random((1 + _TAPS, count))) / count


@compiled
def _gather(
    pixels: np.ndarray,
    channels: int,
    row_length: int,
    rows: np.ndarray,
    columns: np.ndarray,
    allowed: np.ndarray,
    white: int,
    margin: int,
    sums: np.ndarray,
    samples: np.ndarray,
) -> None:
    """`sums` gets the blue, green, red and count of each thumbnail pixel's visible taps, as shares of the most."""
    size = len(samples)
    # Unsigned indices spare Numba's check for negative ones.
    stride, to_green = np.uintp(channels), np.uintp(channels // 3)
    to_red = to_green + to_green
    scale, to_byte = np.float32(1 / (white * _TAPS * _TAPS)), np.float32(255 / white)
    # Taps are copied out first, so that the arithmetic runs over plain rows, which the compiler vectorises.
    taps, totals = np.empty((3, size * _TAPS), np.int32), np.empty((4, size * _TAPS), np.int32)
    low, high = np.int32(margin), np.int32(white - margin)
    for y in range(size):
        totals[:] = 0
        for down in range(_TAPS):
            row = y * _TAPS + down
            start = rows[row] * np.uintp(row_length)
            for tap in range(size * _TAPS):
                at = start + columns[down, tap] * stride
                taps[0, tap], taps[1, tap], taps[2, tap] = pixels[at], pixels[at + to_green], pixels[at + to_red]
            for tap in range(size * _TAPS):
                blue, green, red = taps[0, tap], taps[1, tap], taps[2, tap]
                seen = (allowed[row, tap] > 0) & (max(blue, green, red) > low) & (min(blue, green, red) < high)
                totals[0, tap] += blue if seen else 0
                totals[1, tap] += green if seen else 0
                totals[2, tap] += red if seen else 0
                totals[3, tap] += white if seen else 0
            if down in (1, 2):
                # The tap taken varies from pixel to pixel, so that samples are centred on average.
                for x in range(down - 1, size, 2):
                    tap = x * _TAPS + 1 + (y & 1)
                    for channel in range(3):
                        samples[y, x, channel] = taps[channel, tap] * to_byte + 0.5 if allowed[row, tap] else 255
        for plane in range(4):
            for x in range(size):
                total = 0
                for across in range(_TAPS):
                    total += totals[plane, x * _TAPS + across]
                sums[plane, y, x] = np.float32(total) * scale
        for x in range(size):
            # Where most taps are hidden, the others are the soft edge of a letter or a border.
            if sums[3, y, x] < 0.75:
                sums[:, y, x] *= max(4 * sums[3, y, x] - 2, 0)
