"""A thread fed through a queue that drops its oldest jobs when it is full."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Job = TypeVar("Job")


class Worker(Generic[Job]):
    """Calls `handle`, which must not raise, on each job in order.

    When the waiting jobs' sizes add up to more than `capacity`, the oldest are dropped. The newest always
    stays, so with no capacity the worker goes straight to the newest job.
    """

    def __init__(self, name: str, handle: Callable[[Job], None], capacity: int = 0) -> None:
        self._handle = handle
        self._capacity = capacity
        self._jobs: deque[tuple[Job, int]] = deque()
        self._current: Job | None = None
        self._load = 0
        self._open = True
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    @property
    def busy(self) -> bool:
        return self._current is not None

    def put(self, job: Job, size: int = 1) -> int:
        """Queue a job, and return how many older ones were dropped for it."""
        dropped = 0
        size = max(size, 1)
        with self._changed:
            while self._jobs and self._load + size > self._capacity:
                self._pop()
                dropped += 1
            self._jobs.append((job, size))
            self._load += size
            if not self.busy:  # it cannot be dropped now, even if the next comes before the thread wakes
                self._current = self._pop()
            self._changed.notify()
        return dropped

    def close(self, finish: bool = False) -> None:
        """Finish the job in hand, and forget the rest unless told to finish them too."""
        with self._changed:
            self._changed.wait_for(lambda: not (finish and self.busy))
            self._open = False
            self._jobs.clear()
            self._changed.notify()
        self._thread.join()

    def _pop(self) -> Job:
        job, size = self._jobs.popleft()
        self._load -= size
        return job

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.busy or not self._open)
                if not self._open or self._current is None:
                    return
            self._handle(self._current)
            with self._changed:
                self._current = self._pop() if self._jobs else None
                self._changed.notify()
