"""Making a training batch, beside the forward and backward pass that it feeds."""

import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import torch

from uie_ros.bench.comparison import Comparison
from uie_ros.datasets.pairs import Pair
from uie_ros.scene import scene
from uie_ros.settings import DEFAULT_MODEL
from uie_ros.timing import median_ms
from uie_ros.training.batches import TrainingBatches
from uie_ros.training.dataset import PairDataset, TrainingData
from uie_ros.training.recipe import load_recipe
from uie_ros.training.weights import load_weights


def measure() -> Iterator[Comparison]:
    torch.set_num_threads(1)
    recipe, weights = load_recipe(DEFAULT_MODEL), load_weights(DEFAULT_MODEL)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{seed}.jpg") for seed in range(16)]
        for seed, path in enumerate(paths):
            cv2.imwrite(str(path), scene(640, 480, seed))
        pictures = PairDataset([Pair(path.stem, path, path) for path in paths], recipe.data.load_size)
        batches, steps = TrainingBatches(TrainingData(*[pictures] * 4), recipe, weights.config, 0, 1), count()
        network, seen = weights.network.train(), batches[0].seen
        ours, theirs = median_ms(lambda: batches[next(steps)], lambda: network(seen).sum().backward(), seconds=2)
    yield Comparison(f"a batch of {recipe.batch}, augmented", ours, "its forward and backward pass", theirs)
