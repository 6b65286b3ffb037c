"""The backend that always works: ONNX Runtime for the network, and the Numba kernel for the grid."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import onnxruntime

from uie_ros.errors import BackendError, ModelError
from uie_ros.model import Model
from uie_ros.render.kernel import apply_grid

_PIXELS_PER_THREAD = 500_000  # on fewer, waking a thread costs more than it saves
_MOST_THREADS_BY_DEFAULT = 4  # memory bandwidth limits the kernel beyond that


class CpuBackend:
    name = "onnxruntime"

    def __init__(self, model: Model, threads: int | None = None) -> None:
        self._threads = threads or min(_usable_cores(), _MOST_THREADS_BY_DEFAULT)
        self.detail = f"CPU, {self._threads} thread{'s' * (self._threads > 1)}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads if model.head == "image" else 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Else an image head would keep the memory of its largest frame, and a plan for every size it has met.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = model.head == "grid"
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model.graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"ONNX Runtime cannot load {model.path}: {error}") from error
        self._helpers = ThreadPoolExecutor(max(self._threads - 1, 1), "uie-apply")

    def run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        try:
            return self._session.run(None, inputs)[0]
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed: {error}") from error

    def apply(self, frame: np.ndarray, grid: np.ndarray, out: np.ndarray) -> None:
        height, width = frame.shape[:2]
        parts = max(min(self._threads, height * width // _PIXELS_PER_THREAD), 1)
        own, *others = (range(*ends) for ends in pairwise(height * part // parts for part in range(parts + 1)))
        jobs = [self._helpers.submit(apply_grid, frame, grid, out, rows) for rows in others]
        apply_grid(frame, grid, out, own)
        for job in jobs:
            job.result()

    def close(self) -> None:
        self._helpers.shutdown()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
