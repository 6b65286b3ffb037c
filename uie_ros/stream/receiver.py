"""Keeps reading a network camera, through its absences and restarts."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing

from uie_ros.errors import InputError
from uie_ros.video.address import Address
from uie_ros.video.bitstream import is_annex_b
from uie_ros.video.network import read_sdp, receive
from uie_ros.video.packet_decoder import Decoded, PacketDecoder

_RETRY_SECONDS = 0.5  # the least time between two attempts
_MOST_LAG = 1.0  # seconds; a frame that seems later than this comes from a camera that has restarted
_DRIFT = 1e-3  # the share by which the camera's clock may be slower than ours


class CameraClock:
    """Gives frames the camera's own spacing on our clock, as if each had come as quickly as the quickest."""

    def __init__(self) -> None:
        self._offset = math.inf
        self._last = self._arrived = -math.inf

    def stamp(self, seconds: float | None, arrived: float) -> float:
        stamp = arrived
        if seconds is not None:
            self._offset = min(self._offset + _DRIFT * (arrived - self._arrived), arrived - seconds)
            if arrived - seconds - self._offset > _MOST_LAG:
                self._offset = arrived - seconds
            stamp = min(seconds + self._offset, arrived)
        self._last, self._arrived = max(stamp, self._last + 1e-4), arrived
        return self._last


class Receiver:
    """Decodes on a thread of its own, and calls `deliver` there with each frame and its time on the monotonic clock."""

    def __init__(self, address: Address, deliver: Callable[[Decoded, float], None]) -> None:
        if address.kind == "sdp":
            read_sdp(address)
        self.address = address
        self.decoder = PacketDecoder()
        self.connections = 0
        self.failure = ""  # why the last attempt ended; empty while packets come
        self._deliver = deliver
        self._clock = CameraClock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="receiver", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closed.is_set():
            began = time.monotonic()
            try:
                self._read()
            except InputError as error:
                self.failure = str(error)
            except Exception as error:  # The camera must be tried again whatever happened. The text may hold the URL.
                self.failure = type(error).__name__
            self.decoder.finish()
            self._closed.wait(began + _RETRY_SECONDS - time.monotonic())

    def _read(self) -> None:
        with closing(receive(self.address)) as packets:
            for index, packet in enumerate(packets):
                if self._closed.is_set():
                    return
                self.connections += index == 0
                self.failure = ""
                if is_annex_b(packet.data):  # joining in mid-frame gives a piece with no start
                    for decoded in self.decoder.decode(packet.codec, packet.data, packet.seconds):
                        self._deliver(decoded, self._clock.stamp(decoded.tag, time.monotonic()))
