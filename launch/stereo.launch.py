"""Enhance two eyes: ros2 launch uie_ros stereo.launch.py left:=/left/image_raw right:=/right/image_raw"""

from launch import LaunchDescription
from uie_ros.ros.launching import live_description


def generate_launch_description() -> LaunchDescription:
    return live_description("stereo_node", {"left": "left/image", "right": "right/image"})
