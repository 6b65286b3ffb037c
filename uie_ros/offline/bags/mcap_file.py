"""MCAP files, through the mcap package: rosbags would drop publish times, attachments and type hashes."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mcap import records as mcap
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import CompressionType, Writer
from rosbags.typesys.msg import denormalize_msgtype, normalize_msgtype
from zstandard import ZstdError

from uie_ros.errors import InputError
from uie_ros.offline.bags.storage import MAX_RECORD_BYTES, Record, Topic

# The parser trusts each length that it reads, so damage surfaces as any of these. RuntimeError is lz4's.
_DAMAGE = (McapError, ZstdError, RuntimeError, ValueError, OverflowError, MemoryError, struct.error)
_COMPRESSION = {"zstd": CompressionType.ZSTD, "lz4": CompressionType.LZ4}
_QOS, _TYPE_HASH, _EMBEDDED = "offered_qos_profiles", "topic_type_hash", "serialized_metadata"


class McapFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        self.embedded_metadata = ""
        self.damage = ""
        self._profile = ""
        self._compression, self._checksums = "", False
        self._schemas: dict[int, mcap.Schema] = {}
        self._channels: dict[int, mcap.Channel] = {}
        self._topics: dict[int, Topic] = {}
        self._extras: list[mcap.Attachment | mcap.Metadata] = []
        self._firsts: dict[Topic, Record] = {}

        self._indexed = self._read_summary()
        for record in self.records():
            if self._indexed:
                break  # the summary gave the counts; the file's settings come before its first message
            self.counts[record.topic.name] += 1
            self._firsts.setdefault(record.topic, record)
        if self.damage and not self.counts:
            raise InputError(f"{path} holds no readable message; try `mcap recover` on it: {self.damage}")
        self.topics = list(self._topics.values())

    def first(self, topic: Topic) -> Record | None:
        if not self._indexed:
            return self._firsts.get(topic)
        with self.path.open("rb") as stream, suppress(*_DAMAGE, KeyError):
            for _, _, message in SeekingReader(stream).iter_messages([topic.name]):
                return self._record(message)
        return None

    def records(self) -> Iterator[Record]:
        self._extras = []
        for item in self._salvage():
            if isinstance(item, mcap.Message):
                if item.channel_id in self._topics:
                    yield self._record(item)
                else:
                    self.damage = self.damage or "some messages belong to no known topic"
            else:
                self._learn(item)

    def rewrite(self, target: Path, records: Iterable[Record], update: Callable[[str], str]) -> None:
        with target.open("wb") as stream:
            compression = _COMPRESSION.get(self._compression, CompressionType.NONE)
            writer = Writer(stream, compression=compression, enable_crcs=self._checksums)
            writer.start(self._profile)
            channels = _Channels(writer, self._schemas, self._channels)
            for topic in self.topics:
                channels.id_of(topic)
            for record in records:
                channel = channels.id_of(record.topic)
                writer.add_message(channel, record.time, record.data, record.publish_time, record.sequence)  # type: ignore[arg-type]
            for extra in self._extras:
                if isinstance(extra, mcap.Attachment):
                    writer.add_attachment(**vars(extra))
                else:
                    fields = extra.metadata.items()
                    renewed = {key: update(text) if key == _EMBEDDED else text for key, text in fields}
                    writer.add_metadata(extra.name, renewed)
            writer.finish()

    def _read_summary(self) -> bool:
        with self.path.open("rb") as stream:
            try:
                summary = SeekingReader(stream).get_summary()
            except (*_DAMAGE, OSError):  # OSError: a seek to before the start of a tiny file
                return False
        if not (summary and summary.statistics and summary.chunk_indexes and summary.channels):
            return False
        for item in (*summary.schemas.values(), *summary.channels.values()):
            self._learn(item)
        for channel in summary.channels.values():
            self.counts[channel.topic] += summary.statistics.channel_message_counts.get(channel.id, 0)
        return bool(summary.statistics.channel_message_counts)

    def _salvage(self) -> Iterator[mcap.McapRecord]:
        """Every record, without the chunks that are damaged and the end that is missing."""
        size = self.path.stat().st_size
        with self.path.open("rb") as stream:
            reader = StreamReader(stream, emit_chunks=True, record_size_limit=min(size, MAX_RECORD_BYTES))
            readable = 0
            try:
                for item in reader.records:
                    yield from self._unpack(item) if isinstance(item, mcap.Chunk) else [item]
                    readable = stream.tell()
            except _DAMAGE:
                self.damage = f"it is cut short or damaged after byte {readable} of {size}"

    def _unpack(self, chunk: mcap.Chunk) -> list[mcap.McapRecord]:
        self._compression, self._checksums = chunk.compression, chunk.uncompressed_crc != 0
        if chunk.uncompressed_size <= MAX_RECORD_BYTES:
            with suppress(*_DAMAGE):
                return breakup_chunk(chunk, validate_crc=True)
        self.damage = f"the chunk that starts at {chunk.message_start_time * 1e-9:.3f} s is damaged"
        return []

    def _learn(self, item: mcap.McapRecord) -> None:
        if isinstance(item, mcap.Header):
            self._profile = item.profile
        elif isinstance(item, mcap.Schema):
            self._schemas[item.id] = item
        elif isinstance(item, mcap.Channel) and item.id not in self._channels:
            self._channels[item.id] = item
            name = self._schemas[item.schema_id].name if item.schema_id in self._schemas else ""
            self._topics[item.id] = Topic(
                item.topic,
                normalize_msgtype(name) if item.message_encoding == "ros1" else name,
                item.message_encoding,
                item.metadata.get(_QOS, ""),
                item.metadata.get(_TYPE_HASH, ""),
                id=item.id,
            )
        elif isinstance(item, mcap.Attachment | mcap.Metadata):
            self._extras.append(item)
            if isinstance(item, mcap.Metadata):
                self.embedded_metadata = item.metadata.get(_EMBEDDED, self.embedded_metadata)

    def _record(self, message: mcap.Message) -> Record:
        topic = self._topics[message.channel_id]
        return Record(topic, message.log_time, message.data, self.path, message.publish_time, message.sequence)


class _Channels:
    """Registers each topic with a writer once, with the input's own schema and channel if it had them."""

    def __init__(self, writer: Writer, schemas: dict[int, mcap.Schema], channels: dict[int, mcap.Channel]) -> None:
        self._writer = writer
        self._originals = channels
        self._ids: dict[Topic, int] = {}
        self._schema_by_old_id = {
            old_id: writer.register_schema(schema.name, schema.encoding, schema.data)
            for old_id, schema in schemas.items()
        }
        self._schema_by_name = {schemas[old].name: new for old, new in self._schema_by_old_id.items()}

    def id_of(self, topic: Topic) -> int:
        if topic not in self._ids:
            if topic.id is None:
                schema = self._schema_of_added(topic)
                metadata = {_QOS: topic.qos, _TYPE_HASH: topic.type_hash}
                if topic.serialization == "ros1":
                    metadata = {"md5sum": topic.type_hash}
            else:
                original = self._originals[topic.id]
                schema, metadata = self._schema_by_old_id.get(original.schema_id, 0), original.metadata
            self._ids[topic] = self._writer.register_channel(topic.name, topic.serialization, schema, metadata)
        return self._ids[topic]

    def _schema_of_added(self, topic: Topic) -> int:
        ros1 = topic.serialization == "ros1"
        name, encoding = (denormalize_msgtype(topic.type), "ros1msg") if ros1 else (topic.type, "ros2msg")
        if name not in self._schema_by_name:
            self._schema_by_name[name] = self._writer.register_schema(name, encoding, topic.definition.encode())
        return self._schema_by_name[name]
