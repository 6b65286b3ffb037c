"""Finds what frames need, from their thumbnails. It knows nothing of time."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from uie_ros.correction.fit import fit_grid
from uie_ros.correction.grid import is_sane
from uie_ros.correction.limits import limited_grids, signal_share
from uie_ros.correction.thumbnail import Thumbnail, make_thumbnail
from uie_ros.errors import InputError, ModelError
from uie_ros.model import Model
from uie_ros.render.native import PLAIN_MIX

if TYPE_CHECKING:
    from uie_ros.runtime.backend import Backend


class Estimate(NamedTuple):
    grids: np.ndarray  # (2, 3, 4, G, G): within the limits, at contrast 0 and at contrast 1
    predicted: np.ndarray  # (3, 4, G, G): as the network gave it
    thumbnail: Thumbnail

    @property
    def describes_water(self) -> bool:
        """False for a black or empty frame, whose correction says nothing of the frames to come."""
        return signal_share(self.thumbnail.colours) > 0.5


class Estimator:
    """Holds a model and its backend. Any number of streams may share it."""

    def __init__(self, model: Model, backend: "Backend") -> None:
        self.model, self.backend = model, backend
        self.lock = threading.Lock()  # A backend takes one caller at a time.

    def estimate(self, frames: Sequence[np.ndarray]) -> Estimate:
        """One estimate for simultaneous frames: the mean of their own."""
        if len({frame.ndim for frame in frames}) != 1:
            raise InputError("frames that share a correction must be all colour or all mono")
        thumbnails = [make_thumbnail(frame, self.model.size) for frame in frames]
        predicted = [self._predict(thumbnail) for thumbnail in thumbnails]
        grids = [limited_grids(*each) for each in zip(predicted, thumbnails, strict=True)]
        pixels, samples, colours = zip(*thumbnails, strict=True)
        return Estimate(_mean(grids), _mean(predicted), Thumbnail(_mean(pixels), samples[0], _mean(colours)))

    def _predict(self, thumbnail: Thumbnail) -> np.ndarray:
        with self.lock:
            if self.model.gives_image:
                small = np.rint(np.moveaxis(thumbnail.pixels, 0, 2) * 255).astype(np.uint8, order="C")
                return fit_grid(small, self.backend.run({"frame": small[None], "mix": PLAIN_MIX})[0])
            grid = self.backend.run({"thumbnail": thumbnail.pixels[None]})
        if not is_sane(grid):
            raise ModelError(f"{self.model.name} on {self.backend.name} gave NaN or absurd values")
        return grid


def _mean(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.mean(arrays, 0)
