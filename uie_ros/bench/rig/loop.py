"""A camera in front of a node and a viewer behind it."""

import struct
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from builtin_interfaces.msg import Time
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.bench.rig.child import ChildNode
from uie_ros.bench.rig.probe import Probe

Item = TypeVar("Item")


def paced(items: Iterable[Item], rate: float) -> Iterator[Item]:
    """Yield items at a steady rate. After a stall it carries on, as a camera does, with no burst."""
    due = time.monotonic()
    for item in items:
        time.sleep(max(0.0, due - time.monotonic()))
        due = max(due, time.monotonic() - 0.5 / rate) + 1 / rate
        yield item


class Loop:
    """Sends on `<namespace>/image`, and times what comes back on `<namespace>/enhanced/image`."""

    def __init__(self, probe: Probe, namespace: str, compressed: bool = False) -> None:
        self.latencies: list[float] = []  # seconds from camera to viewer, for each frame that came back
        self._probe, self._node = probe, probe.node
        self._kind = CompressedImage if compressed else Image
        self._last = b""
        leaf = "image/compressed" if compressed else "image"
        self._camera = self._advertise(f"{namespace}/{leaf}")
        self._node.create_subscription(self._kind, f"{namespace}/enhanced/{leaf}", self._receive, 5, raw=True)

    def now(self) -> Time:
        return self._node.get_clock().now().to_msg()

    def send(self, message: Any, stamp: Time | None = None) -> None:
        message.header.stamp = stamp or self.now()
        self._camera.publish(message)

    def last_received(self) -> Any:
        return deserialize_message(self._last, self._kind)

    def restart_camera(self) -> None:
        topic = self._camera.topic
        self._probe.between_callbacks(self._node.destroy_publisher, self._camera)
        self._camera = self._advertise(topic)

    def _advertise(self, topic: str) -> Publisher:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)  # a node's first subscription is reliable
        return self._node.create_publisher(self._kind, topic, qos_profile_sensor_data, event_callbacks=quiet)

    def _receive(self, serialized: bytes) -> None:
        seconds, nanoseconds = struct.unpack_from("<iI", serialized, 4)  # the stamp opens the message
        self.latencies.append(time.time() - seconds - nanoseconds * 1e-9)
        self._last = serialized


def send_to_all(loops: list[Loop], message: Any) -> None:
    """Send one picture from each camera, with one stamp."""
    stamp = loops[0].now()
    for loop in loops:
        loop.send(message, stamp)


def wait_for_frame(node: ChildNode, loops: list[Loop], message: Any) -> None:
    """Send a frame again and again, until every viewer has seen one since `settle`."""

    def answered() -> bool:
        send_to_all(loops, message)
        time.sleep(0.03)
        return all(loop.latencies for loop in loops)

    node.wait_until(answered, "an enhanced frame")


def settle(loops: list[Loop]) -> list[float]:
    """Let the frames on their way arrive, then take every latency so far."""
    count = -1
    while count != (count := sum(len(loop.latencies) for loop in loops)):
        time.sleep(0.25)
    latencies = [latency for loop in loops for latency in loop.latencies]
    for loop in loops:
        loop.latencies.clear()
    return latencies
