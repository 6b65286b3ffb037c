"""Writes bags as rosbag2 does, and reads them back, with mcap, sqlite3 and ROS's own serialiser."""

import array
import sqlite3
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pytest
import yaml
import zstandard
from diagnostic_msgs.msg import DiagnosticArray
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from uie_ros.bench.encodings import image_message
from uie_ros.frames import encode_jpeg, encode_png
from uie_ros.scene import scene

TYPES = {
    f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}": kind
    for kind in (Image, CompressedImage, CameraInfo, DiagnosticArray)
}
NAMES = {kind: name for name, kind in TYPES.items()}
SONAR = "sonar_msgs/msg/Ping"
EPOCH = 1_700_000_000 * 10**9
QOS = """- history: {}
  depth: 0
  reliability: {}
  durability: {}
  deadline: {{sec: 9223372036, nsec: 854775807}}
  lifespan: {{sec: 9223372036, nsec: 854775807}}
  liveliness: {}
  liveliness_lease_duration: {{sec: 9223372036, nsec: 854775807}}
  avoid_ros_namespace_conventions: false"""
LATCHED = {5: QOS.format(3, 1, 1, 1), 9: QOS.format("unknown", "reliable", "transient_local", "automatic")}

HUMBLE_TABLES = """
PRAGMA synchronous=OFF;
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version INTEGER NOT NULL, metadata TEXT NOT NULL);
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
                    serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL, timestamp INTEGER NOT NULL,
                      data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
INSERT INTO schema VALUES (3, 'humble');
"""


class Row(NamedTuple):
    topic: str
    type: str
    time: int
    data: bytes
    qos: str
    mcap: tuple = ()  # publish time, sequence, type hash, definition

    @property
    def message(self):
        packed = self.data[:4] == zstandard.FRAME_HEADER
        return deserialize_message(zstandard.decompress(self.data) if packed else self.data, TYPES[self.type])

    @property
    def pixels(self):
        message = self.message
        return np.array(message.data, np.uint8).reshape(message.height, message.width, -1).squeeze()


