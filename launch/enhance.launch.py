"""Enhance one camera: ros2 launch uie_ros enhance.launch.py image:=/camera/image_raw"""

from launch import LaunchDescription
from uie_ros.ros.launching import live_description


def generate_launch_description() -> LaunchDescription:
    return live_description("enhance_node", {"image": "image"})
