"""A node in a process of its own."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil

from uie_ros.bench.rig.probe import Result, wait_until
from uie_ros.errors import UieError

_START_SECONDS = 600.0  # a first start may compile kernels or build an engine


def ros_arguments(remaps: Mapping[str, str], parameters: Mapping[str, Any]) -> list[str]:
    arguments = ["--ros-args"]
    for name, target in remaps.items():
        arguments += ["-r", f"{name}:={target}"]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML
    return arguments


class ChildNode:
    """Runs a module of this package, such as "ros.enhance_node", and keeps what it prints."""

    def __init__(self, module: str, remaps: Mapping[str, str], parameters: Mapping[str, Any]) -> None:
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115  (closed by `close`)
        command = [sys.executable, "-m", f"uie_ros.{module}", *ros_arguments(remaps, parameters)]
        self.process = subprocess.Popen(command, stdout=self._log, stderr=subprocess.STDOUT)

    @property
    def output(self) -> str:
        return Path(self._log.name).read_text(errors="replace").strip()

    def wait_until(self, condition: Callable[[], Result | None], what: str) -> Result:
        """Wait for something that the node should do, and raise with what it printed if it exits."""

        def while_alive() -> Result | None:
            if self.process.poll() is not None:
                raise UieError(self.output or f"the node stopped with status {self.process.returncode}")
            return condition()

        return wait_until(while_alive, what, _START_SECONDS)

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system

    def megabytes(self, peak: bool = False) -> float:
        """Resident memory, shared-memory segments included."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        (line,) = (line for line in lines if line.startswith("VmHWM" if peak else "VmRSS"))
        return int(line.split()[1]) * 1024 / 1e6

    def close(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
            self._log.close()
