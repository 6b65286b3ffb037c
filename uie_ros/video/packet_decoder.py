"""Decodes H.264 or H.265 that comes a frame at a time, from a topic or a network, and may have parts missing."""

from typing import Any, NamedTuple

import av
from av.codec.context import Flags

from uie_ros.errors import InputError
from uie_ros.settings import MAX_PIXELS
from uie_ros.video.bitstream import H264, FrameNumbers, has_picture, is_annex_b

_MOST_REORDERED = 16  # frames that either codec may hold back
_MOST_HEADER_BYTES = 2**16


class Decoded(NamedTuple):
    frame: av.VideoFrame
    tag: Any  # what came with its packet
    damaged: bool  # it, or a frame that it is predicted from, had data missing


class PacketDecoder:
    """Gives no frame before the first key frame. After that it gives all that it can, with damage concealed."""

    def __init__(self) -> None:
        self.codec = ""
        self.size = (0, 0)
        self.waiting = False  # packets are coming, but no key frame has
        self.skipped = 0  # packets that came before the first picture
        self.damaged = 0  # frames that were concealed or could not be decoded
        self.size_changes = 0
        self._context: Any = None
        self._headers = b""
        self._count = self._damaged_at = 0

    @property
    def reorder_depth(self) -> int:
        """How many frames may be held back. With B-frames they come out late, and in another order."""
        return 0 if self._context is None else self._context.reorder_depth

    def decode(self, codec: str, data: bytes, tag: Any = None) -> list[Decoded]:
        """The frames that this packet completes, in the order in which they are shown."""
        if not is_annex_b(data):
            raise InputError(f"these {len(data)} bytes are not {codec} in Annex B form, with start codes")
        if self._context is None or codec != self.codec:
            self._open(codec)
        data, self._headers = self._headers + data, b""
        if not has_picture(codec, data):  # FFmpeg takes parameter sets only together with a picture
            self._headers = data[-_MOST_HEADER_BYTES:]
            return []
        self._count += 1
        if codec == H264 and self._numbers.follows_gap(data):
            self._damaged_at = self._count
        self._tags[self._count] = tag
        self._tags.pop(self._count - 4 * _MOST_REORDERED, None)
        packet = av.Packet(data)
        packet.pts = self._count
        return self._run(packet)

    def finish(self) -> list[Decoded]:
        """The frames that are still held back. The next packet begins a new stream."""
        frames = [] if self._context is None else self._run(None)
        self._context, self.waiting = None, False
        return frames

    def _open(self, codec: str) -> None:
        self.codec = codec
        self._context = av.CodecContext.create(codec, "r")
        self._context.options = {"max_pixels": str(MAX_PIXELS)}
        self._context.flags |= Flags.output_corrupt
        self._context.thread_count = 1  # Frame threads add delay, and slice threads turn concealment off.
        self._numbers = FrameNumbers()
        self._tags: dict[int, Any] = {}
        self._headers = b""
        self._count = self._damaged_at = 0
        self._started = False

    def _run(self, packet: av.Packet | None) -> list[Decoded]:
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            frames, self._damaged_at = [], self._count
            self.damaged += self._started
        results = []
        for frame in frames:
            self._started |= frame.key_frame
            if self._started and frame.pts in self._tags:
                results.append(self._judge(frame))
        self.waiting = not self._started
        self.skipped += self.waiting
        return results

    def _judge(self, frame: av.VideoFrame) -> Decoded:
        number = frame.pts or 0
        if frame.is_corrupt:
            self._damaged_at = max(self._damaged_at, number)
        elif frame.key_frame and number >= self._damaged_at:
            self._damaged_at = 0
        self.damaged += self._damaged_at > 0
        self.size_changes += self.size not in ((0, 0), (frame.width, frame.height))
        self.size = frame.width, frame.height
        return Decoded(frame, self._tags.pop(number), self._damaged_at > 0)
