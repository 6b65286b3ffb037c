"""Subscribes to a camera's info topic."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import CameraInfo

from uie_ros.ros.qos import OVERRIDABLE
from uie_ros.stream.calibration import Calibration


class InfoInput:
    def __init__(self, node: Node, topic: str, replay: bool) -> None:
        self._node = node
        self._topic = topic
        self.calibration = Calibration(depth=1000 if replay else 10)
        self._subscriptions = [
            node.create_subscription(
                CameraInfo,
                topic,
                self.calibration.keep,
                QoSProfile(depth=100 if replay else 5, reliability=ReliabilityPolicy.BEST_EFFORT),
                qos_overriding_options=OVERRIDABLE,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )
        ]

    def look_for_latched(self) -> None:
        """An info sent once, before the node started, reaches only a subscription that asks for history."""
        if self.calibration.latest or len(self._subscriptions) > 1:
            return
        for publisher in self._node.get_publishers_info_by_topic(self._topic):
            offered = publisher.qos_profile
            if offered.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                qos = QoSProfile(depth=1, durability=offered.durability, reliability=offered.reliability)
                self._subscriptions.append(
                    self._node.create_subscription(CameraInfo, self._topic, self.calibration.keep, qos)
                )
                return

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
