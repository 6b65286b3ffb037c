"""Resolves every topic of a node's cameras from the remapping rules."""

import posixpath
from collections import Counter
from dataclasses import dataclass

from rclpy.node import Node

from uie_ros.errors import InputError
from uie_ros.stream.packets import PACKET_TYPES
from uie_ros.stream.topics import base_topic, camera_info_topic, output_topics, transport_of


@dataclass(frozen=True)
class CameraTopics:
    """The full names of one camera's topics."""

    side: str  # "left", "right", or "" for a single camera
    source: str
    transport: str  # the source's
    source_info: str
    image: str
    compressed: str
    camera_info: str
    quality: str
    preview: str
    preview_info: str
    packets: dict[str, str]  # by transport

    @property
    def outputs(self) -> tuple[str, ...]:
        stills = self.image, self.compressed, self.camera_info, self.quality, self.preview, self.preview_info
        return *stills, *self.packets.values()


def resolve_topics(node: Node, sides: tuple[str, ...], transport: str) -> list[CameraTopics]:
    """Place the outputs beside each resolved input, unless they are remapped themselves."""
    sources = [_source(node, side, transport) for side in sides]
    shared = len({camera_info_topic(source) for source in sources}) < len(sources)
    cameras = [_camera(node, side, source, transport, shared) for side, source in zip(sides, sources, strict=True)]
    if len(set(sources)) < len(sources):
        raise InputError(f"both cameras are remapped to {sources[0]}")
    outputs = Counter(topic for camera in cameras for topic in camera.outputs)
    for topic, uses in outputs.items():
        if any(topic in (camera.source, camera.source_info) for camera in cameras):
            raise InputError(f"{topic} is both an input and an output, so the node would read its own output")
        if uses > 1:
            raise InputError(f"two outputs are remapped to {topic}")
    return cameras


def _resolve(node: Node, side: str, name: str, default: str) -> str:
    """What the user has remapped `name` to, or else `default`, which a rule may also name in full."""
    name = posixpath.join(side, name)
    resolved = node.resolve_topic_name(name)
    remapped = resolved != node.resolve_topic_name(name, only_expand=True)
    return resolved if remapped else node.resolve_topic_name(default)


def _source(node: Node, side: str, transport: str) -> str:
    image = node.resolve_topic_name(posixpath.join(side, "image"))
    if transport == "raw":
        return image
    return _resolve(node, side, f"image/{transport}", f"{base_topic(image)}/{transport}")


def _camera(node: Node, side: str, source: str, transport: str, shares_namespace: bool) -> CameraTopics:
    beside = output_topics(source, shares_namespace)
    folder = posixpath.dirname(beside.image)
    image = _resolve(node, side, "enhanced/image", beside.image)
    preview = _resolve(node, side, "enhanced/preview/image", f"{folder}/preview/image")
    return CameraTopics(
        side=side,
        source=source,
        transport=transport_of(source) if transport == "raw" else transport,
        source_info=_resolve(node, side, "camera_info", camera_info_topic(source)),
        image=image,
        compressed=_resolve(node, side, "enhanced/image/compressed", f"{image}/compressed"),
        camera_info=_resolve(node, side, "enhanced/camera_info", beside.camera_info),
        quality=_resolve(node, side, "enhanced/quality", beside.quality),
        preview=_resolve(node, side, "enhanced/preview/image/compressed", f"{preview}/compressed"),
        preview_info=_resolve(node, side, "enhanced/preview/camera_info", f"{folder}/preview/camera_info"),
        packets={name: _resolve(node, side, f"enhanced/image/{name}", f"{image}/{name}") for name in PACKET_TYPES},
    )
