"""Takes one job from the cache or the builder to a runner that can be trusted, on a thread of its own."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from uie_ros.errors import BackendError
from uie_ros.model import Model
from uie_ros.runtime.tensorrt import trust
from uie_ros.runtime.tensorrt.build import build_engine
from uie_ros.runtime.tensorrt.cache import CacheEntry, turn_to_build
from uie_ros.runtime.tensorrt.gpu import Gpu
from uie_ros.runtime.tensorrt.job import Job
from uie_ros.runtime.tensorrt.runner import Runner, UnloadableEngineError
from uie_ros.runtime.tensorrt.timing import time_both


@dataclass(frozen=True)
class Setup:
    """What all of a backend's engines share."""

    gpu: Gpu
    model: Model
    cpu_threads: int
    required: bool  # The GPU is used even where the CPU is faster.


class Engine:
    """Ends up with a `runner` in the first of `precisions` that works, `outrun` by the CPU, or `failed`.

    `status` says why.
    """

    def __init__(self, setup: Setup, job: Job, precisions: Sequence[str], notes: Sequence[str] = ()) -> None:
        self.job = job
        self.runner: Runner | None = None
        self.failed = self.outrun = False
        self.cached = True
        self.precision = precisions[0]
        self._setup, self._gpu = setup, setup.gpu
        self._state = "loading"
        self._notes = list(notes)
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._prepare, args=(precisions,), name="uie-engine", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self.runner is None and not self.failed and not self.outrun

    @property
    def status(self) -> str:
        notes = f" ({'; '.join(self._notes)})" if self._notes else ""
        return f"{self.job}: {self._state}{notes}"

    def wait(self) -> None:
        self._thread.join()

    def fail(self, reason: str) -> None:
        self._state = f"failed: {reason}"
        self.failed = True
        self.close()

    def close(self) -> None:
        self._cancelled.set()
        if self._thread is not threading.current_thread():
            self.wait()
        runner, self.runner = self.runner, None
        if runner:
            runner.close()

    def _prepare(self, precisions: Sequence[str]) -> None:
        for self.precision in precisions:
            try:
                self.runner = self._check(self._load())
                return
            except CancelledError:
                return
            except Exception as error:  # Whatever it was, nobody else on this thread could report it.
                if self.precision == precisions[-1]:
                    self.fail(str(error) or repr(error))
                else:
                    self._notes.append(f"{self.precision} failed: {error}")

    def _load(self) -> Runner:
        entry = CacheEntry(self._gpu, self.job, self.precision)
        cached = entry.read()
        if cached is not None:
            with suppress(UnloadableEngineError):
                return Runner(self._gpu, cached)
        self._state = f"building in {self.precision}"
        with turn_to_build(self._cancelled):
            engine = entry.read()
            if engine is None or engine == cached:  # Otherwise another node has just built it.
                if entry.exists():
                    self._notes.append("the cached engine was stale or damaged, so it is rebuilt")
                engine = build_engine(self._gpu, self.job, self.precision, self._cancelled)
                try:
                    entry.write(engine)
                except OSError as error:
                    self._notes.append(f"not cached: {error}")
                    self.cached = False
        return Runner(self._gpu, engine)

    def _check(self, runner: Runner) -> Runner | None:
        """Compare the runner's result and its speed with the CPU's. Return it only if it is to be used."""
        setup, self._state = self._setup, f"checking {self.precision}"
        with ExitStack() as unless_used:
            unless_used.callback(runner.close)
            agreement = trust.agreement_db(runner.run, self.job, setup.model)
            if agreement < trust.MIN_AGREEMENT_DB:
                needed = f"{trust.MIN_AGREEMENT_DB:.0f} are needed"
                raise BackendError(f"it agrees with the CPU to {agreement:.1f} dB, and {needed}")
            if self._cancelled.is_set():
                raise CancelledError
            timing = time_both(runner, self.job, setup.model, setup.cpu_threads)
            if not runner.replays_graph:
                self._notes.append("no CUDA graph")
            self._state = f"{self.precision}, agrees with the CPU to {agreement:.0f} dB, {timing}"
            if timing.cpu_is_faster and not setup.required:
                self.outrun = True
                return None
            unless_used.pop_all()
        return runner
