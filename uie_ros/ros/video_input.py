"""Video for the node, from a packet topic or from `source`, and what diagnostics say about it."""

import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from uie_ros.ros.health import Health, key_for
from uie_ros.ros.meter import RateMeter
from uie_ros.ros.options import Options
from uie_ros.stream.chain import Frame
from uie_ros.stream.packets import VideoMessage
from uie_ros.stream.pictures import decoded_picture
from uie_ros.stream.receiver import Receiver
from uie_ros.stream.worker import Worker
from uie_ros.video.packet_decoder import Decoded, PacketDecoder

_WAITING_LIVE = 30  # packets
_PACKET_OVERHEAD = 1000  # bytes


class _DecoderWatch:
    def __init__(self, decoder: PacketDecoder, name: str, side: str, window: float) -> None:
        self._decoder, self._name, self._side = decoder, name, side
        self._damaged, self._resized = RateMeter(window), RateMeter(window)

    def inspect(self, health: Health) -> None:
        decoder = self._decoder
        if not decoder.codec:
            return
        self._damaged.add(decoder.damaged - self._damaged.total)
        self._resized.add(decoder.size_changes - self._resized.total)
        size = "{}x{}".format(*decoder.size)
        values = {
            "video_codec": decoder.codec,
            "video_size": size,
            "size_changes": decoder.size_changes,
            "frames_damaged": decoder.damaged,
            "packets_skipped": decoder.skipped,
        }
        health.values.update({key_for(self._side, key): value for key, value in values.items()})
        if decoder.waiting:
            health.warn("Waiting for a key frame", f"{self._name} cannot be decoded until its camera sends one")
        if self._damaged.recent():
            health.warn("Damaged video", f"packets of {self._name} are lost; the picture mends at a key frame")
        if self._resized.recent():
            health.warn("Size changed", f"{self._name} is now {size}")


class TopicDecoder:
    """Decodes every packet of a topic on a thread of its own, since each frame is predicted from those before."""

    def __init__(
        self,
        name: str,
        side: str,
        options: Options,
        deliver: Callable[[Frame], None],
        fail: Callable[[Exception], None],
    ) -> None:
        self._deliver, self._fail, self._replay = deliver, fail, options.replay
        self._decoder = PacketDecoder()
        self.inspect = _DecoderWatch(self._decoder, name, side, options.rate_window).inspect
        capacity = options.replay_megabytes << 20 if options.replay else _WAITING_LIVE
        self.worker: Worker[VideoMessage] = Worker("decoder", self._decode, capacity)
        self.close = self.worker.close

    def put(self, message: VideoMessage) -> int:
        """Return how many packets were dropped, which happens only if decoding alone is too slow."""
        return self.worker.put(message, len(message.data) + _PACKET_OVERHEAD if self._replay else 1)

    def _decode(self, message: VideoMessage) -> None:
        try:
            for decoded in self._decoder.decode(message.codec, message.data, message):
                self._deliver(Frame(decoded.tag, decoded_picture(decoded.frame), decoded.damaged))
        except Exception as error:  # No packet may stop the ones after it.
            self._fail(error)


class SourceInput:
    """Stands in for a camera's subscription when the node reads the camera itself."""

    def __init__(self, node: Node, options: Options, deliver: Callable[[Frame], None]) -> None:
        self._clock, self._frame_id, self._deliver = node.get_clock(), options.frame_id, deliver
        self._received = RateMeter(options.rate_window)
        self._receiver = receiver = Receiver(options.address("source"), self._stamp)
        self._watch = _DecoderWatch(receiver.decoder, str(receiver.address), "", options.rate_window)
        self.close = receiver.close

    def maintain(self) -> None:
        """The receiver reconnects by itself."""

    def inspect(self, health: Health, options: Options) -> None:
        receiver, rate = self._receiver, self._received.rate()
        health.values.update(
            source=str(receiver.address),
            source_connections=receiver.connections,
            input_rate_hz=round(rate, 1),
            frames_received=self._received.total,
        )
        self._watch.inspect(health)
        cause = receiver.failure or "no video arrives"
        if not receiver.connections:
            health.warn("No input", f"{receiver.address}: {cause}")
        elif receiver.decoder.waiting:
            return
        elif self._received.silence > options.stale_after:
            health.warn("Stale input", f"{receiver.address}: {cause}")
        elif rate < options.min_rate and self._received.total > 1:
            health.warn("Low input rate", f"{receiver.address} gives {rate:.1f} Hz")

    def _stamp(self, decoded: Decoded, monotonic: float) -> None:
        self._received.add()
        age = round((time.monotonic() - monotonic) * 1e9)
        stamp = Time(nanoseconds=max(0, self._clock.now().nanoseconds - age))  # Sim time may be zero.
        header = Header(stamp=stamp.to_msg(), frame_id=self._frame_id)
        codec = self._receiver.decoder.codec
        self._deliver(Frame(VideoMessage(header, codec, codec, b""), decoded_picture(decoded.frame), decoded.damaged))
