"""A fair way to time jobs against each other."""

import statistics
import time
from collections.abc import Callable


def median_ms(*jobs: Callable[[], object], seconds: float = 1.0) -> list[float]:
    """Time warm jobs in alternating bursts, so that a change in the machine's load falls on all alike."""
    rounds = 5
    times: list[list[float]] = [[] for _ in jobs]
    for job in jobs:
        job()
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            now = time.perf_counter()
            burst_end = now + seconds / rounds / len(jobs)
            while now < burst_end:
                start = now
                job()
                now = time.perf_counter()
                taken.append(now - start)
    return [1000 * statistics.median(taken) for taken in times]
