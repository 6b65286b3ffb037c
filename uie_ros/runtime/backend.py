"""What every backend does."""

from typing import Protocol

import numpy as np


class Backend(Protocol):
    """Runs one model. It may be made on one thread and called on another, by one caller at a time."""

    @property
    def name(self) -> str:
        """What is doing the work now: "onnxruntime" or "tensorrt"."""

    @property
    def detail(self) -> str:
        """For diagnostics: why this backend, and what it is busy with."""

    @property
    def requires_gpu(self) -> bool:
        """Whether the user asked for the GPU, even where the CPU is faster."""

    def run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        """Run the model's graph. The caller owns the result."""

    def apply(self, frame: np.ndarray, grid: np.ndarray, out: np.ndarray) -> None:
        """Write `frame`, corrected by `grid`, into `out`. All three are C-contiguous."""

    def close(self) -> None:
        """Release threads and device memory."""
