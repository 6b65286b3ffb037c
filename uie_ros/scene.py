"""A synthetic frame for timing a backend and for checking an engine."""

import cv2
import numpy as np


def scene(width: int, height: int, seed: int = 0) -> np.ndarray:
    """A blue-green BGR frame with detail at every scale, so that codecs and histograms work as on real footage."""
    rng = np.random.default_rng(seed)
    relief = np.zeros((height, width, 3), np.float32)
    for cells, amplitude in ((3, 22), (12, 14), (60, 8), (300, 4)):
        coarse = rng.normal(0, amplitude, (cells, cells, 1)) + rng.normal(0, amplitude / 4, (cells, cells, 3))
        relief += cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    grain = rng.integers(-1, 2, relief.shape, np.int8)
    contrast, water = np.array([[0.9, 1, 0.5], [130, 140, 50]], np.float32)
    return (relief * contrast + water + grain).clip(0, 255).astype(np.uint8)
