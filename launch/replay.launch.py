"""Play a bag through the node: ros2 launch uie_ros replay.launch.py bag:=dive image:=/camera/image_raw"""

from launch import LaunchDescription
from uie_ros.ros.launching import replay_description


def generate_launch_description() -> LaunchDescription:
    return replay_description()
