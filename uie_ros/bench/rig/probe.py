"""A node that stands in for the camera, the viewer and the operator."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.errors import UieError
from uie_ros.frames import encode_jpeg, raw_fields

Result = TypeVar("Result")


def wait_until(condition: Callable[[], Result | None], what: str, seconds: float = 30.0) -> Result:
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise UieError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(0.005)
    return result


def image_message(frame: np.ndarray, compressed: bool = False) -> Image | CompressedImage:
    """An 8-bit BGR or mono frame as a camera would send it."""
    if compressed:
        format_string, frame = encode_jpeg(frame, 85)
        message = CompressedImage(format=format_string)
    else:
        message = Image(**raw_fields(frame.shape))
    message.data.frombytes(np.ascontiguousarray(frame).ravel().data)
    return message


def values_of(status: DiagnosticStatus) -> dict[str, str]:
    return {item.key: item.value for item in status.values}


class Probe:
    """Spins on its own thread and in its own context. Call `confine_to_this_host` first."""

    def __init__(self) -> None:
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("uie_probe", context=self.context, start_parameter_services=False)
        self._statuses: dict[str, DiagnosticStatus] = {}
        self._clients: dict[str, Any] = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_statuses, 10)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def status(self, node_name: str) -> DiagnosticStatus:
        """Wait for the next report from the node with this full name."""
        self._statuses.pop(node_name, None)
        return wait_until(lambda: self._statuses.get(node_name), f"diagnostics from {node_name}")

    def call(self, kind: Any, service: str, **fields: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        wait_until(self._clients[service].service_is_ready, service)
        future = self._clients[service].call_async(kind.Request(**fields))
        return wait_until(future.result, f"an answer from {service}")

    def set_parameters(self, node_name: str, **values: Any) -> SetParametersResult:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        service = f"{node_name}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result

    def between_callbacks(self, action: Callable[..., object], *arguments: Any) -> None:
        """Act on the spinning thread. rclpy's executor dies if another destroys what it waits on."""
        task = self._executor.create_task(action, *arguments)
        wait_until(task.done, "the executor")

    def close(self) -> None:
        self._open = False
        self._executor.create_task(lambda: None)  # ends the wait for a callback
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    def _spin(self) -> None:
        while self._open:  # rclpy's own `spin` can raise if it is shut down while messages come
            self._executor.spin_once()

    def _keep_statuses(self, message: DiagnosticArray) -> None:
        self._statuses.update({f"/{status.name.partition(':')[0]}": status for status in message.status})
