"""An RTP camera and viewer on loopback. Each frame shows its own number, by which the viewer times it."""

import socket
import statistics
import threading
import time
from contextlib import closing, suppress
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from uie_ros.errors import InputError
from uie_ros.scene import scene
from uie_ros.stream.pictures import as_video
from uie_ros.video.address import Address, parse_address
from uie_ros.video.bitstream import H264
from uie_ros.video.encoding import Encoding
from uie_ros.video.network import receive
from uie_ros.video.packet_decoder import PacketDecoder
from uie_ros.video.packet_encoder import TIME_BASE, Encoded, PacketEncoder
from uie_ros.video.packet_writer import PacketWriter

RATE = 30
_LOOP = 120  # frames
_BITS, _SQUARE = 7, 32  # The number is a row of black and white squares.
_CAMERA_BITS_A_PIXEL = 4.8  # each second, which is 10 Mbit/s for 1080p


class Delivery(NamedTuple):
    sent: int
    shown: int
    delay_ms: float
    megabits: float  # a second


def free_address() -> Address:
    """A loopback port whose neighbour is free too, as RTCP needs."""
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
            first.bind(("127.0.0.1", 0))
            port = first.getsockname()[1]
            with suppress(OSError, OverflowError):
                second.bind(("127.0.0.1", port + 1))
                return parse_address(f"udp://127.0.0.1:{port}", "address")


def footage(width: int, height: int) -> list[Encoded]:
    """A view that sways over a scene, encoded beforehand so that the camera costs next to nothing."""
    wide = scene(width + 2 * _LOOP, height)
    encoder = PacketEncoder(Encoding(bit_rate=round(width * height * _CAMERA_BITS_A_PIXEL), crf=12))
    packets = []
    for number in range(_LOOP):
        shift = 3 * min(number, _LOOP - number)
        picture = wide[:, shift : shift + width].copy()
        bits = (number >> np.arange(_BITS) & 1) * 255
        picture[:_SQUARE, : _BITS * _SQUARE] = np.repeat(bits, _SQUARE)[:, None]
        packets += encoder.encode(as_video(picture), number / RATE)
    return packets


class Loop:
    """Sends to `camera` and listens on `viewer` until it is closed."""

    def __init__(self, packets: list[Encoded]) -> None:
        self.camera, self.viewer = free_address(), free_address()
        self.arrivals: list[tuple[float, bytes]] = []
        self._sent: list[float] = []
        self._viewer_closed, self._camera_closed = threading.Event(), threading.Event()
        self._threads = threading.Thread(target=self._listen), threading.Thread(target=self._send, args=[packets])
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        for closed, thread in zip((self._viewer_closed, self._camera_closed), self._threads, strict=True):
            closed.set()
            thread.join()

    def delivery(self, start: float, end: float) -> Delivery:
        """What became of the frames sent between these times. It decodes them, so call it after `close`."""
        decoder, delays, size = PacketDecoder(), {}, 0
        # FFmpeg hands a frame over when the next begins to arrive, so each time belongs to the following frame.
        for (arrived, _), (_, data) in pairwise([(0.0, b""), *self.arrivals]):
            for frame, _, damaged in decoder.decode(H264, data):
                row = frame.to_ndarray()[_SQUARE // 2, _SQUARE // 2 :: _SQUARE][:_BITS]
                number = int((row > 128) @ (1 << np.arange(_BITS)))
                index = max((at for at in range(number, len(self._sent), _LOOP) if self._sent[at] < arrived), default=0)
                if start <= self._sent[index] < end and not damaged:
                    delays[index] = 1000 * (arrived - self._sent[index])
                    size += len(data)
        sent = sum(start <= moment < end for moment in self._sent)
        return Delivery(sent, len(delays), statistics.median(delays.values() or [np.nan]), size * 8e-6 / (end - start))

    def _send(self, packets: list[Encoded]) -> None:
        began = time.monotonic()
        with closing(PacketWriter(self.camera)) as writer:
            for index in count():
                if self._camera_closed.wait(began + index / RATE - time.monotonic()):
                    return
                self._sent.append(time.monotonic())
                writer.write(packets[index % _LOOP]._replace(pts=round(index / RATE / TIME_BASE)))

    def _listen(self) -> None:
        while not self._viewer_closed.is_set():
            with suppress(InputError), closing(receive(self.viewer)) as packets:
                for packet in packets:
                    self.arrivals.append((time.monotonic(), packet.data))
                    if self._viewer_closed.is_set():
                        return
