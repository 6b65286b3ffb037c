"""From a BlueROV2's camera to its pilot: ros2 launch uie_ros bluerov2.launch.py"""

from launch import LaunchDescription
from uie_ros.ros.launching import live_description


def generate_launch_description() -> LaunchDescription:
    return live_description("enhance_node", {"image": "image"}, vehicle="bluerov2")
