"""Encoded footage, and real cameras, viewers and an RTSP server on loopback."""

import random
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import pytest

from uie_ros.bench.rig.probe import wait_until
from uie_ros.bench.rig.rtp import free_address
from uie_ros.scene import scene
from uie_ros.stream.pictures import as_array

SIZE = 320, 180
GOP = 10
PASSWORD = "s3cr3t-Kelp"
_ENCODERS = {"h264": "libx264", "hevc": "libx265"}


def picture(index, size=SIZE):
    return np.roll(_scene(size), 4 * index, axis=1)


@cache
def _scene(size):
    return scene(*size)


@cache
def packets(codec="h264", size=SIZE, b_frames=0, pixel_format="yuv420p", more=""):
    """Thirty frames as a camera encodes them: (frame number, bytes), in the order in which they are sent."""
    context = av.CodecContext.create(_ENCODERS[codec], "w")
    context.width, context.height = size
    context.pix_fmt, context.time_base, context.framerate = pixel_format, Fraction(1, 30), Fraction(30)
    context.thread_count = 1
    settings = (
        f"keyint={GOP}:min-keyint={GOP}:scenecut=0:bframes={b_frames}:b-adapt=0:open-gop=0:repeat-headers=1{more}"
    )
    name = "x264-params" if codec == "h264" else "x265-params"
    context.options = {"crf": "16", "preset": "veryfast", name: settings + ":log-level=none" * (codec == "hevc")}
    encoded = []
    for index in range(30):
        frame = av.VideoFrame.from_ndarray(picture(index, size), "bgr24")
        frame.pts = index
        encoded += context.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in (*encoded, *context.encode(None))]


def decode_all(codec, payloads):
    """BGR pictures by FFmpeg's decoder alone, which raises on a payload that it cannot decode."""
    context = av.CodecContext.create(codec, "r")
    frames = [frame for data in payloads for frame in context.decode(av.Packet(bytes(data)))]
    return [as_array(frame) for frame in (*frames, *context.decode(None))]


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def nearest(shown, pictures):
    return min(difference(shown, each) for each in pictures)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; see the system stage of .ci/run")


class Peers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, *command, **arguments):
        process = self.enter_context(subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **arguments))
        self.callback(process.kill)
        return process

    def clip(self, codec="h264", size=SIZE):
        """Two minutes in MP4, made by FFmpeg's own program."""
        path = self.folder / f"{codec}-{size[0]}.mp4"
        if not path.exists():
            path.with_suffix(".es").write_bytes(b"".join(data for _, data in packets(codec, size)) * 120)
            source = "-r", "30", "-f", codec, "-i", path.with_suffix(".es")
            subprocess.run([program("ffmpeg"), "-v", "error", *source, "-c", "copy", path], check=True)
        return path

    def gstreamer_camera(self, port, size=SIZE):
        """Packetises as BlueOS does."""
        pay = "rtph264pay aggregate-mode=zero-latency config-interval=-1 pt=96"
        rest = f"! qtdemux ! {pay} ! udpsink host=127.0.0.1 port={port}".split()
        return self.start(program("gst-launch-1.0"), "-q", "filesrc", f"location={self.clip(size=size)}", *rest)

    def ffmpeg_camera(self, *output, codec="h264"):
        return self.start(program("ffmpeg"), "-v", "error", "-re", "-i", self.clip(codec), "-c", "copy", *output)

    def viewer(self):
        """GStreamer's usual receiver. Returns its address, and a function that waits for a new picture."""
        address, folder = free_address(), self.folder / "viewer"
        folder.mkdir()
        caps = "application/x-rtp,media=video,clock-rate=90000,encoding-name=H264,payload=96"
        receiver = f"udpsrc address=127.0.0.1 port={address.port} ! {caps} ! rtph264depay ! avdec_h264 max-threads=1"
        sink = "videoconvert ! video/x-raw,format=RGB ! pngenc compression-level=0 ! multifilesink location=%06d.png"
        self.start(program("gst-launch-1.0"), "-q", *f"{receiver} ! {sink}".split(), cwd=folder)

        def next_picture():
            count = len(list(folder.iterdir()))
            wait_until((folder / f"{count + 1:06d}.png").exists, "a picture in the viewer", 90)
            return cv2.imread(str(folder / f"{count:06d}.png"))

        return address, next_picture

    def rtsp_server(self):
        """MediaMTX, which lets in only `pilot` with PASSWORD. Returns the start of its URLs."""
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        (self.folder / "mediamtx.yml").write_text(
            f"logLevel: error\nrtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n"
            + "".join(f"{name}: false\n" for name in ("rtmp", "hls", "webrtc", "srt"))
            + f"authInternalUsers:\n- {{user: pilot, pass: {PASSWORD}, permissions: [action: publish, action: read]}}\n"
            + "paths: {all_others: }\n"
        )
        self.server = self.start(program("mediamtx"), "mediamtx.yml", cwd=self.folder)

        def listens():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listens, "the RTSP server")
        return f"rtsp://pilot:{PASSWORD}@127.0.0.1:{port}"

    def lossy_link(self, port):
        """Passes datagrams from its own `port` on to this one, and loses the share `loss` of them."""
        link = _Link(self.enter_context(socket.socket(type=socket.SOCK_DGRAM)), port)
        link.start()
        self.callback(link.join)
        self.callback(link.closed.set)
        return link


class _Link(threading.Thread):
    def __init__(self, inlet, onward):
        super().__init__()
        inlet.bind(("127.0.0.1", 0))
        inlet.settimeout(0.1)
        self._inlet, self._onward = inlet, onward
        self.port, self.loss, self.closed = inlet.getsockname()[1], 0.0, threading.Event()

    def run(self):
        chance = random.Random(1)
        while not self.closed.is_set():
            with suppress(TimeoutError):
                datagram = self._inlet.recv(65536)
                if chance.random() >= self.loss:
                    self._inlet.sendto(datagram, ("127.0.0.1", self._onward))
