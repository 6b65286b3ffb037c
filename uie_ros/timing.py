"""A fair way to time jobs against each other."""

import statistics
import time
from collections.abc import Callable, Sequence


def median_ms(*jobs: Callable[[], object], seconds: float = 1.0) -> list[float]:
    return [1000 * statistics.median(taken) for taken in _seconds_taken(jobs, seconds)]


def mean_ms(*jobs: Callable[[], object], seconds: float = 1.0) -> list[float]:
    """This suits a job whose cost varies from call to call, where a median would leave the dear calls out."""
    return [1000 * statistics.fmean(taken) for taken in _seconds_taken(jobs, seconds)]


def _seconds_taken(jobs: Sequence[Callable[[], object]], seconds: float) -> list[list[float]]:
    """Time warm jobs in alternating bursts, so that a change in the machine's load falls on all alike."""
    rounds = 5
    times: list[list[float]] = [[] for _ in jobs]
    for job in jobs:
        job()
        job()  # A stream's second frame runs code that its first does not, which may have to be compiled.
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            now = time.perf_counter()
            burst_end = now + seconds / rounds / len(jobs)
            while now < burst_end:
                start = now
                job()
                now = time.perf_counter()
                taken.append(now - start)
    return times
