"""Subscribes to one camera, and works out why its frames do not come."""

import copy
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.errors import InputError
from uie_ros.ros.dds import loss_advice
from uie_ros.ros.health import Health, key_for
from uie_ros.ros.meter import RateMeter
from uie_ros.ros.options import Options
from uie_ros.ros.parameters import given_parameters
from uie_ros.ros.qos import OVERRIDABLE, VIDEO_DEPTH, mismatch
from uie_ros.ros.topics import CameraTopics
from uie_ros.ros.video_output import packet_type
from uie_ros.stream.packets import PACKET_TYPES
from uie_ros.stream.topics import base_topic, transport_of

_IMAGE_TYPES = {"raw": "sensor_msgs/msg/Image", "compressed": "sensor_msgs/msg/CompressedImage", **PACKET_TYPES}
_LIVE_DEPTH = {"raw": 2}  # The other transports may carry video, of which no packet may be lost.
_DEPARTURES_BEFORE_RENEWAL = 4  # subscribing anew may cost a frame, so it is not done after every restart


class CameraInput:
    def __init__(self, node: Node, topics: CameraTopics, options: Options, deliver: Callable[[Any], None]) -> None:
        self._node = node
        self._topic = topics.source
        self._side = topics.side
        self._transport = transport = topics.transport
        self._kind = {"raw": Image, "compressed": CompressedImage}.get(transport) or packet_type(transport)
        if self._kind is None:
            package = PACKET_TYPES[transport].partition("/")[0]
            raise InputError(f"{self._topic} needs {package}; install ros-$ROS_DISTRO-{package.replace('_', '-')}")
        self._deliver = deliver
        self._started = time.monotonic()
        self._received = RateMeter(options.rate_window)
        self._lost = RateMeter(options.rate_window)
        self._publishers: set[bytes] = set()
        self._departures = 0
        self._renews = not options.replay
        self._follows_camera = f"qos_overrides.{self._topic}.subscription.reliability" not in given_parameters(node)
        depth = 100 if options.replay else _LIVE_DEPTH.get(transport, VIDEO_DEPTH)
        self._subscription = self._subscribe(QoSProfile(depth=depth), OVERRIDABLE)
        self.maintain()

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def maintain(self) -> None:
        """Subscribe anew when the camera offers another reliability, or has restarted a few times.

        Only a reliable subscription has the lost parts of a large frame sent again, and only a best-effort one hears
        a best-effort camera. Fast DDS keeps a frame that a camera left half sent until the subscription ends.
        """
        cameras = self._node.get_publishers_info_by_topic(self._topic)
        present = {bytes(camera.endpoint_gid) for camera in cameras}
        self._departures += len(self._publishers - present)
        self._publishers = present

        qos = copy.copy(self._subscription.qos_profile)
        if cameras and self._follows_camera:
            reliable = all(camera.qos_profile.reliability == ReliabilityPolicy.RELIABLE for camera in cameras)
            qos.reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if qos != self._subscription.qos_profile or (self._renews and self._departures >= _DEPARTURES_BEFORE_RENEWAL):
            self._departures = 0
            self.close()
            self._subscription = self._subscribe(qos, None)

    def inspect(self, health: Health, options: Options) -> None:
        rate = self._received.rate()
        values = {
            "input_topic": self._topic,
            "input_reliability": self._subscription.qos_profile.reliability.short_key,
            "input_rate_hz": round(rate, 1),
            "frames_received": self._received.total,
            "frames_lost": self._lost.total,
        }
        health.values.update({key_for(self._side, key): value for key, value in values.items()})

        arrived, lost = len(self._received.recent()), len(self._lost.recent())
        if self._received.silence > options.stale_after:
            self._explain_silence(health, options)
        elif lost > 1 and lost > 0.1 * (arrived + lost):
            share = f"{lost / (arrived + lost):.0%} of {self._topic} is lost on the way"
            health.warn("Low input rate", f"{rate:.1f} Hz, as {share}; {self._loss_advice()}")
        elif rate < options.min_rate and self._received.total > 1:
            causes = f"the camera may be slow, or its frames lost: {self._loss_advice()}"
            health.warn("Low input rate", f"{self._topic} gives {rate:.1f} Hz; {causes}")

    def _loss_advice(self) -> str:
        reliable = self._subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        return loss_advice(get_rmw_implementation_identifier(), reliable)

    def _subscribe(self, qos: QoSProfile, overridable: QoSOverridingOptions | None) -> Subscription:
        events = SubscriptionEventCallbacks(
            message_lost=self._count_lost,
            incompatible_qos=lambda _: self.maintain(),  # at once, so that a best-effort camera's first frames come
            use_default_callbacks=False,
        )
        return self._node.create_subscription(
            self._kind, self._topic, self._receive, qos, event_callbacks=events, qos_overriding_options=overridable
        )

    def _count_lost(self, event: Any) -> None:
        self._lost.add(event.total_count_change)

    def _receive(self, message: Any) -> None:
        self._received.add()
        self._deliver(message)

    def _explain_silence(self, health: Health, options: Options) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        wanted = _IMAGE_TYPES[self._transport]
        reasons = [mismatch(other.qos_profile, self._subscription.qos_profile) for other in publishers]
        if publishers and all(other.topic_type != wanted for other in publishers):
            found = f"{self._topic} carries {publishers[0].topic_type}, not {wanted}"
            health.error("Wrong input type", f"{found}; check the remapping and image_transport")
        elif publishers and all(reasons):
            health.error("QoS mismatch", f"{reasons[0]} on {self._topic}; change qos_overrides")
        elif self._received.total:
            cause = "the camera has stalled or the bag is paused" if publishers else "its publisher has gone"
            health.warn("Stale input", f"nothing on {self._topic} for {self._received.silence:.0f} s; {cause}")
        elif not publishers:
            health.warn("No input", f"nothing publishes {self._topic}; {self._suggest_topic()}")
        elif time.monotonic() - self._started > options.stale_after:
            health.warn("No input", f"{self._topic} has a publisher, but no frame comes; {self._loss_advice()}")

    def _suggest_topic(self) -> str:
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if set(types) & set(_IMAGE_TYPES.values())
            and "/enhanced/" not in topic
            and self._node.count_publishers(topic)
        ]
        for topic in others:
            if base_topic(topic) == base_topic(self._topic):
                return f"{topic} exists, so set image_transport to {transport_of(topic)}"
        return f"remap the input to one of {', '.join(others[:6])}" if others else "is the camera running?"
