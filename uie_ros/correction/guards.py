"""Guards for a model whose grids are not bounded by their form: limits on gain and on clipping, and a stretch.

Compiled, because between frames the caches are cold, and dozens of small numpy calls then cost half a millisecond.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from uie_ros.correction.grid import LEVEL, WIDE_RANGE, corrected_samples, ramp
from uie_ros.correction.limits import detail_share, faded, light_share
from uie_ros.correction.thumbnail import Thumbnail
from uie_ros.jit import compiled
from uie_ros.settings import MAX_NOISE_GAIN

TAIL = 0.005  # the share of pixels beyond each end of a channel's range
_SATURATED = 253
# Where each end of a channel's range may lie, at contrast 0 and at contrast 1. A good picture clips a little, so the
# network may too. The stretch stops short of white, since the range is only estimated.
_LOW_END = ((-0.05, 1.0), (0.0, 0.03))
_HIGH_END = ((0.0, 1.06), (0.95, 0.97))
_MAX_STRETCH = 1.8
_NEW_REDNESS = 10 * LEVEL  # how far a whole cell may newly have red above green
_RED_SIGNAL = (0.02, 0.1)  # red over green (at least 0.3) where red starts to be amplified, and fully is
_BINS = 2048


def guarded_grids(grid: np.ndarray, thumbnail: Thumbnail) -> np.ndarray:
    """(2, 3, 4, G, G): the correction at contrast 0 and at contrast 1."""
    grids = np.empty((2, *grid.shape), np.float32)
    _limit(grid, thumbnail.samples, corrected_samples(grid, thumbnail.samples), thumbnail.colours, grids)
    # Stretched to fit one dark fish, empty water would turn white.
    return faded(grids, light_share(thumbnail) * detail_share(thumbnail.colours))


@register_jitable
def widening(low: Any, high: Any, new_low: Any, new_high: Any, most: float) -> tuple[Any, Any]:
    """The gain and offset that take a range to the new one, or as far toward it as a gain of `most` allows."""
    span, growth = high - low + 1e-4, (new_high - new_low) - (high - low)
    share = np.minimum(1, (most - 1) * span / np.maximum(growth, 1e-9))
    gain = 1 + share * growth / span
    return gain, low + share * (new_low - low) - gain * low


@compiled
def _limit(grid: np.ndarray, samples: np.ndarray, result: np.ndarray, colours: np.ndarray, grids: np.ndarray) -> None:
    signal, faint_red = _red_signal(colours)
    for channel in range(3):
        low, high = _channel_range(samples, result, channel)
        for contrast in range(2):
            new_low = min(max(low, _LOW_END[contrast][0]), _LOW_END[contrast][1])
            new_high = min(max(high, _HIGH_END[contrast][0]), _HIGH_END[contrast][1])
            gain, offset = widening(low, high, new_low, new_high, _MAX_STRETCH)
            _scale_row(grid[channel], gain, offset, colours, signal, faint_red, grids[contrast, channel])
    _remove_red_cast(grids[1], colours)


@compiled
def _channel_range(samples: np.ndarray, result: np.ndarray, channel: int) -> tuple[float, float]:
    counts, counted = np.zeros(_BINS, np.int32), 0
    for y, x in np.ndindex(samples.shape[:2]):
        # Lamps and glints would set the range, and make it jump as they come and go.
        if samples[y, x, 1] < _SATURATED or max(samples[y, x, 0], samples[y, x, 2]) < _SATURATED:
            counts[result[y, x, channel] // (65536 // _BINS)] += 1
            counted += 1
    if counted == 0:
        return 0.0, 1.0
    low, high, tail = -1, _BINS, TAIL * counted
    below = above = 0
    while below <= tail:
        low += 1
        below += counts[low]
    while above <= tail:
        high -= 1
        above += counts[high]
    step = (WIDE_RANGE[1] - WIDE_RANGE[0]) / _BINS
    return WIDE_RANGE[0] + (low + 0.5) * step, WIDE_RANGE[0] + (high + 0.5) * step


@compiled
def _red_signal(colours: np.ndarray) -> tuple[np.ndarray, float]:
    """How much signal red holds in each cell, from 0 to 1, and the mean red of the cells where it holds none."""
    signal = np.empty(colours.shape[1:])
    red = dead = 0.0
    for y, x in np.ndindex(signal.shape):
        signal[y, x] = present = ramp(colours[2, y, x] / max(colours[1, y, x], 0.3), *_RED_SIGNAL)
        red += (1 - present) * float(colours[2, y, x])
        dead += 1 - present
    return signal, red / (dead + 1e-9)


@compiled
def _scale_row(
    row: np.ndarray,
    gain: float,
    offset: float,
    colours: np.ndarray,
    signal: np.ndarray,
    faint_red: float,
    out: np.ndarray,
) -> None:
    """Each cell's mean colour gets the gain and offset. Its noise, coloured or grey, gets no more than the cap."""
    for y, x in np.ndindex(colours.shape[1:]):
        blue, green, red = row[0, y, x], row[1, y, x], row[2, y, x]
        noise_gain = max(np.sqrt(blue * blue + green * green + red * red), abs(blue + green + red))
        capped = min(gain, MAX_NOISE_GAIN / noise_gain)
        # A dead red channel holds only a codec's blotches.
        most_red = 1 + MAX_NOISE_GAIN * signal[y, x]
        out[0, y, x], out[1, y, x] = capped * blue, capped * green
        out[2, y, x] = min(max(capped * red, -most_red), most_red)
        out[3, y, x] = gain * (_weighed(row, colours, y, x) + row[3, y, x]) + offset - _weighed(out, colours, y, x)
        # Some blotches are as large as a cell, so where red is dead, the cell's own is not amplified either.
        out[3, y, x] -= (1 - signal[y, x]) * (gain * red - out[2, y, x]) * (colours[2, y, x] - faint_red)


@compiled
def _remove_red_cast(grid: np.ndarray, colours: np.ndarray) -> None:
    """Desaturate wide areas that the correction has turned red, as it tends to in hazy green water."""
    cells = colours.shape[1]
    shares = np.zeros((cells, cells))
    for y, x in np.ndindex(cells, cells):
        redness = _weighed(grid[2], colours, y, x) + grid[2, 3, y, x]
        redness -= _weighed(grid[1], colours, y, x) + grid[1, 3, y, x]
        excess = redness - max(colours[2, y, x] - colours[1, y, x], 0) - _NEW_REDNESS
        if excess > 0:
            shares[y, x] = excess / redness
    for y, x in np.ndindex(cells, cells):
        around = shares[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        share = around.sum() / around.size
        for column in range(4):
            grey = (grid[0, column, y, x] + grid[1, column, y, x] + grid[2, column, y, x]) / 3
            for channel in range(3):
                grid[channel, column, y, x] += share * (grey - grid[channel, column, y, x])


@register_jitable
def _weighed(row: np.ndarray, colours: np.ndarray, y: int, x: int) -> float:
    """What one row of a cell's matrix makes of that cell's colour, before its offset."""
    return row[0, y, x] * colours[0, y, x] + row[1, y, x] * colours[1, y, x] + row[2, y, x] * colours[2, y, x]
