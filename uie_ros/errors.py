"""Errors whose message is meant for the user, so the command line and the nodes show no traceback."""

import shlex
import sys


class UieError(Exception):
    """A failure with a known cause, which the message names."""


class InputError(UieError, ValueError):
    """A frame, file or setting that cannot be used."""


class ModelError(UieError):
    """A model that is missing or damaged, or that gives an unusable result."""


class BackendError(UieError):
    """A backend that cannot start or has failed."""


def missing_package(error: ModuleNotFoundError) -> str:
    """Say which interpreter lacks which package, and how to get it there."""
    module = (error.name or "").partition(".")[0]
    problem = f"{sys.executable} cannot import {module or error}."
    if module == "rclpy" or module.endswith(("_msgs", "_srvs", "_interfaces")):
        return f"{problem} Source your ROS 2 installation: . /opt/ros/<distro>/setup.bash"
    package = _PACKAGE_OF_MODULE.get(module, module)
    return f"{problem} Install it with: {shlex.quote(sys.executable)} -m pip install {package}"


def broken_package(error: Exception) -> str:
    """Say why a package that is installed fails to import, and how to mend that where the cause is a known one."""
    if "module 'coverage" in str(error):
        pip = f"{shlex.quote(sys.executable)} -m pip"
        return f"{error}. Numba cannot import beside an old coverage. Upgrade it with: {pip} install -U coverage"
    return str(error)


_PACKAGE_OF_MODULE = {
    "PIL": "pillow",
    "cuda": "cuda-bindings",
    "cv2": "opencv-python-headless",
    "pywt": "PyWavelets",
    "skimage": "scikit-image",
    "yaml": "PyYAML",
}
