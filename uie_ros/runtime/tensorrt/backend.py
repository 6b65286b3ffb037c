"""Sends each stage to the GPU once a trusted engine is ready for it, unless the CPU has proved faster."""

import logging
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Literal

import numpy as np

from uie_ros.errors import BackendError, ModelError
from uie_ros.model import Model
from uie_ros.resources import share_path
from uie_ros.runtime.cpu import CpuBackend
from uie_ros.runtime.fork import abandon, watch_for_forks
from uie_ros.runtime.tensorrt.engine import Engine, Setup
from uie_ros.runtime.tensorrt.gpu import Gpu
from uie_ros.runtime.tensorrt.job import PRECISIONS, Job
from uie_ros.settings import GRID_CELLS

# A stream has a few sizes that keep returning, and a folder of photos has many that do not.
MAX_ENGINES = 4
RECENT_CALLS = 256
CALLS_TO_EARN_ENGINE = 3

MAX_APPLY_PIXELS = 2**24  # An engine for a larger frame would need gigabytes.


class TensorRTBackend:
    """If an engine fails, the CPU carries on and `detail` says so.

    With `required` that is a BackendError instead, and an engine is used even where the CPU is faster.
    """

    def __init__(
        self, gpu: Gpu, model: Model, cpu: CpuBackend, *, required: bool, precisions: Sequence[str] = PRECISIONS
    ) -> None:
        self._setup = Setup(gpu, model, cpu.threads, required)
        self.requires_gpu = required
        self._cpu = cpu
        self._precisions = precisions
        self._graphs = {"network": model.graph, "apply": share_path("models", "apply.onnx").read_bytes()}
        self._engines: dict[Job, Engine] = {}
        self._recent: deque[Job] = deque(maxlen=RECENT_CALLS)
        self._network: Job | None = None
        self._warned = self._forked = False
        # Also runs at exit, so that no builder outlives its program.
        self._close_engines = weakref.finalize(self, _close_all, self._engines)
        watch_for_forks(self)

    @property
    def engines(self) -> list[Engine]:
        return list(self._engines.values())

    @property
    def name(self) -> str:
        return "tensorrt" if self._network in self._ready() else self._cpu.name

    @property
    def detail(self) -> str:
        if self._forked:
            return f"{self._cpu.detail}; CUDA cannot be used in a forked process"
        parts = [str(self._setup.gpu), *(engine.status for engine in self.engines)]
        settled = {engine.job for engine in self.engines if engine.runner or engine.outrun}
        if self._network is None or not set(self._recent.copy()) <= settled:
            parts.append("the CPU works in place of engines that are not ready")
        return "; ".join(parts)

    def run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        self._network = job = self._job("network", inputs)
        result = self._run_on_gpu(job, inputs)
        return self._cpu.run(inputs) if result is None else result

    def apply(self, frame: np.ndarray, grid: np.ndarray, out: np.ndarray) -> None:
        height, width = frame.shape[:2]
        fits = min(height, width) >= GRID_CELLS and height * width <= MAX_APPLY_PIXELS
        if fits and frame.ndim == 3 and frame.dtype == np.uint8:
            inputs = {"frame": frame[None], "grid": grid}
            if self._run_on_gpu(self._job("apply", inputs), inputs, out[None]) is not None:
                return
        self._cpu.apply(frame, grid, out)

    def wait(self) -> None:
        """Block until every engine begun so far is ready or has failed."""
        for engine in self.engines:
            engine.wait()
            self._raise_if_failed(engine)

    def close(self) -> None:
        self._close_engines()
        self._cpu.close()

    def after_fork(self) -> None:
        """The engines stay with the parent, and the CPU does the child's work."""
        abandon(self.engines)
        self._engines.clear()
        self._forked = True

    def _ready(self) -> set[Job]:
        return {engine.job for engine in self.engines if engine.runner}

    def _job(self, role: Literal["network", "apply"], inputs: dict[str, np.ndarray]) -> Job:
        return Job(role, tuple(sorted((name, value.shape) for name, value in inputs.items())), self._graphs[role])

    def _run_on_gpu(self, job: Job, inputs: dict[str, np.ndarray], out: np.ndarray | None = None) -> np.ndarray | None:
        self._recent.append(job)
        engine = self._engines.get(job) or self._start_if_earned(job)
        if engine and engine.runner:
            try:
                return engine.runner.run(inputs, out)
            except ModelError:
                self._leave_fp16(job)
                raise
            except BackendError as error:
                engine.fail(str(error))
        if engine:
            self._raise_if_failed(engine)
        if self._setup.required and not self._warned:
            self._warned = True
            logging.getLogger(__name__).warning("The CPU does the work until a TensorRT engine is ready for it.")
        return None

    def _start_if_earned(self, job: Job) -> Engine | None:
        if not self._close_engines.alive:
            raise BackendError("the backend is closed")
        if self._forked:
            return None
        # An engine that the CPU has outrun holds no memory. It stays, so that its job is not timed again.
        held = [engine for engine in self.engines if not engine.outrun]
        full = len(held) >= MAX_ENGINES
        if self._recent.count(job) < (1 if self._setup.required and not full else CALLS_TO_EARN_ENGINE):
            return None
        if full:
            idle = [engine for engine in held if not engine.busy and engine.job not in self._recent]
            if not idle:
                return None
            self._engines.pop(idle[0].job).close()
        self._engines[job] = Engine(self._setup, job, self._precisions)
        return self._engines[job]

    def _leave_fp16(self, job: Job) -> None:
        """The scene overflowed where the built-in frame did not. Only this one frame is lost."""
        if self._engines[job].precision == "fp16":
            self._engines[job].close()
            self._engines[job] = Engine(self._setup, job, ["fp32"], ["fp16 gave NaN on a frame"])

    def _raise_if_failed(self, engine: Engine) -> None:
        if engine.failed and self._setup.required:
            raise BackendError(f"TensorRT {engine.status}")


def _close_all(engines: dict[Job, Engine]) -> None:
    while engines:
        engines.popitem()[1].close()
