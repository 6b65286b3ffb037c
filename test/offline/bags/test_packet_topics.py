"""Bags of H.264 and H.265 packets. The messages are packed here by hand, field by field."""

import struct

import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from sensor_msgs.msg import CompressedImage
from video_rig import GOP, decode_all, difference, packets

from uie_ros import Enhancer
from uie_ros.errors import InputError
from uie_ros.evaluation.bags import read_bag
from uie_ros.offline.bags import enhance as bag_job
from uie_ros.offline.job import enhance
from uie_ros.offline.options import Options

FFMPEG, FOXGLOVE = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
BLUEOS, COMPRESSED = "foxglove.CompressedVideo", "sensor_msgs/msg/CompressedImage"
HEADER = {"sec": "i", "nanosec": "I", "frame_id": str}
LAYOUTS = {
    FFMPEG: HEADER | {"width": "i", "height": "i", "label": str, "pts": "Q", "flags": "B", "big": "?", "data": bytes},
    FOXGLOVE: HEADER | {"data": bytes, "label": str},
    COMPRESSED: HEADER | {"label": str, "data": bytes},
}
LAYOUTS[BLUEOS] = LAYOUTS[FOXGLOVE]


def pack(kind, **values):
    body = b""
    for name, form in LAYOUTS[kind].items():
        value = values.get(name, 0)
        tail = value.encode() + b"\0" if form is str else value if form is bytes else None
        head = struct.pack(f"<{form}", value) if tail is None else struct.pack("<I", len(tail))
        body += bytes(-len(body) % len(head)) + head + (tail or b"")
    return b"\0\1\0\0" + body


def unpack(kind, data):
    body, at, values = data[4:], 0, {}
    for name, form in LAYOUTS[kind].items():
        head = struct.Struct("<I" if form in (str, bytes) else f"<{form}")
        at += -at % head.size
        (value,), at = head.unpack_from(body, at), at + head.size
        if form in (str, bytes):
            value, at = body[at : at + value], at + value
        values[name] = value[:-1].decode() if form is str else value
    return values


