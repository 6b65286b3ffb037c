"""A camera driver as they come: a process of its own, with no DDS profile and no tuning."""

import itertools
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from uie_ros.bench.rig.loop import paced
from uie_ros.ros.dds import without_profile

_QUEUE_DEPTH = 100  # usb_cam's, which lets the most delay build up


class StockCamera:
    """Publishes the messages over and over, each with the present time and its number as `frame_id`."""

    def __init__(self, topic: str, messages: Sequence[Image], rate: float, reliable: bool = True) -> None:
        command = [sys.executable, "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, env=without_profile(os.environ))
        assert self._process.stdin is not None
        with self._process.stdin as pipe:
            pickle.dump((topic, messages, rate, reliable), pipe)

    def close(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(10)
        finally:
            self._process.kill()


def _publish(topic: str, messages: Sequence[Image], rate: float, reliable: bool) -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("stock_camera")
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    publisher = node.create_publisher(Image, topic, QoSProfile(depth=_QUEUE_DEPTH, reliability=reliability))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    with suppress(KeyboardInterrupt):
        for number, message in enumerate(paced(itertools.cycle(messages), rate)):
            message.header.stamp, message.header.frame_id = node.get_clock().now().to_msg(), str(number)
            publisher.publish(message)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    _publish(*pickle.load(sys.stdin.buffer))
