"""A simulated GPU, so that all of the backend's own code runs anywhere, and the real one where there is one.

The simulation keeps CUDA's rules: work waits on its stream, the device is chosen per thread, a capture allows
no synchronising, and memory must be live. Its engines run in ONNX Runtime, so it says nothing of TensorRT's
numbers or speed.
"""

import ctypes
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache, partial
from types import ModuleType, SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from cuda.bindings import runtime as cudart

from uie_ros.errors import BackendError
from uie_ros.runtime.tensorrt import cuda, engine, timing
from uie_ros.runtime.tensorrt.compile import specialize
from uie_ros.runtime.tensorrt.gpu import find_gpu

Status = cudart.cudaError_t


def _why_no_cuda():
    try:
        cuda.describe_device(0)
    except BackendError as error:
        return str(error)


NO_CUDA = _why_no_cuda()


class SimulatedCuda:
    """Stands in for cuda.bindings.runtime. `failing` maps a function's name to the status it is to give."""

    def __init__(self):
        self.failing, self.calls = {}, []
        self.memory, self.streams, self.graphs, self.capturing = {}, {}, {}, {}
        self.name, self.driver = b"Orin", 12060
        self._thread = threading.local()
        self._handles = iter(range(100, 10**9))

    @property
    def live(self):
        return len(self.memory) + len(self.streams) + len(self.graphs)

    def __getattr__(self, name):
        real = getattr(cudart, name)
        return partial(self._call, name, real) if hasattr(type(self), f"_{name}") else real

    def _call(self, name, real, *arguments):
        self.calls.append(name)
        if name in self.failing:
            return self.failing[name], None
        result = getattr(self, f"_{name}")(*arguments)
        reply = (Status.cudaSuccess,) if result is None else (Status.cudaSuccess, result)
        if NO_CUDA:  # without a driver, NVIDIA's function still checks the arguments before it gives up
            with suppress(RuntimeError):  # how the 12.6 bindings give up
                assert len(real(*arguments)) == len(reply)
        return reply

    def enqueue(self, stream, work):
        device, waiting = self.streams[int(stream)]
        assert getattr(self._thread, "device", 0) == device, "this thread is on another GPU"
        self.capturing.get(int(stream), waiting).append(work)

    def array(self, address, kind="device"):
        assert self.memory[address][0] == kind
        return self.memory[address][1]

    def _allocate(self, kind, size):
        block = np.full(size, 0xCD, np.uint8)
        self.memory[block.ctypes.data] = kind, block
        return block.ctypes.data

    def _new_graph(self, work):
        handle = next(self._handles)
        self.graphs[handle] = work
        return handle

    def _cudaDriverGetVersion(self):
        return self.driver

    def _cudaGetDeviceCount(self):
        return 2

    def _cudaGetDeviceProperties(self, device):
        properties = cudart.cudaDeviceProp()
        properties.name, properties.major, properties.minor = self.name.ljust(256, b"\0"), 8, 7
        return properties

    def _cudaGetLastError(self):
        pass

    def _cudaSetDevice(self, device):
        self._thread.device = device

    def _cudaMalloc(self, size):
        return self._allocate("device", size)

    def _cudaMallocHost(self, size):
        return self._allocate("pinned", size)

    def _cudaFree(self, address):
        assert self.memory.pop(address)[0] == "device"

    def _cudaFreeHost(self, address):
        assert self.memory.pop(address)[0] == "pinned"

    def _cudaMemcpyAsync(self, target, source, size, kind, stream):
        up = kind == cudart.cudaMemcpyKind.cudaMemcpyHostToDevice

        def copy():
            assert size == self.array(target, "device" if up else "pinned").size
            assert size == self.array(source, "pinned" if up else "device").size
            ctypes.memmove(target, source, size)

        self.enqueue(stream, copy)

    def _cudaStreamCreateWithFlags(self, flags):
        handle = next(self._handles)
        self.streams[handle] = getattr(self._thread, "device", 0), []
        return cudart.cudaStream_t(handle)

    def _cudaStreamSynchronize(self, stream):
        assert int(stream) not in self.capturing
        waiting = self.streams[int(stream)][1]
        while waiting:
            waiting.pop(0)()

    def _cudaStreamDestroy(self, stream):
        del self.streams[int(stream)]

    def _cudaStreamBeginCapture(self, stream, mode):
        self.capturing[int(stream)] = []

    def _cudaStreamEndCapture(self, stream):
        return cudart.cudaGraph_t(self._new_graph(self.capturing.pop(int(stream))))

    def _cudaGraphInstantiate(self, graph, flags):
        return cudart.cudaGraphExec_t(self._new_graph(self.graphs[int(graph)]))

    def _cudaGraphLaunch(self, graph, stream):
        for work in self.graphs[int(graph)]:
            self.enqueue(stream, work)

    def _cudaGraphDestroy(self, graph):
        del self.graphs[int(graph)]

    _cudaGraphExecDestroy = _cudaGraphDestroy


