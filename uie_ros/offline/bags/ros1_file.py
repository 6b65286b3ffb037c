"""ROS 1 bags, through rosbags. This sets its `indexes` and `compressor`, which is why its version is capped."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import lz4.frame
from rosbags.interfaces import Connection
from rosbags.rosbag1 import Reader, ReaderError, Writer
from rosbags.rosbag1.reader import decompressors

from uie_ros.errors import InputError
from uie_ros.offline.bags.storage import Record, Topic

# rosbags asserts some of what it reads. OSError and EOFError are bz2's, RuntimeError is lz4's.
_DAMAGE = (
    ReaderError,
    AssertionError,
    LookupError,
    ValueError,
    OSError,
    EOFError,
    MemoryError,
    RuntimeError,
    struct.error,
)

# The only kind of LZ4 frame that ROS 1 reads; rosbags' default is another.
_ros_lz4 = partial(
    lz4.frame.compress,
    block_size=lz4.frame.BLOCKSIZE_MAX1MB,
    block_linked=False,
    content_checksum=True,
    store_size=False,
)


class Ros1File:
    embedded_metadata = ""

    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self.path = path
        self.damage = ""
        try:
            self._reader = cleanup.enter_context(Reader(path))
        except _DAMAGE as error:
            raise InputError(f"cannot read {path}; try `rosbag reindex` on a copy of it: {error}") from error
        self._connections = {connection.id: connection for connection in self._reader.connections}
        self._topics = {
            key: Topic(connection.topic, connection.msgtype, "ros1", id=key)
            for key, connection in self._connections.items()
        }
        self.topics = list(self._topics.values())
        self.counts = Counter({name: info.msgcount for name, info in self._reader.topics.items()})

    def first(self, topic: Topic) -> Record | None:
        assert topic.id is not None
        return next(self._read(self._connections[topic.id]), None)

    def records(self) -> Iterator[Record]:
        # rosbags would merge the connections by time and shuffle ties. Given one index of everything in
        # the order of the file, it keeps that order, and unpacks each chunk only once.
        connection, indexes = self._reader.connections[0], self._reader.indexes
        entries = sorted(chain(*indexes.values()), key=lambda entry: (entry.chunk_pos, entry.offset))
        self._reader.indexes = {connection.id: entries}
        try:
            yield from self._read(connection)
        finally:
            self._reader.indexes = indexes

    def rewrite(self, target: Path, records: Iterable[Record], update: Callable[[str], str]) -> None:
        writer = Writer(target)
        used = {chunk.decompressor for chunk in self._reader.chunks.values()}
        if decompressors["lz4"] in used:
            writer.set_compression(Writer.CompressionFormat.LZ4)
            writer.compressor = _ros_lz4
        elif decompressors["bz2"] in used:
            writer.set_compression(Writer.CompressionFormat.BZ2)

        with writer:
            # A publisher that restarted has two identical connections, which rosbags writes only as one.
            by_fields: dict[tuple[Any, ...], Connection] = {}
            by_topic: dict[Topic, Connection] = {}
            for record in records:
                if record.topic not in by_topic:
                    fields = self._connection_fields(record.topic)
                    key = tuple(fields.values())
                    by_fields[key] = by_fields.get(key) or writer.add_connection(**fields)
                    by_topic[record.topic] = by_fields[key]
                writer.write(by_topic[record.topic], record.time, record.data)

    def _connection_fields(self, topic: Topic) -> dict[str, Any]:
        fields = {"topic": topic.name, "msgtype": topic.type}
        if topic.id is None:
            return fields | {"msgdef": topic.definition, "md5sum": topic.type_hash}
        original = self._connections[topic.id]
        return fields | {"msgdef": original.msgdef.data, "md5sum": original.digest, **original.ext._asdict()}

    def _read(self, index_of: Connection) -> Iterator[Record]:
        try:
            for connection, time, data in self._reader.messages([index_of]):
                yield Record(self._topics[connection.id], time, data, self.path)
        except _DAMAGE as error:
            self.damage = f"it is damaged ({error})"
