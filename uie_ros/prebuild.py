"""Builds a model's TensorRT engines ahead of need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import numpy as np

from uie_ros.enhancer import Enhancer

if TYPE_CHECKING:
    from uie_ros.runtime.tensorrt.backend import TensorRTBackend


@contextmanager
def enhancer_on_gpu(
    model: str, frame: np.ndarray, resolution: str = "fitted", device: int = 0
) -> Iterator[tuple[Enhancer, "TensorRTBackend"]]:
    """An Enhancer whose engines for such frames are built and checked. Raises BackendError otherwise."""
    with Enhancer(model, "tensorrt", resolution=resolution, device=device) as enhancer:
        enhancer(frame)  # This asks for exactly the engines that a node would.
        backend = cast("TensorRTBackend", enhancer.backend)
        backend.wait()
        yield enhancer, backend
