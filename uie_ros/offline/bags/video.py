"""Decodes a bag's packet topic, and gives each picture the place of one of its messages."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from uie_ros.offline.bags import messages
from uie_ros.offline.bags.bag import Bag
from uie_ros.stream.chain import Frame
from uie_ros.stream.packets import VideoMessage
from uie_ros.stream.pictures import decoded_picture
from uie_ros.video.packet_decoder import Decoded, PacketDecoder

AnyFrame = TypeVar("AnyFrame", bound=Frame)


def topic_frames(bag: Bag, name: str) -> Iterator[Frame]:
    """Every frame of one camera, whether it is recorded as images or as packets."""
    video: VideoTopic[Frame] = VideoTopic()
    for record in bag.records():
        if record.topic.name == name:
            frame = Frame(messages.read_picture(record))
            if isinstance(frame.message, VideoMessage):
                yield from (each for each in video.add(frame) if each.pixels is not None)
            else:
                yield frame
    yield from (each for each in video.finish() if each.pixels is not None)


class VideoTopic(Generic[AnyFrame]):
    """Frames go in with a `VideoMessage` and come out in the same order, with `pixels` unless they gave no picture.

    B-frames are recorded out of order. Then the earliest place gets the earliest picture, with that picture's header.
    """

    def __init__(self) -> None:
        self.decoder = PacketDecoder()
        self._waiting: deque[AnyFrame] = deque()

    @property
    def holds_frames(self) -> bool:
        return bool(self._waiting)

    def add(self, frame: AnyFrame) -> list[AnyFrame]:
        message: VideoMessage = frame.message
        pictures = self.decoder.decode(message.codec, message.data, message)
        self._waiting.append(frame)
        done = list(self._place(pictures))
        held = self.decoder.reorder_depth
        return done + [self._waiting.popleft() for _ in range(len(self._waiting) - held)]

    def finish(self) -> list[AnyFrame]:
        done = [*self._place(self.decoder.finish()), *self._waiting]
        self._waiting.clear()
        return done

    def _place(self, pictures: list[Decoded]) -> Iterator[AnyFrame]:
        for picture in pictures[: len(self._waiting)]:
            frame = self._waiting.popleft()
            frame.message, frame.pixels, frame.damaged = picture.tag, decoded_picture(picture.frame), picture.damaged
            yield frame
