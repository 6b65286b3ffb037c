"""A viewer that tells what share of a `StockCamera`'s frames reach it, and how late."""

import math
import statistics
import struct
import time
from dataclasses import dataclass
from typing import Any

from sensor_msgs.msg import Image

from uie_ros.bench.rig.probe import Probe, wait_until


@dataclass(frozen=True)
class Delivery:
    percent: float
    median_ms: float
    longest_ms: float


class Viewer:
    def __init__(self, probe: Probe, topic: str, kind: Any = Image) -> None:
        self.delays: dict[int, float] = {}  # milliseconds, by the frame's number
        self.newest = -1
        probe.node.create_subscription(kind, topic, self._receive, 5, raw=True)

    def watch(self, count: int) -> Delivery:
        """Wait until the camera has sent `count` more frames."""
        numbers = range(self.newest + 1, self.newest + 1 + count)
        wait_until(lambda: self.newest >= numbers[-1], f"frame {numbers[-1]}", 60)
        delays = [self.delays[number] for number in numbers if number in self.delays]
        return Delivery(100 * len(delays) / count, statistics.median(delays or [math.inf]), max(delays or [math.inf]))

    def _receive(self, serialized: bytes) -> None:
        seconds, nanoseconds, length = struct.unpack_from("<iII", serialized, 4)  # the header opens the message
        number = int(serialized[16 : 15 + length])
        self.delays[number] = 1000 * (time.time() - seconds - nanoseconds * 1e-9)
        self.newest = number
