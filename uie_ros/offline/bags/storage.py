"""What every kind of bag file offers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

MAX_RECORD_BYTES = 2**31  # twice the largest frame


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    type: str  # as ROS 2 spells it: sensor_msgs/msg/Image
    serialization: str  # "cdr", "ros1", ...
    qos: str = ""  # YAML, never parsed: each ROS 2 distribution has its own dialect
    type_hash: str = ""
    definition: str = field(default="", repr=False)  # filled in for added topics only
    id: int | None = None  # in the input file; None for an added topic


class Record(NamedTuple):
    topic: Topic
    time: int  # when it was recorded, in nanoseconds
    data: bytes | memoryview
    file: Path
    publish_time: int = 0  # only MCAP has this and `sequence`
    sequence: int = 0


class BagFile(Protocol):
    """One storage file. The constructor reads its topics and counts, or raises InputError."""

    path: Path
    topics: list[Topic]
    counts: Counter[str]  # messages by topic name
    embedded_metadata: str  # the copy of metadata.yaml that newer files carry, or ""
    damage: str  # what could not be read, or ""; complete once `records` has ended

    def first(self, topic: Topic) -> Record | None:
        """A topic's first message."""

    def records(self) -> Iterator[Record]:
        """Every readable message, in the order of the file."""

    def rewrite(self, target: Path, records: Iterable[Record], update: Callable[[str], str]) -> None:
        """Write a file like this one that holds `records`. `update` then renews its embedded metadata."""
