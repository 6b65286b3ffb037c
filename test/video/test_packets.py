"""Decoding and encoding a packet at a time."""

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from video_rig import GOP, decode_all, difference, packets, picture

from uie_ros.errors import InputError
from uie_ros.stream.pictures import as_array, as_video, decoded_picture
from uie_ros.video.bitstream import codec_named
from uie_ros.video.encoding import Encoding
from uie_ros.video.packet_decoder import PacketDecoder
from uie_ros.video.packet_encoder import PacketEncoder

both_codecs = pytest.mark.parametrize("codec", ["h264", "hevc"])


def decoded(codec, sent, decoder=None):
    decoder = decoder or PacketDecoder()
    return [each for number, data in sent for each in decoder.decode(codec, data, number)] + decoder.finish()


@pytest.mark.parametrize(
    ("codec", "labels"),
    [
        ("h264", ["h264", "H.264", "libx264", "h264_nvenc", "h264;yuv420p;bgr8;rgb8", "avc"]),
        ("hevc", ["h265", "hevc", "libx265", "hevc_nvenc"]),
        (None, ["", "jpeg", "bgr8; jpeg compressed bgr8", "av1", "vp9"]),
    ],
)
def test_labels(codec, labels):
    assert {codec_named(label) for label in labels} == {codec}


@both_codecs
@pytest.mark.parametrize("b_frames", [0, 3])
def test_each_frame_keeps_its_tag_and_none_is_called_damaged(codec, b_frames):
    frames = decoded(codec, packets(codec, b_frames=b_frames))
    assert [(each.tag, each.damaged) for each in frames] == [(number, False) for number in range(30)]
    assert max(difference(as_array(each.frame), picture(each.tag)) for each in frames) < 3


@both_codecs
def test_joining_between_key_frames(codec):
    decoder = PacketDecoder()
    frames = decoded(codec, packets(codec)[3:], decoder)
    assert [each.tag for each in frames] == list(range(GOP, 30))
    assert (decoder.skipped, decoder.damaged) == (GOP - 3, 0)


@pytest.mark.parametrize(
    ("codec", "more"), [("h264", ""), ("h264", ":cqm=jvt:cqm4iy=" + ",".join(["9", "40"] * 8)), ("hevc", "")]
)
def test_a_lost_frame_damages_those_up_to_the_next_key_frame(codec, more):
    sent = [packet for packet in packets(codec, more=more) if packet[0] != 13]
    assert [each.tag for each in decoded(codec, sent) if each.damaged] == list(range(14, 20))


def test_a_frame_cut_short_is_damaged():
    sent = [(number, data[: len(data) // 2] if number == GOP else data) for number, data in packets()]
    assert [each.tag for each in decoded("h264", sent) if each.damaged] == list(range(GOP, 2 * GOP))


@both_codecs
@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 19), st.integers(4, 400), st.binary(max_size=30)), max_size=6))
def test_any_damage_is_over_at_the_next_key_frame(codec, wounds):
    sent = list(packets(codec))
    for index, at, junk in wounds:
        sent[index] = index, sent[index][1][: at + 1] + junk
    last = decoded(codec, sent)[-GOP:]
    assert [(each.tag, each.damaged) for each in last] == [(number, False) for number in range(20, 30)]


def test_parameter_sets_may_come_in_a_message_of_their_own():
    (_, first), *rest = packets()
    at = first.index(b"\0\0\1\x65")
    assert len(decoded("h264", [(0, first[:at]), (0, first[at:]), *rest])) == 30


def test_a_change_of_size_or_codec_is_followed():
    decoder = PacketDecoder()
    for codec, size in (("h264", (320, 180)), ("h264", (160, 96)), ("hevc", (320, 180))):
        frames = [each for _, data in packets(codec, size) for each in decoder.decode(codec, data)]
        assert [(each.frame.width, each.frame.height) for each in frames] == [size] * 30
    assert decoder.size_changes == 2


@pytest.mark.parametrize("pixel_format", ["yuvj420p", "yuv420p10le", "yuv444p"])
def test_other_pixel_formats_keep_their_colours_through_the_encoder(pixel_format):
    first = decoded("h264", packets(pixel_format=pixel_format))[0].frame
    (packet,) = PacketEncoder(Encoding(crf=10)).encode(as_video(decoded_picture(first)), 0)
    assert difference(decode_all("h264", [packet.data])[0], picture(0)) < 3


def test_what_is_not_annex_b_is_named():
    with pytest.raises(InputError, match="Annex B"):
        PacketDecoder().decode("h264", b"\xff\xd8 a JPEG")


@both_codecs
def test_packets_come_at_once_and_each_key_frame_starts_a_stream(codec):
    encoder = PacketEncoder(Encoding(keyframe_interval=0.2, crf=18), codec)
    results = [encoder.encode(as_video(picture(index)), index / 30, index, key=index == 8) for index in range(16)]
    assert [packet.tag for (packet,) in results] == list(range(16))
    assert [packet.tag for (packet,) in results if packet.is_key] == [0, 6, 8, 14]
    shown = decode_all(codec, [packet.data for (packet,) in results[8:]])
    assert max(difference(each, picture(8 + index)) for index, each in enumerate(shown)) < 3


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_the_bit_rate_holds_at_any_frame_rate(rate):
    encoder, noise = PacketEncoder(Encoding(bit_rate=400_000)), np.random.default_rng(0)
    frames = (picture(index) + noise.integers(0, 12, (180, 320, 1), np.uint8) for index in range(6 * rate))
    sizes = [len(encoder.encode(as_video(frame), index / rate)[0].data) for index, frame in enumerate(frames)]
    assert 300_000 < sum(sizes[2 * rate :]) * 8 / 4 < 450_000


@pytest.mark.parametrize("pauses", [(10,), (1, 10)])
def test_the_bit_rate_holds_when_a_camera_comes_back(pauses):
    encoder, noise = PacketEncoder(Encoding(bit_rate=400_000)), np.random.default_rng(0)
    times = np.cumsum([*[1 / 30] * 45, *(step for pause in pauses for step in (pause, *[1 / 30] * 9)), *[1 / 30] * 50])
    frames = (picture(index) + noise.integers(0, 12, (180, 320, 1), np.uint8) for index in range(len(times)))
    sizes = [len(encoder.encode(as_video(frame), time)[0].data) for frame, time in zip(frames, times, strict=True)]
    assert 300_000 < sum(sizes[-60:]) * 8 / 2 < 450_000


def test_stamps_that_stand_still_or_run_back_still_give_rising_times():
    encoder = PacketEncoder(Encoding())
    times = [encoder.encode(as_video(picture(0)), seconds)[0].pts for seconds in (5, 5, 5, 1, 1.5)]
    assert times == [0, 3000, 6000, 9000, 54000]


def test_odd_and_mono_pictures_are_encoded():
    (packet,) = PacketEncoder(Encoding()).encode(as_video(picture(0)[:91, :161, 1].copy()), 0)
    assert decode_all("h264", [packet.data])[0].shape == (90, 160, 3)


@pytest.mark.parametrize(("name", "reason"), [("x264", "no encoder named"), ("ffv1", "neither H.264 nor H.265")])
def test_a_wrong_encoder_is_named(name, reason):
    with pytest.raises(InputError, match=reason):
        PacketEncoder(Encoding(name))


def test_an_encoder_that_cannot_start_is_named():
    with pytest.raises(InputError, match="libx264 encoder does not run at 33x33"):
        PacketEncoder(Encoding()).encode(av.VideoFrame(33, 33, "yuv420p"), 0)
