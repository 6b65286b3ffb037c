"""The node's H.264 and H.265 outputs: the packet topics and `stream_to`."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import av
from std_msgs.msg import Header

from uie_ros.errors import InputError
from uie_ros.frames import stamp_seconds
from uie_ros.ros.health import Health
from uie_ros.ros.meter import RateMeter
from uie_ros.ros.options import Options
from uie_ros.stream.packets import PACKET_TYPES, VideoMessage, packet_fields
from uie_ros.stream.sender import Sender
from uie_ros.video.bitstream import H264
from uie_ros.video.encoding import Encoding
from uie_ros.video.packet_encoder import PacketEncoder


@cache
def packet_type(transport: str) -> Any:
    """The message class, or None where its package is not installed."""
    package, _, name = PACKET_TYPES[transport].split("/")
    return getattr(import_module(f"{package}.msg"), name) if find_spec(package) else None


def encoding_of(options: Options) -> Encoding:
    return Encoding(options.encoder, options.bit_rate, options.keyframe_interval)


class PacketOutput:
    """One encoder serves all of a camera's packet topics, and exists only while one of them has a viewer."""

    def __init__(self, publishers: dict[str, Any]) -> None:
        self._publishers = publishers
        self._viewers = dict.fromkeys(publishers, 0)
        self._joined = False
        self._encoder: PacketEncoder | None = None
        self._settings: tuple[Encoding, str] | None = None
        self._failure = ""

    def wanted(self) -> bool:
        viewers = {name: publisher.get_subscription_count() for name, publisher in self._publishers.items()}
        self._joined |= any(viewers[name] > self._viewers[name] for name in viewers)
        self._viewers = viewers
        if not any(viewers.values()):
            self._encoder, self._failure = None, ""
        return any(viewers.values())

    def publish(self, message: Any, frame: av.VideoFrame, options: Options) -> None:
        """`message` is the input's, whose header and codec the output takes."""
        header: Header = message.header
        settings = encoding_of(options), message.codec if isinstance(message, VideoMessage) else H264
        try:
            if self._encoder is None or settings != self._settings:
                self._encoder, self._settings = PacketEncoder(*settings), settings
            packets = self._encoder.encode(frame, stamp_seconds(header), header, key=self._joined)
        except InputError as error:  # The other outputs go on.
            self._failure = str(error)
            return
        self._joined, self._failure = False, ""
        for packet in packets:
            for transport, publisher in self._publishers.items():
                if self._viewers[transport]:
                    outgoing = publisher.msg_type(**packet_fields(transport, packet.tag, packet))
                    outgoing.data.frombytes(packet.data)
                    publisher.publish(outgoing)

    def inspect(self, health: Health) -> None:
        if self._failure:
            health.error("Cannot encode", self._failure)


class StreamOutput:
    def __init__(self, options: Options) -> None:
        self._sender = Sender(options.address("stream_to"), encoding_of(options))
        self._dropped = RateMeter(options.rate_window)
        self.close = self._sender.close

    def send(self, frame: av.VideoFrame, stamp: float, options: Options) -> None:
        self._sender.encoding = encoding_of(options)
        self._sender.send(frame, stamp)

    def inspect(self, health: Health) -> None:
        sender = self._sender
        self._dropped.add(sender.dropped - self._dropped.total)
        health.values.update(
            stream_to=str(sender.target), frames_streamed=sender.sent, frames_not_streamed=sender.dropped
        )
        if sender.failure:
            health.error("Cannot stream", sender.failure)
        elif len(self._dropped.recent()) > 3 * self._dropped.window:
            health.warn("Low stream rate", "the encoder or the link is too slow; name a hardware encoder")
