"""Live video from RTP to RTP on loopback, beside the same transcode without enhancement."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec

import psutil

from uie_ros.bench.comparison import Comparison
from uie_ros.bench.rig.rtp import RATE, Delivery, Loop, footage
from uie_ros.errors import UieError
from uie_ros.ros.dds import confine_to_this_host
from uie_ros.video.packet_encoder import Encoded

_PLAIN = "uie_ros.bench.rig.transcode {source} {target}"
_COMMAND = "uie_ros enhance {source} {target}"
_NODE = "uie_ros.ros.enhance_node --ros-args -p source:={source} -p stream_to:={target}"
_START_SECONDS = 600.0  # A first start compiles kernels.


def measure(seconds: float = 10.0, height: int = 1080) -> Iterator[Comparison]:
    packets = footage(height * 16 // 9, height)
    plain, plain_cpu = _run(_PLAIN, packets, seconds)
    programs = {"uie enhance": _COMMAND}
    if find_spec("rclpy"):
        confine_to_this_host()
        programs["node"] = _NODE
    for name, program in programs.items():
        ours, cpu = _run(program, packets, seconds)
        what = f"{name}, {height}p{RATE} RTP to RTP"
        yield Comparison(f"{what}: delivered", ours.shown, "the frames sent", ours.sent, "")
        yield Comparison(f"{what}: CPU a frame", cpu, "a plain transcode", plain_cpu)
        yield Comparison(f"{what}: delay", ours.delay_ms, "a plain transcode", plain.delay_ms)
    small = height * 2 // 3
    packets = footage(small * 16 // 9, small)
    camera = sum(len(packet.data) for packet in packets) * 8e-6 * RATE / len(packets)
    ours, _ = _run(_COMMAND, packets, seconds / 2)
    yield Comparison(f"{small}p{RATE} at the default bit rate", ours.megabits, "the camera", camera, "Mbit/s ")


def _run(program: str, packets: list[Encoded], seconds: float) -> tuple[Delivery, float]:
    """What the program delivers, and its milliseconds of CPU for each frame delivered."""
    with closing(Loop(packets)) as loop, tempfile.TemporaryFile("w+") as log:
        arguments = program.format(source=loop.camera, target=loop.viewer).split()
        with psutil.Popen([sys.executable, "-m", *arguments], stdout=log, stderr=subprocess.STDOUT) as child:
            try:
                deadline = time.monotonic() + _START_SECONDS
                while len(loop.arrivals) < 1.5 * RATE:
                    if child.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise UieError(f"{arguments[0]} sent no video: {log.read()}")
                    time.sleep(0.05)
                start, before = time.monotonic(), sum(child.cpu_times()[:2])
                time.sleep(seconds)
                end, cpu = time.monotonic(), sum(child.cpu_times()[:2]) - before
                time.sleep(0.5)  # The last frames are still on their way.
                loop.close()
            finally:
                child.kill()
    delivery = loop.delivery(start, end)
    return delivery, 1000 * cpu / max(delivery.shown, 1)
