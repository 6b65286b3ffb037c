"""What a user can choose about encoded packets. Importing it is quick, as the command line needs."""

from dataclasses import dataclass

from uie_ros.settings import KEYFRAME_INTERVAL


@dataclass(frozen=True)
class Encoding:
    encoder: str = ""  # FFmpeg's name for it; empty takes x264 or x265
    bit_rate: int = 0  # bits a second; 0 chooses by the size, or sets no limit if there is a `crf`
    keyframe_interval: float = KEYFRAME_INTERVAL.default  # seconds
    crf: int | None = None  # the quality of a recording
