"""`Correction`: what to do to a frame, as plain arrays."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uie_ros.correction.grid import SHAPE, blend, is_sane
from uie_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class Correction:
    """It holds for a frame of any size. `mix` is set when an image head is to run at native resolution."""

    grid: np.ndarray
    mix: np.ndarray | None = None

    def blended(self, other: "Correction", share: float) -> "Correction":
        mix = None if self.mix is None or other.mix is None else blend(self.mix, other.mix, share)
        return Correction(blend(self.grid, other.grid, share), mix)

    def save(self, path: Path) -> None:
        """Write a numpy archive, which holds no code."""
        with path.open("wb") as file:
            np.savez(file, **{name: array for name, array in vars(self).items() if array is not None})

    @classmethod
    def load(cls, path: Path) -> "Correction":
        try:
            with np.load(path) as arrays:
                correction = cls(**{name: np.ascontiguousarray(arrays[name], np.float32) for name in arrays})
        except (OSError, EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read a correction from {path}: {error}") from error
        if correction.grid.shape != SHAPE or not is_sane(correction.grid):
            raise InputError(f"{path} does not hold a grid of finite numbers with shape {SHAPE}")
        return correction
