"""Batches as a function of the step number, so that a resumed run sees just what an unbroken one would."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from uie_ros.correction.thumbnail import Sampler
from uie_ros.training.dataset import TrainingData
from uie_ros.training.degrade import degrade
from uie_ros.training.fields import Example
from uie_ros.training.in_air import on_deck, submerged
from uie_ros.training.look import finished
from uie_ros.training.obstructions import obstructed
from uie_ros.training.open_water import from_unpaired
from uie_ros.training.recipe import Recipe
from uie_ros.training.weights import NetworkConfig

_LOSS_SIDE = 32  # A bounded grid is so smooth that this many pixels across show its loss.


class Batch(NamedTuple):
    """RGB NCHW in [0, 1]. A grid found from `seen` is applied to `pixels`; an image head uses `seen` alone.

    `seen` may go on with mirrored, obstructed copies of its first pictures. `clear` is then 1 where each of those
    first pictures is not obstructed in its copy.
    """

    seen: Tensor
    pixels: Tensor
    reference: Tensor
    clear: Tensor | None = None
    in_air: Tensor | None = None  # 1 for each picture of `seen` that is to be left alone


class _Batches(Dataset[Batch]):
    def __init__(self, data: TrainingData, recipe: Recipe, config: NetworkConfig) -> None:
        self._data, self._recipe, self._config = data, recipe, config
        self._sampler = Sampler(config.size, hide_extremes=config.bounded)

    def _views(self, picture: np.ndarray) -> np.ndarray:
        """What the network sees and, for a grid, unaveraged pixels: their loss estimates the loss at full size."""
        if not self._config.gives_grid:
            return _planar(cv2.resize(picture, (self._config.size,) * 2, interpolation=cv2.INTER_AREA)[None])
        thumbnail = self._sampler(np.ascontiguousarray(picture))
        return np.stack([thumbnail.pixels, _planar(thumbnail.samples)])


class TrainingBatches(_Batches):
    """Item i is this process's share of step i."""

    def __init__(self, data: TrainingData, recipe: Recipe, config: NetworkConfig, rank: int, world: int) -> None:
        super().__init__(data, recipe, config)
        self._rank, self._world = rank, world

    def __getitem__(self, step: int) -> Batch:
        first = step * self._recipe.batch
        places = range(first + self._rank, first + self._recipe.batch, self._world)
        generators = [np.random.default_rng([self._recipe.seed, 1, place]) for place in places]
        seen, reference = zip(*map(self._example, places, generators), strict=True)
        count = round(len(seen) * self._recipe.augment.obstructed) if self._config.gives_grid else 0
        copies = [obstructed(seen[index][0], generators[index]) for index in range(count)]
        in_air = [before is after for before, after in zip(seen, reference, strict=True)]
        skip = max(self._config.size // _LOSS_SIDE, 1) if self._config.bounded else 1
        return Batch(
            _rgb([each[0] for each in seen] + [copy[..., ::-1] for copy, _ in copies]),
            _rgb([each[-1, :, ::skip, ::skip] for each in seen]),
            _rgb([each[-1, :, ::skip, ::skip] for each in reference]),
            _rgb([clear[None] for _, clear in copies]) if copies else None,
            torch.tensor(in_air + in_air[:count], dtype=torch.float32),
        )

    def _example(self, place: int, rng: np.random.Generator) -> Example:
        data, augment, look = self._data, self._recipe.augment, self._recipe.look
        draw = rng.random() if data.air or data.unpaired else 1
        epoch, index = divmod(place, len(data.train))
        pair = data.train[_order(self._recipe.seed, epoch, len(data.train))[index]]
        if data.air and draw < augment.air:
            is_submerged = rng.random() < augment.air_submerged
            # The photographs are few enough to be learned by heart, so half of the scenes to submerge are references.
            scene = pair if is_submerged and rng.random() < 0.5 else data.air.any_one(rng)
            (photograph,) = self._cropped(scene[1:], augment.crop**2.5, rng)
            return submerged(photograph, augment.lamp / 2, rng) if is_submerged else on_deck(photograph, rng)
        if data.unpaired and draw < augment.air + augment.unpaired:
            (frame,) = self._cropped(data.unpaired.any_one(rng)[:1], augment.crop, rng)
            return from_unpaired(frame, rng)
        seen, reference = self._cropped(pair, augment.crop, rng)
        return degrade(seen, reference, augment, look, rng)

    def _cropped(self, pictures: np.ndarray, smallest: float, rng: np.random.Generator) -> list[np.ndarray]:
        side = pictures.shape[1]
        # Squaring favours large crops: references depend on the whole scene.
        height, width = (round(side * (1 - (1 - smallest) * share**2)) for share in rng.random(2))
        top, left = rng.integers(side - height + 1), rng.integers(side - width + 1)
        views = [self._views(each[top : top + height, left : left + width]) for each in pictures]
        return [each[..., ::-1].copy() for each in views] if self._recipe.augment.flip and rng.random() < 0.5 else views


class ValidationBatches(_Batches):
    """Whole pairs, whose references have the recipe's look. A grid is judged on every pixel."""

    def __len__(self) -> int:
        return -(-len(self._data.validation) // self._size)

    def __getitem__(self, number: int) -> Batch:
        validation = self._data.validation
        rows = [self._row(validation[index]) for index in range(len(validation))[number * self._size :][: self._size]]
        return Batch(*(_rgb(list(column)) for column in zip(*rows, strict=True)))

    @property
    def _size(self) -> int:
        return min(self._recipe.batch, 8)

    def _row(self, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen, reference = _planar(pair[:, None]) if self._config.gives_grid else map(self._views, pair)
        return self._views(pair[0])[0], seen[0], finished(seen, reference, self._recipe.look)[0]


class Steps:
    """A sampler of the steps still to do. Its length counts them all, as Lightning expects on resuming."""

    def __init__(self, first: int, total: int) -> None:
        self._first, self._total = first, total

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._first, self._total))

    def __len__(self) -> int:
        return self._total


def _planar(pictures: np.ndarray) -> np.ndarray:
    return np.moveaxis(pictures, -1, -3).astype(np.float32, order="C") / 255


def _rgb(pictures: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack([each[::-1] for each in pictures]))


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
