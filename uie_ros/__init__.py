"""Real-time underwater image enhancement for ROS 2."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from uie_ros.errors import broken_package

if TYPE_CHECKING:
    from uie_ros.enhancer import Enhancer

__all__ = ["Enhancer"]
__version__ = "0.2.0"

# Otherwise ONNX Runtime, once imported, stores a device ID and reports the machine and its models to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `uie --help` does not wait for Numba and ONNX Runtime.
    try:
        if name == "Enhancer":
            return import_module("uie_ros.enhancer").Enhancer
        if name in ("metrics", "nets", "wavelets"):
            return import_module(f"uie_ros.{name}")
    except AttributeError as error:  # Python would take this to mean that the name does not exist, and hide it.
        raise ImportError(f"uie_ros.{name} cannot be loaded: {broken_package(error)}") from error
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