class SimulatedEngine:
    """Stands in for an ICudaEngine and its IExecutionContext."""

    def __init__(self, machine, precision, graph):
        self._machine, self._precision, self._session = machine, precision, _session(graph)
        self._inputs = {value.name: value for value in self._session.get_inputs()}
        self._tensors = {value.name: value for value in self._session.get_outputs()} | self._inputs
        self._addresses = {}
        self.num_io_tensors = len(self._tensors)

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_mode(self, name):
        return "input" if name in self._inputs else "output"

    def get_tensor_dtype(self, name):
        return np.uint8 if "uint8" in self._tensors[name].type else np.float32

    def get_tensor_shape(self, name):
        return (3, 4, 16, 16) if name == "grid" else self._tensors[name.replace("enhanced", "frame")].shape

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        assert type(stream) is int
        if stream in self._machine.cuda.capturing and not self._machine.capturable:
            return False
        self._machine.cuda.enqueue(stream, self._execute)
        return True

    def _execute(self):
        self._machine.clock.note_engine("apply" if "grid" in self._inputs else "network")
        tensors = {
            name: self._machine.cuda.array(address)
            .view(self.get_tensor_dtype(name))
            .reshape(self.get_tensor_shape(name))
            for name, address in self._addresses.items()
        }
        inputs = {name: tensors.pop(name) for name in self._inputs}
        for tensor, result in zip(tensors.values(), self._session.run(list(tensors), inputs), strict=True):
            tensor[:] = self._machine.spoil(self._precision, result)


class SimulatedClock(threading.local):
    """Between two readings the CPU's time passes, or the GPU's if an engine ran on that thread."""

    def __init__(self, milliseconds):
        self._milliseconds, self._now, self._last_work = milliseconds, 0.0, "cpu"

    def note_engine(self, role):
        self._last_work = role

    def __call__(self):
        self._now += self._milliseconds[self._last_work] / 1000
        self._last_work = "cpu"
        return self._now


class SimulatedMachine:
    """Clear `may_build` to hold builds up; set `spoil` to make engines give wrong results.

    `milliseconds` holds what any stage seems to take on the CPU, and what each takes on the GPU.
    """

    def __init__(self):
        self.cuda = SimulatedCuda()
        self.milliseconds = {"cpu": 2, "network": 1, "apply": 1}
        self.clock = SimulatedClock(self.milliseconds)
        self.builds, self.refused_precisions = [], ()
        self.capturable, self.engine_format = True, b"1"
        self.spoil = lambda precision, result: result
        self.may_build, self.building = threading.Event(), threading.Event()
        self.may_build.set()
        self.trt = ModuleType("tensorrt")
        vars(self.trt).update(
            __version__="10.3.0",
            Logger=type("Logger", (), {"ERROR": 1, "__init__": lambda self, severity: None}),
            Runtime=lambda logger: SimpleNamespace(deserialize_cuda_engine=self._deserialize),
            TensorIOMode=SimpleNamespace(INPUT="input"),
            nptype=lambda dtype: dtype,
        )

    def build(self, gpu, job, precision, cancelled):
        self.builds.append(f"{job} {precision}")
        self.building.set()
        while not self.may_build.wait(0.01):
            if cancelled.is_set():
                raise CancelledError
        if precision in self.refused_precisions:
            raise BackendError("TensorRT refused the graph: no such layer")
        return b"|".join([self.engine_format, precision.encode(), _specialized(job.graph, job.shapes, precision)])

    def _deserialize(self, serialized):
        engine_format, precision, graph = serialized.split(b"|", 2)
        return SimulatedEngine(self, precision.decode(), graph) if engine_format == self.engine_format else None


@cache
def _specialized(graph, shapes, precision):
    return specialize(graph, shapes, precision).SerializeToString()


@cache
def _session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level, options.enable_cpu_mem_arena = 1, 4, False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Puts two simulated GPUs and an empty cache in place, and checks afterwards that all is released."""
    simulated = SimulatedMachine()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "tensorrt", simulated.trt)
    monkeypatch.setattr(cuda, "cudart", simulated.cuda)
    monkeypatch.setattr(engine, "build_engine", simulated.build)
    monkeypatch.setattr(timing, "perf_counter", simulated.clock)
    yield simulated
    assert simulated.cuda.live == 0


@pytest.fixture
def real_cuda():
    if NO_CUDA:
        pytest.skip(f"needs a GPU: {NO_CUDA}")


@pytest.fixture
def real_gpu(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    try:
        return find_gpu()
    except BackendError as error:
        pytest.skip(f"needs a GPU with TensorRT: {error}")
