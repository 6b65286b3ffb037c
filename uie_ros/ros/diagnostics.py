"""Publishes a node's health, and logs what is wrong with it."""

import math
import socket
import time
from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from uie_ros.ros.health import Finding, Level, Report
from uie_ros.ros.qos import create_publisher

_SECONDS_BETWEEN_LOGS = 30.0  # of one kind of finding


def status_message(name: str, level: Level, message: str, values: Mapping[str, object]) -> DiagnosticStatus:
    return DiagnosticStatus(
        name=name,
        hardware_id=socket.gethostname(),
        level=bytes([level]),
        message=message,
        values=[
            KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
            for key, value in values.items()
        ],
    )


def repeat(node: Node, period: float, action: Callable[[], None]) -> None:
    """Call `action` by the steady clock, because the node's own clock stops when a bag is paused."""
    node.create_timer(period, action, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Diagnostics:
    """Calls `inspect` every period. It fills a report in, and returns what to say if nothing is wrong."""

    def __init__(self, node: Node, period: float, inspect: Callable[[Report], str]) -> None:
        self._node = node
        self._inspect = inspect
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: enhancement"
        self._logged_at: dict[str, float] = {}
        self._publisher = create_publisher(node, DiagnosticArray, "/diagnostics", depth=10)
        repeat(node, period, self._publish)

    def _publish(self) -> None:
        report = Report()
        state = self._inspect(report)
        findings = sorted(report.findings, key=lambda finding: -finding.level)
        for finding in findings:
            self._log(finding)
        level = findings[0].level if findings else Level.OK
        text = ". ".join(map(str, findings)) or state
        message = DiagnosticArray(status=[status_message(self._name, level, text, report.values)])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _log(self, finding: Finding) -> None:
        now = time.monotonic()
        if now - self._logged_at.get(finding.what, -math.inf) < _SECONDS_BETWEEN_LOGS:
            return
        self._logged_at[finding.what] = now
        if finding.level == Level.ERROR:  # rclpy ties each line that logs to one severity
            self._node.get_logger().error(str(finding))
        else:
            self._node.get_logger().warning(str(finding))
