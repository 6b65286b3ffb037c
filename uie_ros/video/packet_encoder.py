"""Encodes H.264 or H.265 for topics and networks: no B-frames, and parameter sets with every key frame."""

from collections import deque
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.video.frame import PictureType

from uie_ros.errors import InputError
from uie_ros.video.bitstream import H264, HEVC
from uie_ros.video.encoding import Encoding

TIME_BASE = Fraction(1, 90_000)  # RTP's clock for video

_SOFTWARE = {H264: "libx264", HEVC: "libx265"}
_AT_ONCE = {"tune": "zerolatency", "forced-idr": "1"}
_NVENC = {"tune": "ull", "zerolatency": "1", "delay": "0", "forced-idr": "1"}
_TUNING = {
    # x264's fastest preset is Constrained Baseline, which WebRTC needs. Deblocking and half-pixel
    # motion, which it leaves off, make a drifting seabed far sharper at the same bit rate.
    "libx264": {**_AT_ONCE, "preset": "ultrafast", "x264-params": "deblock=0,0:subme=1"},
    "libx265": {**_AT_ONCE, "preset": "ultrafast", "x265-params": "log-level=none:repeat-headers=1:open-gop=0"},
    "h264_nvenc": _NVENC,
    "hevc_nvenc": _NVENC,
}
_BIT_RATE_720P, _GROWTH = 2_500_000, 0.75  # A larger picture needs fewer bits for each pixel.
_AVERAGE_SHARE = 0.9  # of the limit. Running at the limit leaves no room for key frames, and the picture pulses.
_USUAL_RATE = 30.0
_RATE_STEPS = 30  # intervals between frames over which their rate is measured
_PAUSE_SECONDS = 0.75
_MOST_HELD = 64  # frames that a hardware encoder may be behind


class Encoded(NamedTuple):
    data: bytes
    codec: str
    size: tuple[int, int]
    pts: int  # in TIME_BASE, from 0, always rising
    is_key: bool
    tag: Any


def codec_of_encoder(name: str) -> str:
    try:
        codec = av.Codec(name, "w")
    except ValueError:
        raise InputError(f"the FFmpeg in PyAV has no encoder named {name!r}") from None
    for known in _SOFTWARE:
        if codec.id == av.Codec(known, "r").id:
            return known
    raise InputError(f"the encoder {name} makes neither H.264 nor H.265")


class PacketEncoder:
    """Starts anew by itself when the size changes. A named encoder decides the codec."""

    def __init__(self, encoding: Encoding, codec: str = H264) -> None:
        self.encoding = encoding
        self._name = encoding.encoder or _SOFTWARE[codec]
        self.codec = codec_of_encoder(self._name)
        self.has_run = False
        self._context: Any = None
        self._shape: tuple[int, ...] = ()
        self._rate = _USUAL_RATE
        self._tags: dict[int, Any] = {}
        self._seconds: float | None = None
        self._steps: deque[float] = deque(maxlen=_RATE_STEPS)
        self._pts = self._key_pts = 0

    def continuing(self, earlier: "PacketEncoder") -> "PacketEncoder":
        """Go on from another encoder's times, as a stream that is already open needs."""
        self._seconds, self._rate, self._steps = earlier._seconds, earlier._rate, earlier._steps
        self._pts = self._key_pts = earlier._pts
        return self

    def encode(self, frame: av.VideoFrame, seconds: float, tag: Any = None, key: bool = False) -> list[Encoded]:
        """Encode a yuv420p frame. x264 and x265 return its packet at once; a hardware encoder may be later."""
        if self._seconds is not None:  # stamps may stand still, or jump back when a bag loops
            step = seconds - self._seconds if seconds > self._seconds else 1 / self._rate
            self._pts += max(round(step / TIME_BASE), 90)  # Matroska counts in milliseconds.
            self._steps.append(step)
        self._seconds = seconds
        elapsed = float((self._pts - self._key_pts) * TIME_BASE)
        if elapsed > self.encoding.keyframe_interval - 0.5 / self._rate:
            key = True
            self._follow_rate()
        shape = frame.width, frame.height, frame.colorspace, frame.color_range
        try:
            if self._context is None or shape != self._shape:
                self._context, self._shape, key = self._open(frame), shape, True
            if key:
                self._key_pts = self._pts
            frame.pts, frame.time_base = self._pts, TIME_BASE
            frame.pict_type = PictureType.I if key else PictureType.NONE
            self._tags = dict([*self._tags.items(), (self._pts, tag)][-_MOST_HELD:])
            packets = self._context.encode(frame)
        except av.FFmpegError as error:
            self._context = None
            raise InputError(
                f"the {self._name} encoder does not run at {frame.width}x{frame.height} on this machine"
                f" ({error.strerror}); choose another encoder"
            ) from error
        self.has_run = True
        return [
            Encoded(bytes(packet), self.codec, shape[:2], packet.pts, packet.is_keyframe, self._tags.pop(packet.pts))
            for packet in packets
            if packet.pts in self._tags
        ]

    def _follow_rate(self) -> None:
        """An encoder shares its bit rate out by the frame rate that it was opened with, which no topic states."""
        # A pause is no frame rate. Taken for one, it would give each frame after it a whole second's bits.
        steps = [step for step in self._steps if step < _PAUSE_SECONDS] or self._steps
        rate = min(max(len(steps) / sum(steps), 1.0), 240.0) if steps else self._rate
        if not 0.75 < rate / self._rate < 1.15:
            self._rate, self._context = rate, None

    def _open(self, frame: av.VideoFrame) -> Any:
        encoding = self.encoding
        context: Any = av.CodecContext.create(self._name, "w")
        offered = [each.name for each in context.codec.video_formats or ()]
        context.pix_fmt = "nv12" if "nv12" in offered and "yuv420p" not in offered else "yuv420p"
        context.width, context.height = frame.width, frame.height
        context.colorspace, context.color_range = frame.colorspace, frame.color_range
        context.time_base, context.framerate = TIME_BASE, Fraction(round(self._rate))
        context.max_b_frames = 0
        context.gop_size = max(1, round(2 * self._rate * encoding.keyframe_interval))  # `encode` asks sooner
        bit_rate = encoding.bit_rate or round(_BIT_RATE_720P * (frame.width * frame.height / (1280 * 720)) ** _GROWTH)
        options = dict(_TUNING.get(self._name, {}))
        by_quality = encoding.crf is not None and self._name in _SOFTWARE.values()
        if by_quality:
            options["crf"] = str(encoding.crf)
        else:
            context.bit_rate = round(_AVERAGE_SHARE * bit_rate)
        if encoding.bit_rate or not by_quality:
            options |= {"maxrate": str(bit_rate), "bufsize": str(bit_rate // 2)}
        context.options = options
        context.open()
        return context
