import subprocess
import sys
from contextlib import closing

import pytest
from cuda.bindings.runtime import cudaError_t

from uie_ros.errors import BackendError, InputError
from uie_ros.model import load_model
from uie_ros.runtime.choice import open_backend
from uie_ros.runtime.tensorrt import gpu


def no_tensorrt(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(gpu, "has_nvidia_driver", lambda: True)
    return f"{sys.executable} cannot import tensorrt"


def venv_on_a_jetson(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(gpu, "_is_jetson", lambda: True)
    return "--system-site-packages"


def no_dla_compiler(machine, monkeypatch):
    def refuse(name):
        raise ImportError("libnvdla_compiler.so: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(gpu, "import_module", refuse)
    return "apt install nvidia-l4t-dla-compiler"


def no_gpu_at_all(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(gpu, "has_nvidia_driver", lambda: False)
    return "neither an NVIDIA driver nor TensorRT"


def jetpack_6_0(machine, monkeypatch):
    machine.trt.__version__ = "8.6.2"
    return "TensorRT 8.6.2 is too old"


def just_too_old(machine, monkeypatch):
    machine.trt.__version__ = "10.2.0.post1"
    return "10.3 or later is needed"


def no_onnx(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    return "pip install onnx"


def no_driver(machine, monkeypatch):
    machine.cuda.driver = 0
    return "no NVIDIA driver"


def bindings_newer_than_the_driver(machine, monkeypatch):
    machine.cuda.failing["cudaGetDeviceCount"] = cudaError_t.cudaErrorInsufficientDriver
    return "cuda-bindings==12."


def hidden_gpu(machine, monkeypatch):
    machine.cuda.failing["cudaGetDeviceCount"] = cudaError_t.cudaErrorNoDevice
    return "cudaErrorNoDevice"


@pytest.fixture(scope="module")
def model():
    return load_model("kln")


@pytest.mark.parametrize(
    "fault",
    [
        no_tensorrt,
        venv_on_a_jetson,
        no_dla_compiler,
        no_gpu_at_all,
        jetpack_6_0,
        just_too_old,
        no_onnx,
        no_driver,
        bindings_newer_than_the_driver,
        hidden_gpu,
    ],
)
def test_auto_says_why_it_is_on_the_cpu_and_tensorrt_refuses(machine, monkeypatch, model, fault):
    reason = fault(machine, monkeypatch)
    with closing(open_backend(model, "auto")) as backend:
        assert backend.name == "onnxruntime"
        assert reason in backend.detail
    with pytest.raises(BackendError) as refusal:
        open_backend(model, "tensorrt")
    assert reason in str(refusal.value)


@pytest.mark.parametrize("version", ["10.3.0", "10.13.3.9", "11.1.0.106"])
def test_supported_versions_are_taken(machine, model, version):
    machine.trt.__version__ = version
    with closing(open_backend(model, "auto")) as backend:
        assert "Orin (compute 8.7" in backend.detail
        assert f"CUDA 12.6, TensorRT {version}" in backend.detail


def test_onnxruntime_leaves_the_gpu_alone(machine, model):
    open_backend(model, "onnxruntime").close()
    assert not machine.cuda.calls


def test_bad_settings_are_named(machine, model):
    with pytest.raises(BackendError, match="no GPU 2: this machine has 2"):
        open_backend(model, "tensorrt", device=2)
    with pytest.raises(InputError, match="auto, onnxruntime, tensorrt"):
        open_backend(model, "cuda")


def test_without_tensorrt_nothing_for_the_gpu_is_imported():
    program = """
import sys
sys.modules["tensorrt"] = None
from uie_ros import Enhancer
Enhancer().close()
print([name for name in ("cuda.bindings.runtime", "onnx", "tensorrt_rtx", "torch") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
