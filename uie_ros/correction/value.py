"""`Correction`: what to do to a frame, as plain arrays."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uie_ros.correction.grid import SHAPE, blend, is_sane
from uie_ros.correction.stereo import shifted
from uie_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class Correction:
    """It holds for a frame of any size. `mix` is set when an image head is to run at native resolution."""

    grid: np.ndarray
    mix: np.ndarray | None = None
    disparity: float = 0.0  # between a stereo pair's views, as a share of the width; `grid` lies halfway

    def for_camera(self, index: int) -> "Correction":
        """The correction for the left (0) or right (1) view of a pair. For a single camera it is the same."""
        return Correction(shifted(self.grid, self.disparity * (0.5 - index)), self.mix)

    def blended(self, other: "Correction", share: float) -> "Correction":
        mix = None if self.mix is None or other.mix is None else blend(self.mix, other.mix, share)
        disparity = self.disparity + (other.disparity - self.disparity) * share
        return Correction(blend(self.grid, other.grid, share), mix, disparity)

    def save(self, path: Path) -> None:
        """Write a numpy archive, which holds no code."""
        with path.open("wb") as file:
            np.savez(file, **{name: array for name, array in vars(self).items() if array is not None})

    @classmethod
    def load(cls, path: Path) -> "Correction":
        try:
            with np.load(path) as arrays:
                grid, disparity = np.ascontiguousarray(arrays["grid"], np.float32), float(arrays["disparity"])
                correction = cls(grid, arrays.get("mix"), disparity)
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read a correction from {path}: {error}") from error
        if correction.grid.shape != SHAPE or not is_sane(correction.grid):
            raise InputError(f"{path} does not hold a grid of finite numbers with shape {SHAPE}")
        return correction
