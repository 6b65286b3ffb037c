"""Scores that compare an image with a reference of the same size."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from uie_ros.errors import InputError
from uie_ros.metrics.pixels import as_bgr8

MAX_PSNR = 100.0  # Identical images score this, so that means and JSON stay finite.

_WINDOW = 11
_STRIP_ROWS = 64
_GAUSSIAN = cv2.getGaussianKernel(_WINDOW, 1.5)


def mse(reference: np.ndarray, image: np.ndarray) -> float:
    """Mean squared error on the 0..255 scale."""
    reference, image = _pair(reference, image)
    return cv2.norm(reference, image, cv2.NORM_L2SQR) / image.size


def psnr(reference: np.ndarray, image: np.ndarray) -> float:
    """Peak signal-to-noise ratio in dB over all three channels, at most MAX_PSNR."""
    error = mse(reference, image)
    return min(10 * math.log10(255**2 / error), MAX_PSNR) if error else MAX_PSNR


def ssim(reference: np.ndarray, image: np.ndarray) -> float:
    """Structural similarity (Wang et al., 2004) with a Gaussian window, averaged over the channels."""
    channels = map(cv2.split, _pair(reference, image, _WINDOW))
    return fmean(_mean_over_windows(_similarity, x, y) for x, y in zip(*channels, strict=True))


def pcqi(baseline: np.ndarray, image: np.ndarray) -> float:
    """Patch-based contrast quality (Wang et al., 2015): above 1, `image` has the greater contrast."""
    x, y = (cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) for bgr in _pair(baseline, image, _WINDOW))
    return _mean_over_windows(_contrast_quality, x, y)


def _pair(first: np.ndarray, second: np.ndarray, smallest_side: int = 1) -> tuple[np.ndarray, np.ndarray]:
    first, second = as_bgr8(first, smallest_side), as_bgr8(second, smallest_side)
    if first.shape != second.shape:
        sizes = " and ".join(f"{image.shape[1]}x{image.shape[0]}" for image in (first, second))
        raise InputError(f"images of different sizes cannot be compared: {sizes}")
    return first, second


class _Moments(NamedTuple):
    mean_x: np.ndarray
    mean_y: np.ndarray
    variance_x: np.ndarray
    variance_y: np.ndarray
    covariance: np.ndarray


def _similarity(local: _Moments) -> np.ndarray:
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    brightness = (2 * local.mean_x * local.mean_y + c1) / (local.mean_x**2 + local.mean_y**2 + c1)
    return brightness * (2 * local.covariance + c2) / (local.variance_x + local.variance_y + c2)


def _contrast_quality(local: _Moments) -> np.ndarray:
    variance_x, variance_y = local.variance_x.clip(0), local.variance_y.clip(0)
    contrast = 4 / np.pi * np.arctan((local.covariance + 3) / (variance_x + 3))
    structure = (local.covariance + 3) / (np.sqrt(variance_x * variance_y) + 3)
    return contrast * structure * np.exp(-np.abs(local.mean_x - local.mean_y) / 256)


def _mean_over_windows(score: Callable[[_Moments], np.ndarray], x: np.ndarray, y: np.ndarray) -> float:
    """Average `score` wherever the window lies wholly inside the image, a strip at a time to bound memory."""
    rows, columns = (side - _WINDOW + 1 for side in x.shape)
    strips = (slice(top, top + _STRIP_ROWS + _WINDOW - 1) for top in range(0, rows, _STRIP_ROWS))
    return float(sum(score(_local_moments(x[strip], y[strip])).sum() for strip in strips)) / (rows * columns)


def _local_moments(x: np.ndarray, y: np.ndarray) -> _Moments:
    def local_mean(plane: np.ndarray) -> np.ndarray:
        margin = _WINDOW // 2
        return cv2.sepFilter2D(plane, -1, _GAUSSIAN, _GAUSSIAN)[margin:-margin, margin:-margin]

    x, y = x.astype(np.float64), y.astype(np.float64)
    mean_x, mean_y = local_mean(x), local_mean(y)
    variance_x, variance_y = local_mean(x * x) - mean_x**2, local_mean(y * y) - mean_y**2
    return _Moments(mean_x, mean_y, variance_x, variance_y, local_mean(x * y) - mean_x * mean_y)
