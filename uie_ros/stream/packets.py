"""The three message types that carry H.264 and H.265. Only fields are used, so rclpy's and rosbags' both work."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from uie_ros.errors import InputError
from uie_ros.video.bitstream import H264, codec_named
from uie_ros.video.packet_encoder import Encoded

# These are by the name of the transport, which is also the topic's suffix.
PACKET_TYPES = {
    "ffmpeg": "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove": "foxglove_msgs/msg/CompressedVideo",
}


class VideoMessage(NamedTuple):
    header: Any
    codec: str
    label: str  # the codec as its publisher spells it
    data: bytes


def video_message(message: Any, make_header: Callable[..., Any]) -> VideoMessage | None:
    """What a packet message holds, or None for an image. Foxglove's type has no header, so one is made."""
    if hasattr(message, "step"):
        return None
    is_ffmpeg, is_foxglove = hasattr(message, "pts"), hasattr(message, "timestamp")
    label = message.encoding if is_ffmpeg else message.format
    codec = codec_named(label)
    if codec is None:
        if is_ffmpeg or is_foxglove:
            raise InputError(f"its video is {label!r}, and only H.264 and H.265 are read")
        return None
    header = make_header(stamp=message.timestamp, frame_id=message.frame_id) if is_foxglove else message.header
    return VideoMessage(header, codec, label, bytes(message.data))


def packet_fields(transport: str, header: Any, packet: Encoded, original: VideoMessage | None = None) -> dict[str, Any]:
    """Every field but `data`. The codec keeps the spelling of `original`, which its readers are known to take."""
    label = packet.codec if transport == "ffmpeg" or packet.codec == H264 else "h265"
    if original is not None and original.codec == packet.codec:
        spelling = original.label.partition(";")[0]  # the rest describes the original's pixels
        label = spelling if codec_named(spelling) else label
    if transport == "foxglove":
        return {"timestamp": header.stamp, "frame_id": header.frame_id, "format": label}
    if transport == "ffmpeg":
        return {
            "header": header,
            "width": packet.size[0],
            "height": packet.size[1],
            "encoding": label,
            "pts": packet.pts,
            "flags": int(packet.is_key),
            "is_bigendian": sys.byteorder == "big",
        }
    return {"header": header, "format": label}
