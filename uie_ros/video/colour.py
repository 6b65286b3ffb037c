"""Between a video's YUV and BGR arrays, with the range and matrix that a player would use."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from uie_ros.video import yuv420

RGB, BT709, UNSPECIFIED, BT601 = 0, 1, 2, 6  # FFmpeg's AVColorSpace

# swscale's flags, which PyAV names only from version 18. Without them each conversion is 1.5 levels too dark.
_ACCURATE = Interpolation.BILINEAR | 0x40000
_FULL_CHROMA = 0x2000


@dataclass(frozen=True)
class Colour:
    matrix: int
    range: int = ColorRange.MPEG
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    deep: bool = False  # more than 8 bits

    @property
    def full_range(self) -> bool:
        return self.range == ColorRange.JPEG

    @classmethod
    def untagged(cls, width: int, height: int) -> "Colour":
        return cls(BT709 if width >= 1280 or height > 576 else BT601)

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Colour":
        is_yuv = _is_yuv(frame)
        tagged = is_yuv and frame.colorspace not in (RGB, UNSPECIFIED)
        full = is_yuv and (frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"))
        return cls(
            frame.colorspace if tagged else cls.untagged(frame.width, frame.height).matrix,
            ColorRange.JPEG if full else ColorRange.MPEG,
            frame.color_primaries,
            frame.color_trc,
            frame.format.components[0].bits > 8,
        )


class Converter:
    """Use it on one thread only, because it keeps FFmpeg's tables between frames."""

    def __init__(self, colour: Colour, size: tuple[int, int]) -> None:
        self._colour = colour
        self._size = size
        self._reformatter = VideoReformatter()

    def to_bgr(self, frame: av.VideoFrame, spare: np.ndarray | None = None) -> np.ndarray:
        """Return BGR at the converter's own size and depth. It may reuse `spare`, an earlier result."""
        own = Colour.of(frame)
        if (frame.width, frame.height) == self._size and self._has_fast_path(frame.format.name, own):
            return yuv420.to_bgr(frame, own.matrix, own.full_range, spare)
        if _is_yuv(frame):
            frame.colorspace, frame.color_range = own.matrix, own.range
        # 8 bits are only rounded fairly with full chroma, and that flag garbles 16.
        name, flags = ("bgr48le", _ACCURATE) if self._colour.deep else ("bgr24", _ACCURATE | _FULL_CHROMA)
        bgr = self._reformatter.reformat(
            frame, *self._size, name, interpolation=flags, dst_color_range=ColorRange.JPEG, threads=1
        )
        return np.ascontiguousarray(bgr.to_ndarray())

    def from_bgr(self, bgr: np.ndarray, pixel_format: str) -> av.VideoFrame:
        colour = self._colour
        if self._has_fast_path(pixel_format, colour):
            return yuv420.from_bgr(bgr, colour.matrix, colour.full_range)
        frame = av.VideoFrame.from_ndarray(bgr, "bgr48le" if colour.deep else "bgr24")
        frame.colorspace = colour.matrix  # which the result inherits
        frame.color_range = ColorRange.JPEG
        return self._reformatter.reformat(
            frame, format=pixel_format, interpolation=_ACCURATE, dst_color_range=colour.range, threads=1
        )

    def keeps_planes(self, frame: av.VideoFrame, pixel_format: str) -> bool:
        """Whether the frame is plain 4:2:0, with the very size, matrix and range that `from_bgr` gives."""
        own, colour = Colour.of(frame), self._colour
        alike = (frame.width, frame.height, own.matrix, own.range) == (*self._size, colour.matrix, colour.range)
        return alike and is_plain_420(frame) and self._has_fast_path(pixel_format, colour)

    def _has_fast_path(self, pixel_format: str, colour: Colour) -> bool:
        known = yuv420.holds(pixel_format, *self._size) and colour.matrix in yuv420.LUMA_WEIGHTS
        return known and not self._colour.deep


def is_plain_420(frame: av.VideoFrame) -> bool:
    """Whether the frame is 8-bit 4:2:0, with even sides and a usual matrix."""
    return yuv420.holds(frame.format.name, frame.width, frame.height) and Colour.of(frame).matrix in yuv420.LUMA_WEIGHTS


def _is_yuv(frame: av.VideoFrame) -> bool:
    return not (frame.format.is_rgb or frame.format.has_palette)
