"""The passes over every pixel that UIQM and UCIQE need. They release the GIL, so scoring stalls no frame."""

import numpy as np

from uie_ros.jit import compiled

BLOCK = 10


@compiled(fastmath=True)
def count_opponents(bgr: np.ndarray, red_green: np.ndarray, yellow_blue: np.ndarray) -> None:
    """Add the flat `bgr` to the histograms of R - G + 255 and R + G - 2B + 510."""
    for i in range(bgr.size // 3):
        blue, green, red = np.int64(bgr[3 * i]), np.int64(bgr[3 * i + 1]), np.int64(bgr[3 * i + 2])
        # An unsigned index spares Numba's check for negative ones.
        red_green[np.uint64(red - green + 255)] += 1
        yellow_blue[np.uint64(red + green - 2 * blue + 510)] += 1


@compiled(fastmath=True)
def edge_extremes(padded: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> None:
    """Find the range of (Sobel magnitude x value) squared down each column of each band of BLOCK rows.

    `padded` is the image with a border of one pixel, each row flat, so a neighbour is three samples away.
    """
    for band in range(lowest.shape[0]):
        low, high = lowest[band], highest[band]
        for y in range(band * BLOCK, (band + 1) * BLOCK):
            above, row, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(low.size):
                falling = np.float32(below[x + 6]) - np.float32(above[x])
                rising = np.float32(above[x + 6]) - np.float32(below[x])
                across = np.float32(row[x + 6]) - np.float32(row[x])
                down = np.float32(below[x + 3]) - np.float32(above[x + 3])
                dx, dy = falling + rising + across + across, falling - rising + down + down
                value = np.float32(row[x + 3])
                edge = (dx * dx + dy * dy) * (value * value)
                low[x] = edge if edge < low[x] else low[x]
                high[x] = edge if edge > high[x] else high[x]


@compiled(fastmath=True)
def chroma_sums(lab: np.ndarray, lightness_counts: np.ndarray) -> tuple[float, float]:
    """Sum the chroma and the saturation of the flat 8-bit `lab`, and count its lightness levels."""
    chroma = saturation = 0.0
    for i in range(lab.size // 3):
        lightness, a, b = np.float32(lab[3 * i]), np.float32(lab[3 * i + 1]), np.float32(lab[3 * i + 2])
        squared = a * a + b * b
        chroma += np.sqrt(np.float64(squared))  # The score's root would magnify float32's error on flat images.
        saturation += np.sqrt(squared / (squared + lightness * lightness))
    for i in range(lab.size // 3):
        lightness_counts[lab[3 * i]] += 1
    return chroma, saturation


@compiled(fastmath=True)
def chroma_deviation(lab: np.ndarray, mean_squared: float) -> float:
    """Sum |1 - mean chroma squared / chroma squared| over the flat 8-bit `lab`."""
    total = 0.0
    for i in range(lab.size // 3):
        a, b = np.float32(lab[3 * i + 1]), np.float32(lab[3 * i + 2])
        total += abs(1.0 - mean_squared / np.float64(a * a + b * b))
    return total