class Bags:
    """Entries are (topic, milliseconds, message); a message given as bytes is of a type that nobody knows."""

    def __init__(self, folder):
        self.folder = folder

    @staticmethod
    def frame(index):
        """A scene whose colour drifts, so that smoothing has an effect."""
        return scene(64, 48) + np.uint8([0, 0, 2 * (index % 20)])

    @staticmethod
    def stamp(milliseconds):
        return 100 + milliseconds // 1000 + milliseconds % 1000 * 10**6 * 1e-9

    @staticmethod
    def stamped(message, milliseconds):
        message.header.stamp.sec, message.header.stamp.nanosec = (
            100 + milliseconds // 1000,
            milliseconds % 1000 * 10**6,
        )
        message.header.frame_id = "optical"
        return message

    def image(self, topic, milliseconds, frame, encoding="bgr8"):
        if encoding in ("jpeg", "png"):
            label, data = (encode_jpeg if encoding == "jpeg" else encode_png)(frame)
            message = CompressedImage(format=label, data=array.array("B", data.tobytes()))
        else:
            fields = vars(image_message(frame, encoding))
            message = Image(**fields | {"data": array.array("B", fields["data"])})
        return topic, milliseconds, self.stamped(message, milliseconds)

    def info(self, topic, milliseconds, focal_length):
        return topic, milliseconds, self.stamped(CameraInfo(k=[float(focal_length)] * 9), milliseconds)

    def dive(self, frames=6):
        entries = [("/tf_static", 0, b"\0\1\0\0latched")]
        for index in range(frames):
            time = 50 * index
            entries += [
                self.image("/cam/image_raw", time, self.frame(index), "rgb8"),
                self.info("/cam/camera_info", time, 500 + index),
                ("/sonar", time, b"\0\1\0\0" + bytes([index]) * 33),
            ]
        return entries

    def write(self, entries, storage="mcap", parts=1, compression="", chunks=CompressionType.NONE):
        """A Jazzy bag if `storage` is mcap, a Humble one if it is sqlite3."""
        version = 9 if storage == "mcap" else 5
        bag = self.folder / "dive"
        bag.mkdir()
        rows = []
        for topic, milliseconds, message in entries:
            data = message if isinstance(message, bytes) else serialize_message(message)
            data = zstandard.compress(data) if compression == "MESSAGE" else data
            qos = LATCHED[version] if topic == "/tf_static" else ""
            rows.append(Row(topic, NAMES.get(type(message), SONAR), EPOCH + milliseconds * 10**6, data, qos))
        topics = {row.topic: row for row in rows} | {"/silent": Row("/silent", SONAR, 0, b"", "")}
        names = [f"dive_{part}.{'mcap' if storage == 'mcap' else 'db3'}" for part in range(parts)]
        metadata = self._metadata(version, storage, names, rows, topics, compression)
        for part, name in enumerate(names):
            share = rows[len(rows) * part // parts : len(rows) * (part + 1) // parts]
            if storage == "mcap":
                self._write_mcap(bag / name, topics, share, metadata, chunks)
            else:
                self._write_sqlite(bag / name, topics, share)
            if compression == "FILE":
                (bag / f"{name}.zstd").write_bytes(zstandard.compress((bag / name).read_bytes()))
                (bag / name).unlink()
        (bag / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": metadata}))
        return bag

    @staticmethod
    def _metadata(version, storage, names, rows, topics, compression):
        def describe(row):
            fields = {"name": row.topic, "type": row.type, "serialization_format": "cdr"}
            if version == 5:
                return fields | {"offered_qos_profiles": row.qos}
            return fields | {
                "offered_qos_profiles": yaml.safe_load(row.qos) or [],
                "type_description_hash": "RIHS01_ab",
            }

        return {
            "version": version,
            "storage_identifier": storage,
            "relative_file_paths": [name + ".zstd" * (compression == "FILE") for name in names],
            "starting_time": {"nanoseconds_since_epoch": rows[0].time},
            "duration": {"nanoseconds": rows[-1].time - rows[0].time},
            "message_count": len(rows),
            "compression_format": "zstd" if compression else "",
            "compression_mode": compression,
            "topics_with_message_count": [
                {"topic_metadata": describe(row), "message_count": sum(each.topic == name for each in rows)}
                for name, row in topics.items()
            ],
        }

    @staticmethod
    def _write_mcap(path, topics, rows, metadata, chunks):
        writer = Writer(str(path), chunk_size=15000, compression=chunks)
        writer.start("ros2")
        writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(metadata)})
        writer.add_metadata("vehicle", {"pilot": "night shift"})
        writer.add_attachment(1, 2, "calibration.txt", "text/plain", b"fx 500")
        kinds = dict.fromkeys(row.type for row in topics.values())
        schemas = {kind: writer.register_schema(kind, "ros2msg", b"# as recorded") for kind in kinds}
        channels = {
            name: writer.register_channel(
                name,
                "cdr",
                schemas[row.type],
                {"offered_qos_profiles": row.qos, "topic_type_hash": "RIHS01_ab"},
            )
            for name, row in topics.items()
        }
        for sequence, row in enumerate(rows):
            writer.add_message(channels[row.topic], row.time, row.data, row.time - 777, sequence)
        writer.finish()

    @staticmethod
    def _write_sqlite(path, topics, rows):
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(HUMBLE_TABLES)
            ids = {name: number for number, name in enumerate(topics, 1)}
            for name, row in topics.items():
                database.execute("INSERT INTO topics VALUES (?, ?, ?, 'cdr', ?)", (ids[name], name, row.type, row.qos))
            for row in rows:
                database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (ids[row.topic], row.time, row.data))

    @staticmethod
    def metadata(bag):
        return yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]

    def read(self, bag, topic=None):
        files = [bag / name for name in self.metadata(bag)["relative_file_paths"]] if bag.is_dir() else [bag]
        return [row for file in files for row in self._read_file(file) if topic in (None, row.topic)]

    def _read_file(self, path):
        if path.suffix == ".zstd":
            packed, path = path, self.folder / path.stem
            path.write_bytes(zstandard.decompress(packed.read_bytes()))
        if path.suffix == ".db3":
            query = (
                "SELECT name, type, timestamp, data, offered_qos_profiles FROM messages"
                " JOIN topics ON topics.id = topic_id ORDER BY messages.id"
            )
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
                yield from (Row(*row) for row in database.execute(query))
            return
        with path.open("rb") as stream:
            for schema, channel, message in make_reader(stream, validate_crcs=True).iter_messages(log_time_order=False):
                extras = (
                    message.publish_time,
                    message.sequence,
                    channel.metadata.get("topic_type_hash"),
                    schema.data,
                )
                qos = channel.metadata["offered_qos_profiles"]
                yield Row(channel.topic, schema.name, message.log_time, message.data, qos, extras)


@pytest.fixture
def bags(tmp_path):
    return Bags(tmp_path)
