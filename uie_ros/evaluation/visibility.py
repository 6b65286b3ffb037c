"""Scores that need no references: how well a picture is lit, and over how much of it features can be matched."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

import cv2
import numpy as np

from uie_ros.evaluation.report import Row

Item = TypeVar("Item")

SIDE = 640  # Pictures are scored with this many pixels along their longer side.
_TILES = (12, 9)
_DARK_LEVEL = 40
_FEATURES, _TOLERANCE = 5000, 3  # The tolerance is in pixels.
_TURN_DEGREES, _ZOOM, _NOISE = 6, 1.05, 2  # These make the second view differ from the first.


class EvenSample(Generic[Item]):
    """Keeps 12 to 24 evenly spaced items of a sequence whose length is not known in advance."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._step = 1

    def watch(self, sequence: Iterable[Item]) -> Iterator[Item]:
        for index, item in enumerate(sequence):
            if index % self._step == 0:
                self.items.append(item)
            if len(self.items) > 24:
                self.items, self._step = self.items[::2], 2 * self._step
            yield item


def visibility_scores(picture: np.ndarray, methods: Mapping[str, Callable[[np.ndarray], np.ndarray]]) -> dict[str, Row]:
    """Each method's scores on a BGR picture of any size."""
    picture = _resized(picture)
    first, second, motion = _two_views(picture)
    scores: dict[str, Row] = {}
    for name, method in methods.items():
        whole, *views = (cv2.cvtColor(method(each), cv2.COLOR_BGR2GRAY) for each in (picture, first, second))
        scores[name] = {**_lighting(whole), "orb_coverage": _coverage(views, motion)}
    return scores


def _resized(picture: np.ndarray) -> np.ndarray:
    size = [max(round(side * SIDE / max(picture.shape[:2])), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _lighting(grey: np.ndarray) -> Row:
    # A few levels are added to both, so that the ratio stays finite in the dark.
    dim, bright = np.percentile(cv2.resize(grey, _TILES, interpolation=cv2.INTER_AREA), (10, 90)) + 5
    return {"dark_share": np.count_nonzero(grey < _DARK_LEVEL) / grey.size, "unevenness": float(bright / dim)}


def _two_views(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture and a turned copy, each with its own sensor noise, and the transform from one to the other."""
    size, random = picture.shape[1::-1], np.random.default_rng(0)
    motion = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), _TURN_DEGREES, _ZOOM)
    views = np.stack([picture, cv2.warpAffine(picture, motion, size, borderMode=cv2.BORDER_REFLECT)])
    first, second = np.rint(random.normal(views, _NOISE)).clip(0, 255).astype(np.uint8)
    return first, second, motion


def _coverage(views: list[np.ndarray], motion: np.ndarray) -> float:
    """The share of tiles that hold an ORB match which agrees with the known motion."""
    orb = cv2.ORB.create(_FEATURES)
    if min(views[0].shape) <= 2 * orb.getEdgeThreshold():
        return 0.0
    (starts, first), (ends, second) = (orb.detectAndCompute(view, None) for view in views)
    if not (starts and ends):
        return 0.0
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first, second)
    start, end = np.array([(starts[each.queryIdx].pt, ends[each.trainIdx].pt) for each in matches]).swapaxes(0, 1)
    agrees = np.hypot(*(start @ motion[:, :2].T + motion[:, 2] - end).T) < _TOLERANCE
    height, width = views[0].shape
    tiles = (start[agrees] * _TILES / (width, height)).astype(int)
    return len(np.unique(tiles, axis=0)) / math.prod(_TILES)
