"""Times one stage on the GPU and on the CPU, from an array on the host to another."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from uie_ros.model import Model
from uie_ros.runtime.cpu import CpuBackend
from uie_ros.runtime.tensorrt import trust
from uie_ros.runtime.tensorrt.job import Job
from uie_ros.runtime.tensorrt.runner import Runner

_MOST_ROUNDS = 15
_MOST_SECONDS = 1.0  # No round starts after this long. An image head at native resolution may get only one.


class Timing(NamedTuple):
    gpu_ms: float
    cpu_ms: float

    @property
    def cpu_is_faster(self) -> bool:
        return self.cpu_ms < self.gpu_ms

    def __str__(self) -> str:
        faster = "CPU" if self.cpu_is_faster else "GPU"
        return f"GPU {self.gpu_ms:.2f} ms, CPU {self.cpu_ms:.2f} ms, so auto uses the {faster}"


def time_both(runner: Runner, job: Job, model: Model, threads: int) -> Timing:
    """The shortest of several turns each, because the stream goes on meanwhile and disturbs some of them."""
    frame = trust.check_frame(*job.size)
    inputs, out = trust.inputs_for(job, frame), np.empty_like(frame)
    with closing(CpuBackend(model, threads)) as cpu:
        rivals: list[Callable[[], object]] = [partial(runner.run, inputs), partial(cpu.run, inputs)]
        if job.role == "apply":
            rivals = [partial(runner.run, inputs, out[None]), partial(cpu.apply, frame, inputs["grid"], out)]
        shortest, deadline = [math.inf, math.inf], perf_counter() + _MOST_SECONDS
        for _ in range(_MOST_ROUNDS):
            for side, rival in enumerate(rivals):
                start = perf_counter()
                rival()
                shortest[side] = min(shortest[side], 1000 * (perf_counter() - start))
            if perf_counter() > deadline:
                break
    return Timing(*shortest)
