"""Batches as a function of the step number, so that a resumed run sees just what an unbroken one would."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from uie_ros.correction.thumbnail import make_thumbnail
from uie_ros.training.dataset import PairDataset
from uie_ros.training.degrade import degrade
from uie_ros.training.recipe import Recipe
from uie_ros.training.weights import NetworkConfig


class Batch(NamedTuple):
    """RGB NCHW in [0, 1]. A grid found from `seen` is applied to `pixels`; an image head uses `seen` alone."""

    seen: Tensor
    pixels: Tensor
    reference: Tensor


class TrainingBatches(Dataset[Batch]):
    """Item i is this process's share of step i."""

    def __init__(self, dataset: PairDataset, recipe: Recipe, config: NetworkConfig, rank: int, world: int) -> None:
        self._dataset, self._recipe, self._config = dataset, recipe, config
        self._rank, self._world = rank, world

    def __getitem__(self, step: int) -> Batch:
        first = step * self._recipe.batch
        places = range(first + self._rank, first + self._recipe.batch, self._world)
        seen, reference = map(np.stack, zip(*map(self._example, places), strict=True))
        return _batch(seen[:, 0], seen[:, -1], reference[:, -1])

    def _example(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        seed, augment = self._recipe.seed, self._recipe.augment
        epoch, index = divmod(place, len(self._dataset))
        rng = np.random.default_rng([seed, 1, place])
        both = self._dataset[_order(seed, epoch, len(self._dataset))[index]]
        side = both.shape[1]
        # Squaring favours large crops: references depend on the whole scene.
        height, width = (round(side * (1 - (1 - augment.crop) * share**2)) for share in rng.random(2))
        top, left = rng.integers(side - height + 1), rng.integers(side - width + 1)
        seen, reference = (_views(each[top : top + height, left : left + width], self._config) for each in both)
        if augment.flip and rng.random() < 0.5:
            seen, reference = seen[..., ::-1], reference[..., ::-1]
        return degrade(seen, reference, augment, rng)


class ValidationBatches(Dataset[Batch]):
    """Whole pairs, unchanged. A grid is judged on every pixel."""

    def __init__(self, dataset: PairDataset, batch: int, config: NetworkConfig) -> None:
        self._dataset, self._batch, self._config = dataset, batch, config

    def __len__(self) -> int:
        return -(-len(self._dataset) // self._batch)

    def __getitem__(self, number: int) -> Batch:
        pairs = [self._dataset[index] for index in range(len(self._dataset))[number * self._batch :][: self._batch]]
        small = np.array([[_views(each, self._config)[0] for each in both] for both in pairs])
        judged = _planar(np.stack(pairs)) if self._config.head == "grid" else small
        return _batch(small[:, 0], judged[:, 0], judged[:, 1])


class Steps:
    """A sampler of the steps still to do. Its length counts them all, as Lightning expects on resuming."""

    def __init__(self, first: int, total: int) -> None:
        self._first, self._total = first, total

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._first, self._total))

    def __len__(self) -> int:
        return self._total


def _views(picture: np.ndarray, config: NetworkConfig) -> np.ndarray:
    """What the network sees and, for a grid, unaveraged pixels: their loss estimates the loss at full size."""
    size = config.size
    if config.head == "image":
        return _planar(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)[None])
    thumbnail = make_thumbnail(np.ascontiguousarray(picture), size)
    return np.stack([thumbnail.pixels, _planar(thumbnail.samples)])


def _planar(pictures: np.ndarray) -> np.ndarray:
    return np.moveaxis(pictures, -1, -3).astype(np.float32, order="C") / 255


def _batch(*bgr: np.ndarray) -> Batch:
    return Batch(*(torch.from_numpy(np.ascontiguousarray(each[:, ::-1])) for each in bgr))


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
