"""UIQM (Panetta, Gao and Agaian, 2016) and UCIQE (Yang and Sowmya, 2015), which need no reference.

Both keep the quirks of the implementations that published figures come from; docs/metrics.md lists them.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from uie_ros.jit import read_only
from uie_ros.metrics import kernels
from uie_ros.metrics.kernels import BLOCK
from uie_ros.metrics.pixels import as_bgr8

# These weigh blue, green and red. Luma has 0.114 for blue, but the published code has 0.144.
_SHARPNESS_WEIGHTS = (0.144, 0.587, 0.299)


class UiqmParts(NamedTuple):
    uicm: float
    uism: float
    uiconm: float

    @property
    def uiqm(self) -> float:
        return 0.0282 * self.uicm + 0.2953 * self.uism + 3.5753 * self.uiconm


def uiqm(bgr: np.ndarray) -> float:
    """Underwater image quality. It depends strongly on the image's size, so always report that too."""
    return uiqm_parts(bgr).uiqm


def uiqm_parts(bgr: np.ndarray) -> UiqmParts:
    bgr = as_bgr8(bgr, BLOCK)
    return UiqmParts(uicm(bgr), uism(bgr), uiconm(bgr))


def uicm(bgr: np.ndarray) -> float:
    """Colourfulness: the spread of the two opponent colours, less their cast."""
    red_green, yellow_blue = np.zeros(511, np.int64), np.zeros(1021, np.int64)
    kernels.count_opponents(read_only(as_bgr8(bgr).ravel()), red_green, yellow_blue)
    (mean_rg, variance_rg), (mean_yb, variance_yb) = (
        _trimmed_moments(red_green),
        _trimmed_moments(yellow_blue),
    )
    return -0.0268 * math.hypot(mean_rg, mean_yb) + 0.1586 * math.sqrt(variance_rg + variance_yb)


def uism(bgr: np.ndarray) -> float:
    """Sharpness: the mean log range of each block's edges."""
    bgr = as_bgr8(bgr, BLOCK)
    rows, columns = bgr.shape[0] // BLOCK, bgr.shape[1] // BLOCK
    padded = cv2.copyMakeBorder(bgr, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    lowest = np.full((rows, columns * BLOCK, 3), np.finfo(np.float32).max, np.float32)
    highest = np.zeros_like(lowest)
    kernels.edge_extremes(padded.reshape(len(padded), -1), lowest.reshape(rows, -1), highest.reshape(rows, -1))
    low, high = _block_extremes(lowest, highest)
    ratio = np.divide(high, low, out=np.ones_like(low), where=low > 0)
    # The edges are squared, which supplies the factor 2 of the definition.
    return float(np.dot(cv2.mean(np.log(ratio))[:3], _SHARPNESS_WEIGHTS))


def uiconm(bgr: np.ndarray) -> float:
    """Contrast: the entropy of each block's Michelson contrast, with the channels pooled."""
    bgr = as_bgr8(bgr, BLOCK)
    rows, columns = bgr.shape[0] // BLOCK, bgr.shape[1] // BLOCK
    bands = bgr[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, -1, 3)
    low, high = _block_extremes(bands.min(axis=1), bands.max(axis=1))
    low, high = low.min(axis=2).astype(np.float64), high.max(axis=2).astype(np.float64)
    contrast = np.divide(high - low, high + low, out=np.ones_like(low), where=high > low)
    return float(np.mean(contrast * np.log(1 / contrast)))


def uciqe(bgr: np.ndarray) -> float:
    """Underwater colour image quality: chroma spread, lightness range and saturation in 8-bit Lab."""
    lab = cv2.cvtColor(as_bgr8(bgr), cv2.COLOR_BGR2Lab).ravel()
    pixels = lab.size // 3
    counts = np.zeros(256, np.int64)
    chroma, saturation = kernels.chroma_sums(lab, counts)
    spread = math.sqrt(kernels.chroma_deviation(lab, (chroma / pixels) ** 2) / pixels)
    percent = 100 * counts.cumsum()
    contrast = (np.argmax(percent >= 99 * pixels) - np.argmax(percent > pixels)) / 255
    return float(0.4680 * spread + 0.2745 * contrast + 0.2576 * saturation / pixels)


def _trimmed_moments(counts: np.ndarray) -> tuple[float, float]:
    """From a histogram over -255..255: the mean without each outer tenth, and the variance about it."""
    values = np.linspace(-255, 255, counts.size)
    total = int(counts.sum())
    below, above = math.ceil(0.1 * total), math.floor(0.1 * total)
    # The published code also drops the first entry that it means to keep.
    kept = np.diff(counts.cumsum().clip(below + 1, total - above), prepend=min(below + 1, total - above))
    mean = float(kept @ values) / max(total - below - above, 1)
    return mean, float(counts @ (values - mean) ** 2) / total


def _block_extremes(lowest: np.ndarray, highest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reduce each band's extremes by column to extremes by block."""
    window = np.ones((1, BLOCK), np.uint8)
    low, high = cv2.erode(lowest, window, anchor=(0, 0)), cv2.dilate(highest, window, anchor=(0, 0))
    return low[:, ::BLOCK].copy(), high[:, ::BLOCK].copy()
