"""Finds a GPU that TensorRT can use, or says why there is none."""

import platform
import shutil
import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from uie_ros.errors import BackendError, missing_package

OLDEST_TENSORRT = (10, 3)


@dataclass(frozen=True)
class Gpu:
    trt: ModuleType
    index: int
    name: str
    capability: str
    cuda_version: str

    def __str__(self) -> str:
        """Everything about this machine that an engine is tied to; the cache relies on that."""
        return (
            f"{self.name} (compute {self.capability}, {platform.machine()}),"
            f" CUDA {self.cuda_version}, TensorRT {self.trt.__version__}"
        )


def find_gpu(index: int = 0) -> Gpu:
    """Raises BackendError, at once where TensorRT is not installed."""
    trt = _import_tensorrt()
    try:
        from uie_ros.runtime.tensorrt import cuda
    except ImportError as error:
        # The newest release does not work with JetPack 6's driver.
        advice = " (on JetPack 6, 'cuda-python==12.6.*' instead)" if _is_jetson() else ""
        raise BackendError(missing_package(ModuleNotFoundError(name="cuda")) + advice) from error
    # Only the builder's process imports onnx, but its absence should be known now, not after a first frame.
    if find_spec("onnx") is None:
        raise BackendError(missing_package(ModuleNotFoundError(name="onnx")))
    # This comes before any TensorRT object is made: without a driver, those crash when destroyed.
    return Gpu(trt, index, *cuda.describe_device(index))


def has_nvidia_driver() -> bool:
    return _is_jetson() or shutil.which("nvidia-smi") is not None


def _is_jetson() -> bool:
    return Path("/etc/nv_tegra_release").exists()


def _import_tensorrt() -> ModuleType:
    try:
        trt = import_module("tensorrt")
    except (ImportError, OSError) as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == "tensorrt"):
            advice = ". Run: sudo apt install nvidia-l4t-dla-compiler" if "libnvdla_compiler" in str(error) else ""
            raise BackendError(f"TensorRT is installed but does not load: {error}{advice}") from error
        if not has_nvidia_driver():
            raise BackendError("this machine has neither an NVIDIA driver nor TensorRT") from error
        if _is_jetson():
            raise BackendError(
                f"{sys.executable} cannot import tensorrt. Install JetPack's with: sudo apt install"
                " python3-libnvinfer (on JetPack 6 also nvidia-l4t-dla-compiler), and make any virtual environment with"
                " --system-site-packages"
            ) from error
        raise BackendError(missing_package(error)) from error
    if tuple(int(part) for part in trt.__version__.split(".")[:2]) < OLDEST_TENSORRT:
        raise BackendError(
            f"TensorRT {trt.__version__} is too old: 10.3 or later is needed, which JetPack has from 6.1 on"
        )
    return trt
