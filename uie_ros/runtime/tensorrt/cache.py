"""Engines on disk, shared by every process of one user."""

import fcntl
import hashlib
import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from uie_ros import __version__
from uie_ros.cache import read_cached, user_cache, write_cached
from uie_ros.runtime.tensorrt.gpu import Gpu
from uie_ros.runtime.tensorrt.job import Job

MAX_FILES = 64


def cache_folder() -> Path:
    return user_cache() / "engines"


class CacheEntry:
    """One engine's file. It starts with a hash of key and engine, since TensorRT trusts what it loads."""

    def __init__(self, gpu: Gpu, job: Job, precision: str) -> None:
        # Our version stands for the builder's options and the FP16 rules.
        self._key = hashlib.sha256(job.graph + f"{gpu} {job.shapes} {precision} {__version__}".encode()).digest()
        self.path = cache_folder() / f"{str(job).replace(' ', '-')}-{precision}-{self._key.hex()[:16]}.engine"

    def exists(self) -> bool:
        return os.access(self.path, os.F_OK)  # Path.exists raises where the folder is closed to us

    def read(self) -> bytes | None:
        """The engine, or None if the file is absent, damaged or made for something else."""
        engine = read_cached(self.path, self._key)
        with suppress(OSError):  # A read-only cache still serves.
            os.utime(self.path)
        return engine

    def write(self, engine: bytes) -> None:
        """Replace the file in one step, and drop those unused for longest. Needs `turn_to_build`."""
        write_cached(self.path, self._key, engine)
        # The new file is spared by name, not by age, because a Jetson without a clock battery starts in 1970.
        others = [path for path in self.path.parent.glob("*.engine") if path != self.path]
        for path in sorted(others, key=lambda path: -path.stat().st_mtime)[MAX_FILES - 1 :]:
            path.unlink()


@contextmanager
def turn_to_build(cancelled: threading.Event) -> Iterator[None]:
    """Let one thread of one process build at a time: builders time the GPU, and each needs much memory."""
    with ExitStack() as stack:
        with suppress(OSError):  # Without a writable cache there is nothing to share.
            cache_folder().mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((cache_folder() / "lock").open("w"))
            while not _acquire(lock.fileno()):
                if cancelled.wait(0.05):
                    raise CancelledError
        yield


def _acquire(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
