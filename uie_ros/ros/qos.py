"""Quality of service: what the nodes offer, and why two ends do not match."""

from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks  # Humble and Jazzy both export it here
from rclpy.qos import QoSCompatibility, QoSPolicyKind, QoSProfile, qos_check_compatible
from rclpy.qos_overriding_options import QoSOverridingOptions

VIDEO_DEPTH = 30  # Each frame of video needs those before it, so its queues are longer than those of images.
OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH)
)


def create_publisher(node: Node, kind: Any, topic: str, depth: int) -> Publisher:
    """A reliable publisher, which suits reliable and best-effort viewers alike."""
    return node.create_publisher(
        kind,
        topic,
        QoSProfile(depth=depth),
        qos_overriding_options=OVERRIDABLE,
        # The executor visits every event handler on every frame. Diagnostics report mismatches instead.
        event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
    )


def mismatch(offered: QoSProfile, requested: QoSProfile) -> str:
    """Why nothing can pass from this publisher to this subscription, or "" if it can."""
    verdict, reason = qos_check_compatible(offered, requested)
    return reason.replace("ERROR: ", "").strip("; ") if verdict == QoSCompatibility.ERROR else ""
