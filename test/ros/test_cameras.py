"""Whatever a camera sends, through a live node."""

import math

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CompressedImage, Image

from uie_ros import Enhancer
from uie_ros.bench.rig.probe import values_of, wait_until
from uie_ros.frames import decode

RED = np.full((32, 48, 3), (20, 30, 220), np.uint8)


def raw(encoding, width, height, step, data, big_endian=False):
    message = Image(encoding=encoding, width=width, height=height, step=step, is_bigendian=int(big_endian))
    message.data.frombytes(bytes(data))
    return message


def compressed(format_string, picture, codec=".jpg"):
    message = CompressedImage(format=format_string)
    message.data.frombytes(cv2.imencode(codec, picture)[1].tobytes())
    return message


def mosaic(pattern):
    cell = np.array([RED[0, 0, "bgr".index(colour)] for colour in pattern]).reshape(2, 2)
    return np.tile(cell, (16, 24))


def assert_close(picture, expected, levels, label=""):
    assert np.abs(picture.astype(int) - expected).max() <= levels, label


def test_padded_rows_are_skipped_and_a_short_frame_costs_only_itself(dive, murky):
    dive.start(smoothing=0)
    small = murky[:4, :5]
    rows = np.pad(small[..., ::-1].reshape(4, 15), ((0, 0), (0, 1)), constant_values=255)
    expected = dive.enhance(small)
    dive.send(dive.camera(), raw("rgb8", 5, 4, 16, rows.tobytes()[:40]))
    _, message, _ = dive.report("Bad frames", frames_bad=1)
    assert f"{dive.topic('image')}: a 5x4 rgb8 frame needs at least 64 bytes" in message
    assert np.array_equal(dive.enhance(raw("rgb8", 5, 4, 16, rows.tobytes())), expected)


def test_a_colour_chart_in_every_yuv_encoding(dive):
    dive.start(strength=0)
    patches = np.random.default_rng(0).integers(30, 225, (4, 6, 3), dtype=np.uint8)
    planes = cv2.cvtColor(patches.repeat(8, 0).repeat(8, 1), cv2.COLOR_BGR2YUV_I420).ravel()
    y, (u, v) = planes[: 32 * 48].reshape(32, 48), planes[32 * 48 :].reshape(2, 16, 24)
    chroma = np.dstack([u, v]).repeat(2, 0).reshape(32, 48)
    yuyv, uyvy = np.dstack([y, chroma]).tobytes(), np.dstack([chroma, y]).tobytes()
    for encoding, step, data in (
        ("nv12", 48, y.tobytes() + np.dstack([u, v]).tobytes()),
        ("nv21", 48, y.tobytes() + np.dstack([v, u]).tobytes()),
        ("nv24", 48, y.tobytes() + np.dstack([u, v]).repeat(2, 0).repeat(2, 1).tobytes()),
        ("yuyv", 96, yuyv),
        ("yuv422_yuy2", 96, yuyv),
        ("uyvy", 96, uyvy),
        ("yuv422", 96, uyvy),
    ):
        assert_close(dive.enhance(raw(encoding, 48, 32, step, data))[4::8, 4::8], patches, 3, encoding)


