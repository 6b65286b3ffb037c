"""Publishes one camera's results, and skips the work for an output with no subscriber."""

from typing import Any

import cv2
import numpy as np
from diagnostic_msgs import msg as diagnostic_types
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from uie_ros.frames import encode_jpeg, raw_fields
from uie_ros.memory import return_freed_memory
from uie_ros.ros.health import Health
from uie_ros.ros.options import Options
from uie_ros.ros.qos import VIDEO_DEPTH, create_publisher, mismatch
from uie_ros.ros.topics import CameraTopics
from uie_ros.ros.video_output import PacketOutput, packet_type
from uie_ros.stream.calibration import scaled_info
from uie_ros.stream.chain import Render
from uie_ros.stream.pictures import Picture, as_array, size_of
from uie_ros.stream.scores import quality_message


class CameraOutput:
    def __init__(self, node: Node, topics: CameraTopics, replay: bool) -> None:
        self.topics = topics
        self._node = node
        self.publishers: list[Publisher] = []
        depth = 100 if replay else 2  # live, a slow viewer is better served by new frames than by old ones
        self._image = self._advertise(Image, topics.image, depth)
        self._compressed = self._advertise(CompressedImage, topics.compressed, depth)
        self._info = self._advertise(CameraInfo, topics.camera_info, max(depth, 10))
        self._preview = self._advertise(CompressedImage, topics.preview, depth)
        self._preview_info = self._advertise(CameraInfo, topics.preview_info, max(depth, 10))
        self._quality = self._advertise(diagnostic_types.DiagnosticArray, topics.quality, max(depth, 10))
        self.packets = PacketOutput(
            {
                transport: self._advertise(kind, topic, max(depth, VIDEO_DEPTH))
                for transport, topic in topics.packets.items()
                if (kind := packet_type(transport))
            }
        )
        self._message = Image()
        self._pixels = np.empty(0, np.uint8)

    def publish(
        self, header: Header, frame: Picture, render: Render, info: CameraInfo | None, options: Options
    ) -> np.ndarray | None:
        """Publish at full size. Return the result, valid until the next call, if anybody wanted it."""
        result = None
        raw, compressed = _has_subscribers(self._image), _has_subscribers(self._compressed)
        if raw or compressed:
            pixels = as_array(frame)
            result = render(pixels, self._buffer(pixels.shape))
            if raw:
                self._message.header = header
                self._image.publish(self._message)
            if compressed:
                self._compressed.publish(_jpeg_message(header, result, options.jpeg_quality))
        if info is not None and _has_subscribers(self._info):
            self._info.publish(info)
        return result

    def publish_preview(
        self, header: Header, frame: Picture, render: Render, info: CameraInfo | None, options: Options
    ) -> None:
        width, height = size_of(frame)
        narrow = min(width, options.preview_width)
        size = narrow, max(1, round(height * narrow / width))
        if _has_subscribers(self._preview):
            preview = render(cv2.resize(as_array(frame), size, interpolation=cv2.INTER_AREA), None)
            self._preview.publish(_jpeg_message(header, preview, options.preview_jpeg_quality))
        if info is not None and _has_subscribers(self._preview_info):
            self._preview_info.publish(scaled_info(info, (width, height), size))

    def publish_scores(self, header: Header, scores: dict[str, float]) -> None:
        self._quality.publish(quality_message(diagnostic_types, header, self.topics.quality, scores))

    def inspect(self, health: Health) -> None:
        self.packets.inspect(health)
        if self._node.count_publishers(self.topics.image) > 1:
            health.warn("Shared output", f"another node also publishes {self.topics.image}; remap enhanced/image")
        for publisher in self.publishers:
            if self._node.count_subscribers(publisher.topic) <= publisher.get_subscription_count():
                continue
            for viewer in self._node.get_subscriptions_info_by_topic(publisher.topic):
                if reason := mismatch(publisher.qos_profile, viewer.qos_profile):
                    health.warn("QoS mismatch", f"{viewer.node_name} cannot read {publisher.topic}: {reason}")

    def close(self) -> None:
        for publisher in self.publishers:
            self._node.destroy_publisher(publisher)

    def _advertise(self, kind: Any, topic: str, depth: int) -> Publisher:
        self.publishers.append(create_publisher(self._node, kind, topic, depth))
        return self.publishers[-1]

    def _buffer(self, shape: tuple[int, ...]) -> np.ndarray:
        """The outgoing message's own pixels. Publishing copies them, so one message serves every frame."""
        if self._pixels.shape != shape:
            self._message = Image(**raw_fields(shape))
            self._message.data.frombytes(bytes(self._message.height * self._message.step))
            self._pixels = np.frombuffer(self._message.data, np.uint8).reshape(shape)
            return_freed_memory()
        return self._pixels


def _has_subscribers(publisher: Publisher) -> bool:
    return publisher.get_subscription_count() > 0


def _jpeg_message(header: Header, picture: np.ndarray, quality: int) -> CompressedImage:
    format_string, payload = encode_jpeg(picture, quality)
    message = CompressedImage(header=header, format=format_string)
    message.data.frombytes(payload.data)  # assigning to `data` would check every byte
    return message
