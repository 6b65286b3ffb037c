"""The node on FFMPEGPacket and CompressedVideo topics. Where their packages are missing, `.ci/messages` makes them."""

import pytest
from video_rig import decode_all, difference, packets, picture

from uie_ros.bench.rig.probe import wait_until
from uie_ros.ros import video_output

NEEDED = "the packet message packages are not installed; .ci/messages runs these tests"
FFMPEGPacket = pytest.importorskip("ffmpeg_image_transport_msgs.msg", reason=NEEDED).FFMPEGPacket
CompressedVideo = pytest.importorskip("foxglove_msgs.msg", reason=NEEDED).CompressedVideo


def test_video_is_encoded_only_for_viewers_and_each_new_one_starts_at_a_key_frame(dive, monkeypatch):
    encoders, make = [], video_output.PacketEncoder
    monkeypatch.setattr(video_output, "PacketEncoder", lambda *given: encoders.append(given) or make(*given))
    dive.start(keyframe_interval=60).enhance(picture(0))
    dive.report(frames_processed=1)
    assert not encoders

    def watch(transport, kind):
        viewer = dive.viewer(f"enhanced/image/{transport}", kind)
        wait_until(lambda: dive.enhance(picture(1)).size and len(viewer) > 3, "packets", 90)
        return viewer[:4]

    first, second, third = (
        watch("ffmpeg", FFMPEGPacket),
        watch("foxglove", CompressedVideo),
        watch("ffmpeg", FFMPEGPacket),
    )
    assert [each.flags for each in first] == [each.flags for each in third] == [1, 0, 0, 0]
    assert {(each.encoding, each.width, each.height) for each in first} == {("h264", 320, 180)}
    assert {(each.format, each.frame_id) for each in second} == {("h264", "camera")}
    shown = decode_all("h264", [message.data for message in second])
    assert difference(shown[3], dive.enhance(picture(1))) < difference(shown[3], picture(1)) / 2
    assert len(encoders) == 1


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("transport", ["ffmpeg", "foxglove"])
def test_the_output_has_the_input_s_type_codec_suffix_and_stamps(dive, transport, codec):
    kind = FFMPEGPacket if transport == "ffmpeg" else CompressedVideo
    label = "h265" if (transport, codec) == ("foxglove", "hevc") else codec
    if codec == "h264":
        dive.start(remaps={"image": f"cam/image_raw/{transport}"}, replay=True, strength=0)
    else:
        dive.start(remaps={"image": "cam/image_raw"}, image_transport=transport, replay=True, bypass=True)
    viewer, images = dive.viewer(f"cam/enhanced/image/{transport}", kind), dive.viewer("cam/enhanced/image")
    camera = dive.camera(f"cam/image_raw/{transport}", kind)

    def stamp(message):
        return message.header.stamp if kind is FFMPEGPacket else message.timestamp

    for number, data in packets(codec)[:8]:
        message = kind(data=data, **{"encoding" if kind is FFMPEGPacket else "format": label})
        stamp(message).nanosec = number * 33_000_000
        camera.publish(message)
    wait_until(lambda: len(viewer) == len(images) == 8, "packets and images", 90)
    assert [stamp(message) for message in viewer] == [message.header.stamp for message in images]
    assert stamp(viewer[7]).nanosec == 7 * 33_000_000
    assert (viewer[0].encoding if kind is FFMPEGPacket else viewer[0].format) == label
    assert difference(decode_all(codec, [message.data for message in viewer])[7], picture(7)) < 5


def test_a_codec_that_cannot_be_read_is_named(dive):
    dive.start(image_transport="foxglove", diagnostics_period=0.3)
    dive.camera("image/foxglove", CompressedVideo).publish(CompressedVideo(format="av1", data=b"\1"))
    dive.report("its video is 'av1'", frames_bad=1)
