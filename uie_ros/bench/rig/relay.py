"""The least that an rclpy image node can do: the yardstick for the real nodes' cost."""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from uie_ros.memory import keep_freed_memory


def main() -> None:
    keep_freed_memory()  # as the real nodes do, so that only their work is compared
    rclpy.init()
    node = rclpy.create_node("relay")
    publisher = node.create_publisher(Image, "enhanced/image", 2)
    node.create_subscription(Image, "image", publisher.publish, qos_profile_sensor_data)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
