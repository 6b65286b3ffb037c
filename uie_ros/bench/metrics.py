"""UIQM and UCIQE at full size, beside the classical baseline."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from uie_ros.bench.comparison import Comparison
from uie_ros.evaluation.baselines import grey_world_clahe
from uie_ros.metrics import uciqe, uiqm
from uie_ros.scene import scene
from uie_ros.timing import median_ms


def measure() -> Iterator[Comparison]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        for width, height in ((320, 240), (1920, 1080), (3840, 2160)):
            frame = scene(width, height, 0)
            ours, theirs = median_ms(partial(_score, frame), partial(grey_world_clahe, frame))
            yield Comparison(f"UIQM + UCIQE, {width}x{height}, one thread", ours, "grey world + CLAHE", theirs)
    finally:
        cv2.setNumThreads(threads)


def _score(frame: np.ndarray) -> tuple[float, float]:
    return uiqm(frame), uciqe(frame)
