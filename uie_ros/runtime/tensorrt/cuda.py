"""Every CUDA call the product makes."""

import ctypes
import math
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart

from uie_ros.errors import BackendError

# Freeing memory waits for the whole device, which would spoil a capture under way on another thread.
_CAPTURE_OR_FREE = threading.RLock()


def call(name: str, *arguments: Any) -> Any:
    """Call a function of the CUDA runtime, check its status and return its result, if it has one."""
    try:
        status, *results = getattr(cudart, name)(*arguments)
    except RuntimeError as error:  # This is how the 12.6 bindings say that there is no driver.
        raise BackendError(f"{name} failed: {error}") from error
    if status != cudart.cudaError_t.cudaSuccess:
        cudart.cudaGetLastError()  # Otherwise the next call that looks would report this failure again.
        raise BackendError(f"{name} failed: {status.name}")
    return results[0] if results else None


def describe_device(index: int) -> tuple[str, str, str]:
    """The name, compute capability and driver's CUDA version of a GPU."""
    driver = call("cudaDriverGetVersion")
    if not driver:
        raise BackendError("no NVIDIA driver is installed")
    major, minor = driver // 1000, driver % 1000 // 10
    try:
        count = call("cudaGetDeviceCount")
    except BackendError as error:
        if "InsufficientDriver" not in str(error):
            raise
        raise BackendError(
            f"cuda-bindings is newer than the driver, which has CUDA {major}.{minor}. Install"
            f" 'cuda-bindings=={major}.*', or on JetPack 6 'cuda-python==12.6.*', in its place"
        ) from error
    if not 0 <= index < count:
        raise BackendError(f"there is no GPU {index}: this machine has {count}, numbered from 0")
    properties = call("cudaGetDeviceProperties", index)
    return properties.name.decode(), f"{properties.major}.{properties.minor}", f"{major}.{minor}"


def select_device(index: int) -> None:
    """CUDA keeps the current device per thread, so each thread must choose before it works."""
    call("cudaSetDevice", index)


@dataclass(frozen=True)
class Buffer:
    """Pinned host memory and its twin on the device. Both are gone once their stream is closed."""

    host: np.ndarray
    device: int


class Stream:
    """A stream of its own, with the buffers and graphs made for it."""

    def __init__(self, device: int) -> None:
        self.device = device
        select_device(device)
        self._stream = call("cudaStreamCreateWithFlags", cudart.cudaStreamNonBlocking)
        self._owned = ExitStack()
        self._owned.callback(call, "cudaStreamDestroy", self._stream)

    @property
    def handle(self) -> int:
        return int(self._stream)

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> Buffer:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        pinned = call("cudaMallocHost", size)
        self._owned.callback(call, "cudaFreeHost", pinned)
        device = call("cudaMalloc", size)
        self._owned.callback(call, "cudaFree", device)
        host = np.frombuffer((ctypes.c_byte * size).from_address(pinned), dtype).reshape(shape)
        host.fill(0)
        return Buffer(host, device)

    def upload(self, buffer: Buffer) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        call("cudaMemcpyAsync", buffer.device, buffer.host.ctypes.data, buffer.host.nbytes, kind, self._stream)

    def download(self, buffer: Buffer) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        call("cudaMemcpyAsync", buffer.host.ctypes.data, buffer.device, buffer.host.nbytes, kind, self._stream)

    def synchronize(self) -> None:
        call("cudaStreamSynchronize", self._stream)

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Record what `enqueue` puts on the stream, and return the one call that replays it."""
        with _CAPTURE_OR_FREE:
            mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
            call("cudaStreamBeginCapture", self._stream, mode)
            try:
                enqueue()
            finally:
                graph = call("cudaStreamEndCapture", self._stream)
                self._owned.callback(call, "cudaGraphDestroy", graph)
        executable = call("cudaGraphInstantiate", graph, 0)
        self._owned.callback(call, "cudaGraphExecDestroy", executable)
        return partial(call, "cudaGraphLaunch", executable, self._stream)

    def close(self) -> None:
        """Release everything, newest first. One failure does not keep the rest from being released."""
        with _CAPTURE_OR_FREE, self._owned:
            select_device(self.device)
