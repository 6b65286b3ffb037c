"""Runs one engine: a frame goes up, the engine runs and the result comes down, in one graph launch."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from uie_ros.errors import BackendError, ModelError
from uie_ros.runtime.tensorrt.cuda import Buffer, Stream, select_device
from uie_ros.runtime.tensorrt.gpu import Gpu
from uie_ros.runtime.tensorrt.job import NAN_WITNESS


class UnloadableEngineError(BackendError):
    """This TensorRT does not accept the engine, so building it again may help."""


class Runner:
    """May be made on one thread and called on another, by one caller at a time."""

    def __init__(self, gpu: Gpu, serialized: bytes) -> None:
        self._stream = Stream(gpu.index)
        self._context: Any = None
        self._inputs: dict[str, Buffer] = {}
        self._outputs: dict[str, Buffer] = {}
        self._graph: Callable[[], None] | None = None
        try:
            self._load(gpu.trt, serialized)
            self._enqueue()  # A first run initializes things that must not be recorded.
            self._stream.synchronize()
            with suppress(BackendError):  # Some engines cannot be captured, and are enqueued each time.
                self._graph = self._stream.capture(self._enqueue)
        except BaseException:
            self.close()
            raise

    @property
    def replays_graph(self) -> bool:
        return self._graph is not None

    def run(self, inputs: dict[str, np.ndarray], out: np.ndarray | None = None) -> np.ndarray:
        """Return the result in `out`, or in a new array. Raises ModelError if the engine gave NaN."""
        select_device(self._stream.device)
        for name, buffer in self._inputs.items():
            np.copyto(buffer.host, inputs[name])
        (self._graph or self._enqueue)()
        self._stream.synchronize()
        (result,) = (buffer.host for name, buffer in self._outputs.items() if name != NAN_WITNESS)
        witness = self._outputs[NAN_WITNESS].host if NAN_WITNESS in self._outputs else result
        if witness.dtype == np.float32 and not np.isfinite(witness).all():
            raise ModelError("the TensorRT engine gave NaN")
        if out is None:
            return result.copy()
        np.copyto(out, result)
        return out

    def close(self) -> None:
        # After a fault on the GPU every call fails, these too, and the fault has been reported already.
        with suppress(BackendError):
            select_device(self._stream.device)
            self._stream.synchronize()
        # The context holds the engine, which holds the runtime, so all three go before the buffers.
        self._context = None
        with suppress(BackendError):
            self._stream.close()

    def _load(self, trt: ModuleType, serialized: bytes) -> None:
        engine = trt.Runtime(_logger(trt)).deserialize_cuda_engine(serialized)
        if engine is None:
            raise UnloadableEngineError("TensorRT could not load the engine")
        self._context = engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT could not make an execution context; is GPU memory short?")
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape, dtype = tuple(engine.get_tensor_shape(name)), trt.nptype(engine.get_tensor_dtype(name))
            buffer = self._stream.allocate(shape, dtype)
            if not self._context.set_tensor_address(name, buffer.device):
                raise BackendError(f"TensorRT refused the buffer for {name}")
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self._inputs[name] = buffer
            else:
                self._outputs[name] = buffer

    def _enqueue(self) -> None:
        for buffer in self._inputs.values():
            self._stream.upload(buffer)
        if not self._context.execute_async_v3(self._stream.handle):
            raise BackendError("TensorRT could not run the engine")
        for buffer in self._outputs.values():
            self._stream.download(buffer)


@cache
def _logger(trt: ModuleType) -> Any:
    """TensorRT keeps the first logger it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)