def write(path, kind, label, topics):
    """An MCAP file as BlueOS writes one, with no profile and no channel metadata."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema(kind, "ros2msg", b"# as recorded")
        channels = {name: writer.register_channel(name, "cdr", schema) for name in topics}
        for place, row in enumerate(zip(*topics.values(), strict=True)):
            for name, (number, data) in zip(topics, row, strict=True):
                message = pack(kind, sec=7, nanosec=number * 33_000_000, frame_id="bow", label=label, data=data)
                writer.add_message(channels[name], 10**9 + place * 33_000_000, message, 555 + place, place)
        writer.finish()
    return path


def read(path, topic):
    with path.open("rb") as file:
        rows = list(make_reader(file).iter_messages([topic], log_time_order=False))
    return [
        unpack(schema.name, row.data) | {"type": schema.name, "times": (row.log_time, row.publish_time, row.sequence)}
        for schema, _, row in rows
    ]


def column(rows, *names):
    return [[row[name] for name in names] for row in rows]


@pytest.mark.parametrize(
    ("kind", "label", "codec", "topic", "output"),
    [
        (FFMPEG, "libx264", "h264", "/cam/image_raw/ffmpeg", "/cam/enhanced/image/ffmpeg"),
        (FFMPEG, "hevc;yuv420p;bgr8;rgb8", "hevc", "/cam/image_raw/ffmpeg", "/cam/enhanced/image/ffmpeg"),
        (FOXGLOVE, "h265", "hevc", "/cam/image_raw/foxglove", "/cam/enhanced/image/foxglove"),
        (COMPRESSED, "h264", "h264", "/cam/image_raw/compressed", "/cam/enhanced/image/compressed"),
        (BLUEOS, "h264", "h264", "video/devvideo2/stream", "video/devvideo2/enhanced/stream/image/foxglove"),
    ],
)
def test_the_output_is_like_the_input_and_shows_the_enhanced_frames(tmp_path, kind, label, codec, topic, output):
    source, target = write(tmp_path / "in.mcap", kind, label, {topic: packets(codec)}), tmp_path / "out.mcap"
    outcome = enhance(source, target, Options(crf=8, keyframe_interval=0.4))
    assert (outcome.enhanced, outcome.failures(), outcome.notes) == ({topic: 30}, [], [])
    before, after = read(source, topic), read(target, output)
    assert read(target, topic) == before
    assert column(after, "type", "times", *HEADER) == column(before, "type", "times", *HEADER)
    assert {row["label"] for row in after} == {label.partition(";")[0]}
    if kind == FFMPEG:
        assert column(after, "width", "height", "flags") == [[320, 180, index % 12 == 0] for index in range(30)]
    raw, shown = (decode_all(codec, [row["data"] for row in rows]) for rows in (before, after))
    with Enhancer() as enhancer:
        for index, (frame, result) in enumerate(zip(raw, shown, strict=True)):
            assert difference(result, enhancer(frame, 7 + 0.033 * index)) < difference(result, frame) / 3


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_b_frames_come_out_in_order_with_their_own_stamps(tmp_path, codec):
    source = write(tmp_path / "in.mcap", FFMPEG, codec, {"/image/ffmpeg": packets(codec, b_frames=3)})
    enhance(source, tmp_path / "out.mcap")
    after = read(tmp_path / "out.mcap", "/enhanced/image/ffmpeg")
    assert [row["nanosec"] // 33_000_000 for row in after] == list(range(30))
    assert column(after, "times") == column(read(source, "/image/ffmpeg"), "times")


def test_replacing_a_topic_that_starts_late_loses_a_frame_and_changes_size(tmp_path):
    sent = [*packets()[4:13], *packets()[14:], (0, b"junk"), *packets(size=(160, 96))]
    source, target = write(tmp_path / "in.mcap", FOXGLOVE, "h264", {"/video": sent}), tmp_path / "out.mcap"
    outcome = enhance(source, target, Options(replace=True, report=tmp_path / "report.html"))
    assert outcome.notes == [
        f"{GOP - 4} packets of /video gave no picture, as before a key frame",
        "6 frames of /video had damaged data",
    ]
    assert "Annex B" in outcome.failures()[0]
    shown = decode_all("h264", [row["data"] for row in read(target, "/video")])
    assert [each.shape[1] for each in shown] == [320] * 19 + [160] * 30


def test_the_rest_of_a_bag_does_not_wait_in_memory_for_a_camera_that_has_stopped(bags, tmp_path, monkeypatch):
    def video(start):
        for place, (number, data) in enumerate(packets(b_frames=3)):
            message = bags.stamped(CompressedImage(format="h264", data=data), start + 33 * number)
            yield "/cam/image_raw/compressed", start + 33 * place, message

    others = [bags.info("/other/camera_info", 1000 + 100 * index, 500) for index in range(600)]
    source = bags.write([*video(0), *others, *video(70_000)], "sqlite3")
    waiting, release = [], bag_job._BagJob._release
    monkeypatch.setattr(bag_job._BagJob, "_release", lambda job: waiting.append(len(job._backlog)) or release(job))
    monkeypatch.setattr(bag_job, "_PASS_BYTES", 1)
    monkeypatch.setattr(bag_job, "_SILENT_BYTES", 10_000)
    outcome = enhance(source, tmp_path / "out")
    assert (outcome.enhanced.total(), outcome.failures(), outcome.notes) == (60, [], [])
    assert max(waiting) < len(others) / 3


def test_a_stereo_pair_of_packet_topics(tmp_path):
    topics = {"/left/image/ffmpeg": packets(), "/right/image/ffmpeg": packets(b_frames=3)}
    source = write(tmp_path / "in.mcap", FFMPEG, "h264", topics)
    outcome = enhance(source, tmp_path / "out.mcap", Options(stereo=("left/image", "right/image")))
    assert (outcome.enhanced, outcome.notes) == (dict.fromkeys(topics, 30), [])


@pytest.mark.parametrize(
    ("label", "sent", "reason"), [("av1", slice(3), r"only H\.264 and H\.265"), ("h264", slice(1, 5), "no key frame")]
)
def test_video_that_cannot_be_read_is_named(tmp_path, label, sent, reason):
    with pytest.raises(InputError, match=reason):
        enhance(write(tmp_path / "in.mcap", FOXGLOVE, label, {"/video": packets()[sent]}), tmp_path / "out.mcap")


def test_a_sqlite_bag_gets_camera_info_and_can_be_scored(bags, tmp_path):
    entries = [bags.info("/cam/camera_info", 0, 500)]
    for number, data in packets():
        message = bags.stamped(CompressedImage(format="h264", data=data), 33 * number)
        entries.append(("/cam/image_raw/compressed", 33 * number, message))
    source = bags.write(entries, "sqlite3")
    enhance(source, tmp_path / "out")
    images, infos = (
        bags.read(tmp_path / "out", f"/cam/enhanced/{name}") for name in ("image/compressed", "camera_info")
    )
    assert len(decode_all("h264", [row.message.data for row in images])) == 30
    assert [row.message.header for row in infos] == [row.message.header for row in images]
    assert [frame.shape for frame, _ in read_bag(source)] == [(180, 320, 3)] * 30
