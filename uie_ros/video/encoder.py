"""The picture stream of an output video."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange
from PIL import Image

from uie_ros.errors import InputError
from uie_ros.frames import to_8bit
from uie_ros.video.colour import BT601, RGB, Colour, Converter

_TUNING = {
    "libx264": {"preset": "fast"},
    "libx265": {"preset": "fast", "x265-params": "log-level=error"},
    "libvpx-vp9": {"b": "0", "cpu-used": "4", "row-mt": "1"},
}
_ONLY_CODEC = {"gif": "gif", "hevc": "libx265", "mjpeg": "mjpeg", "webm": "libvpx-vp9"}
_HAVE_CRF = ("libx26", "libvpx", "libsvtav1")
_BITS_A_PIXEL = 0.5  # for encoders with no CRF, whose own default is 200 kbit/s at any size


def encoder_settings(codec: str, crf: int) -> dict[str, str]:
    return {"crf": str(crf), **_TUNING.get(codec, {})} if codec.startswith(_HAVE_CRF) else {}


class Encoder:
    def __init__(
        self,
        container: OutputContainer,
        size: tuple[int, int],
        colour: Colour,
        rate: Fraction,
        time_base: Fraction,
        codec: str | None,
        crf: int,
    ) -> None:
        self._container = container
        self._last_pts: int | None = None
        self._written = 0
        self._durations: dict[int, int] = {}
        name = codec or _default_codec(container.format.name, colour.deep)
        try:
            pixel_format = _pixel_format(av.Codec(name, "w"), size, colour.deep)
            stream = container.add_stream(name, rate, encoder_settings(name, crf))
        except ValueError as error:
            raise InputError(f"cannot write {name} video into {container.format.name}: {error}") from error
        assert isinstance(stream, av.VideoStream)
        self.stream = stream
        if name == "mjpeg":
            colour = replace(colour, matrix=BT601, range=ColorRange.JPEG)
        elif av.VideoFormat(pixel_format).is_rgb:
            colour = replace(colour, matrix=RGB, range=ColorRange.JPEG)
        self._converter = Converter(colour, size)
        context = stream.codec_context
        if not name.startswith(_HAVE_CRF):
            context.bit_rate = round(size[0] * size[1] * rate * _BITS_A_PIXEL)
        if container.format.name == "avi":
            context.max_b_frames = 0  # AVI has no times by which to put frames back in order
        context.width, context.height = size
        context.pix_fmt = pixel_format
        context.time_base = stream.time_base = self._time_base = time_base
        context.thread_type = "AUTO"
        context.colorspace, context.color_range = colour.matrix, colour.range
        context.color_primaries, context.color_trc = colour.primaries, colour.transfer
        if name == "libx265" and container.format.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # the only HEVC that Apple's players open

    def start(self) -> None:
        """Write the header, once the container has all its streams."""
        try:
            self._container.start_encoding()
        except av.FFmpegError as error:
            context = self.stream.codec_context
            if context.is_open:
                raise
            raise InputError(
                f"the {context.name} encoder does not start at {context.width}x{context.height} on this machine"
                f" ({error.strerror}); choose another with --codec"
            ) from error

    def convert(self, bgr: np.ndarray) -> av.VideoFrame:
        """Convert to the encoder's pixel format. This may run on another thread than `write`."""
        pixel_format = self.stream.codec_context.format.name  # type: ignore[union-attr]
        return _paletted(bgr) if pixel_format == "pal8" else self._converter.from_bgr(bgr, pixel_format)

    def takes_planes_of(self, frame: av.VideoFrame) -> bool:
        """Whether a frame that is corrected in its own planes needs no conversion."""
        return self._converter.keeps_planes(frame, self.stream.codec_context.format.name)  # type: ignore[union-attr]

    def write(self, frame: av.VideoFrame, pts: int, duration: int = 0) -> None:
        """Times are in the time base. One that does not advance, as in a damaged stream, is moved on by a tick."""
        self._last_pts = pts if self._last_pts is None else max(pts, self._last_pts + 1)
        frame.pts, frame.time_base = self._last_pts, self._time_base
        self._durations[self._last_pts] = duration
        self._written += 1
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts or 0, 0)  # encoders forget it
            if frame is None and self._written < 3:
                packet.dts = packet.pts  # x265 leaves it unset in so short a clip
            self._container.mux(packet)


def _default_codec(container: str, deep: bool) -> str:
    # Few players open 10-bit H.264.
    usual = "libx265" if deep and container in ("mp4", "mov", "matroska", "mpegts") else "libx264"
    return _ONLY_CODEC.get(container, usual)


def _pixel_format(codec: av.Codec, size: tuple[int, int], deep: bool) -> str:
    offered = [pixel_format.name for pixel_format in codec.video_formats or ()]
    if not offered:
        raise ValueError("it is not a video encoder")
    layouts = ["yuv444p"] if size[0] % 2 or size[1] % 2 else ["yuv420p", "yuv422p"]  # 4:2:0 needs even sides
    wanted = [f"{layout}10le" for layout in layouts if deep] + layouts + ["pal8"]
    return next((name for name in wanted if name in offered), offered[0])


def _paletted(bgr: np.ndarray) -> av.VideoFrame:
    """For GIF: FFmpeg's own conversion uses one fixed palette, which is poor in blues."""
    picture = Image.fromarray(cv2.cvtColor(to_8bit(bgr), cv2.COLOR_BGR2RGB)).quantize()
    argb = np.full((256, 4), 255, np.uint8)
    colours = np.reshape(picture.getpalette() or [], (-1, 3))
    argb[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(picture), argb), "pal8")  # type: ignore[arg-type]