def test_red_stays_red_in_every_bayer_and_interleaved_encoding(dive):
    dive.start(strength=0)
    layouts = {f"bayer_{pattern}": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")}
    layouts |= {"bgr": RED, "rgb": RED[..., ::-1]}
    layouts |= {"bgra": cv2.cvtColor(RED, cv2.COLOR_BGR2BGRA), "rgba": cv2.cvtColor(RED, cv2.COLOR_BGR2RGBA)}
    for name, pixels in layouts.items():
        for bits, dtype in ((8, "u1"), (16, "<u2"), (16, ">u2")):
            data = (pixels.astype(int) << (bits - 8)).astype(dtype).tobytes()
            message = raw(f"{name}{bits}", 48, 32, len(data) // 32, data, dtype == ">u2")
            assert_close(dive.enhance(message), RED, 1, f"{name}{bits} {dtype}")


def test_compressed_frames_keep_their_colours_under_every_label(dive):
    dive.start(strength=0, image_transport="compressed")
    viewer, camera = dive.viewer(), dive.camera("image/compressed", CompressedImage)
    messages = [compressed(label, RED) for label in ("rgb8; jpeg compressed bgr8", "jpeg", "jpg", "")]
    messages.append(compressed("rgb16; png compressed bgr16", RED.astype(np.uint16) * 257, ".png"))
    messages.append(compressed("bayer_rggb8; jpeg compressed ", mosaic("rggb")))
    for message in messages:
        assert_close(decode(dive.exchange(camera, viewer, message)), RED, 6, message.format)
    grey = compressed("yuv422_yuy2; jpeg compressed mono8", RED[..., 2])
    assert dive.exchange(camera, viewer, grey).encoding == "mono8"


def test_a_twelve_bit_sensor_fills_the_output_range(dive):
    dive.start(strength=0)
    dim, bright = (raw("mono16", 8, 8, 16, np.full(64, level, "<u2").tobytes()) for level in (1000, 4095))
    assert dive.enhance(bright).min() == 255
    assert dive.enhance(dim).max() == 62
    assert dive.set(significant_bits=14).successful
    assert dive.enhance(bright).max() == 64


def test_a_mono_camera_gains_contrast_and_stays_mono(dive, murky):
    hazy = cv2.cvtColor(murky, cv2.COLOR_BGR2GRAY)
    output = dive.start().enhance(hazy)
    assert output.shape == hazy.shape
    assert output.std() > 1.2 * hazy.std()


def test_a_depth_image_is_refused_by_name(dive):
    dive.send(dive.start().camera(), raw("16UC1", 4, 4, 8, bytes(32)))
    level, *_ = dive.report("16UC1 is a depth image")
    assert level == 2


def test_sizes_switch_in_mid_stream_with_no_shift_and_no_blur(dive, murky):
    dive.start()
    for width, height in ((1920, 1080), (1936, 1216), (641, 479), (1920, 1080)):
        speckle = np.random.default_rng(0).integers(0, 2, (height, width), dtype=np.uint8)
        frame = cv2.resize(murky, (width, height)) + 12 * speckle[..., None]
        output = dive.enhance(frame)
        assert output.shape == frame.shape
        steps_in, steps_out = (np.diff(each[::7, :, 1].astype(int)).ravel() for each in (frame, output))
        assert np.corrcoef(steps_in, steps_out)[0, 1] > 0.9


def test_degenerate_frames_give_sane_pictures_and_finite_scores(dive, murky):
    dive.start(quality_rate=1000, smoothing=0)
    scores = dive.viewer("enhanced/quality", DiagnosticArray)
    black, white = np.zeros_like(murky), np.full_like(murky, 255)
    hot = black.copy()
    hot[90, 160] = 255
    frames = {
        "black": black,
        "white": white,
        "hot": hot,
        "no red": murky * np.uint8([1, 1, 0]),
        "4x4": murky[:4, :4],
    }
    outputs = {}
    for count, (name, frame) in enumerate(frames.items(), 1):
        outputs[name] = dive.enhance(frame)
        assert outputs[name].shape == frame.shape
        wait_until(lambda count=count: len(scores) == count, f"scores of {name}")
        assert all(math.isfinite(float(value)) for value in values_of(scores[-1].status[0]).values())
    assert max(outputs["black"].mean(), outputs["hot"].mean()) < 16
    assert outputs["white"].mean() > 240
    for name in ("black", "white"):
        assert outputs[name].std(axis=(0, 1)).max() < 8
    dive.report("Enhancing", frames_bad=0, frames_failed=0)


def test_footage_in_air_or_through_a_red_filter_keeps_its_reds(dive):
    from skimage.data import stereo_motorcycle

    dive.start(smoothing=0)
    deck = np.ascontiguousarray(stereo_motorcycle()[0][..., ::-1])
    for frame in (deck, (deck * (0.5, 0.6, 1.0)).astype(np.uint8)):
        assert np.mean((dive.enhance(frame)[..., 2] == 255) & (frame[..., 2] < 255)) < 0.01
    dive.set(strength=0)
    assert np.array_equal(dive.enhance(deck), deck)


def test_a_blinking_light_leaves_the_background_still(dive, murky):
    dive.start()
    lit = murky.copy()
    lit[:18, :32] = 255
    backgrounds = np.array([dive.enhance(lit if step % 4 > 1 else murky)[60:, 100:] for step in range(12)], float)
    assert np.abs(np.diff(backgrounds, axis=0)).mean(axis=(1, 2, 3)).max() < 1


@pytest.mark.parametrize("stamps", [(100, 101, 101, 5), (0, 0, 0, 0)])
def test_output_continues_whatever_the_stamps_and_under_a_paused_clock(dive, murky, stamps):
    dive.start(use_sim_time=True)  # nothing publishes /clock
    for stamp in stamps:
        dive.enhance(murky, stamp)
    blue = np.ascontiguousarray(murky[..., [1, 0, 2]])
    for step in range(1, 9):
        output = dive.enhance(blue, stamps[-1] + step / 2)
    with Enhancer() as enhancer:
        assert np.abs(output.astype(int) - enhancer(blue)).mean() < 2
    level, _, values = dive.report("Enhancing", frames_processed=12)
    assert level == 0
    assert 0 <= float(values["input_rate_hz"]) < math.inf
