"""Publishes a node's health, and logs what is wrong with it."""

import math
import socket
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from uie_ros.ros.health import Fault, Health, Level
from uie_ros.ros.qos import create_publisher

_SECONDS_BETWEEN_LOGS = 30.0  # of one kind of fault


def repeat(node: Node, period: float, action: Callable[[], None]) -> None:
    """Call `action` by the steady clock, because the node's own clock stops when a bag is paused."""
    node.create_timer(period, action, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Diagnostics:
    """Calls `inspect` every period. It fills a report in, and returns what to say if nothing is wrong."""

    def __init__(self, node: Node, period: float, inspect: Callable[[Health], str]) -> None:
        self._node = node
        self._inspect = inspect
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: enhancement"
        self._logged_at: dict[str, float] = {}
        self._publisher = create_publisher(node, DiagnosticArray, "/diagnostics", depth=10)
        repeat(node, period, self._publish)

    def _publish(self) -> None:
        health = Health()
        state = self._inspect(health)
        faults = sorted(health.faults, key=lambda fault: -fault.level)
        for fault in faults:
            self._log(fault)
        status = DiagnosticStatus(
            name=self._name,
            hardware_id=socket.gethostname(),
            level=bytes([faults[0].level if faults else Level.OK]),
            message=". ".join(map(str, faults)) or state,
            values=[KeyValue(key=key, value=_text(value)) for key, value in health.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _log(self, fault: Fault) -> None:
        now = time.monotonic()
        if now - self._logged_at.get(fault.what, -math.inf) < _SECONDS_BETWEEN_LOGS:
            return
        self._logged_at[fault.what] = now
        if fault.level == Level.ERROR:  # rclpy ties each line that logs to one severity
            self._node.get_logger().error(str(fault))
        else:
            self._node.get_logger().warning(str(fault))


def _text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
