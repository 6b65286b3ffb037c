"""The tether's outputs, CameraInfo, and doing no unheard work."""

import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, RegionOfInterest

from uie_ros import Enhancer
from uie_ros.bench.rig.loop import paced
from uie_ros.bench.rig.probe import values_of, wait_until
from uie_ros.metrics import SCORE_SIZE
from uie_ros.ros import camera_output
from uie_ros.stream.calibration import scaled_info

PREVIEW = "enhanced/preview/image/compressed"


def camera_info(focal=300.0):
    k = [focal, 0.0, 159.5, 0.0, focal, 89.5, 0.0, 0.0, 1.0]
    p = [focal, 0.0, 159.5, -30.0, 0.0, focal, 89.5, 0.0, 0.0, 0.0, 1.0, 0.0]
    return CameraInfo(width=320, height=180, k=k, p=p, d=[0.1, 0.0, 0.0, 0.0, 0.0], distortion_model="plumb_bob")


def decode_as_image_transport(message):
    """compressed_image_transport takes the payload as BGR only if the format says so."""
    picture = cv2.imdecode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_UNCHANGED)
    encoding, _, rest = message.format.partition(";")
    assert encoding == "bgr8"
    return picture if "compressed bgr" in rest else picture[..., ::-1]


def test_the_compressed_output_has_the_raw_output_s_colours(dive, murky):
    jpegs = dive.start().viewer("enhanced/image/compressed", CompressedImage)
    picture = dive.enhance(murky)
    (fine,) = wait_until(lambda: jpegs, "a JPEG")
    assert np.abs(decode_as_image_transport(fine).astype(int) - picture).mean() < 3
    dive.set(jpeg_quality=20)
    dive.enhance(murky)
    assert len(wait_until(lambda: jpegs[1:], "a JPEG")[0].data) < len(fine.data) / 2


def test_the_preview_has_its_own_size_rate_and_calibration(dive, murky):
    dive.start(preview_width=160, preview_rate=5, replay=True)
    previews, infos = (
        dive.viewer(PREVIEW, CompressedImage),
        dive.viewer("enhanced/preview/camera_info", CameraInfo),
    )
    dive.send(dive.camera("camera_info", CameraInfo), camera_info())
    dive.report(camera_info=True)
    started = time.monotonic()
    for frame in paced([murky] * 15, 30):
        picture = dive.enhance(frame)
    assert 2 <= len(previews) <= 1 + 5 * (time.monotonic() - started)
    small = cv2.resize(picture, (160, 90), interpolation=cv2.INTER_AREA)
    assert np.abs(decode_as_image_transport(previews[-1]).astype(int) - small).mean() < 8
    assert infos[0].header == previews[0].header
    assert (infos[0].width, infos[0].height) == (160, 90)
    assert list(infos[0].k) == [150, 0, 79.5, 0, 150, 44.5, 0, 0, 1]
    assert infos[0].p[3] == -15


def test_scaling_allows_for_binning_a_crop_and_no_calibration():
    info = camera_info()
    info.binning_x = info.binning_y = 2
    info.roi = RegionOfInterest(x_offset=160, y_offset=0, width=160, height=180)
    scaled = scaled_info(info, (80, 90), (40, 45))
    assert list(scaled.k) == [75, 0, -0.5, 0, 75, 22, 0, 0, 1]
    assert (scaled.binning_x, scaled.roi.width, info.k[0]) == (0, 0, 300)
    assert not scaled_info(CameraInfo(), (80, 90), (40, 45)).k.any()


def test_camera_info_follows_each_frame_and_is_optional(dive, murky):
    infos = dive.start().viewer("enhanced/camera_info", CameraInfo)
    dive.enhance(murky, stamp=1)
    camera = dive.camera("camera_info", CameraInfo)
    dive.send(camera, camera_info(300.0), stamp=2)
    dive.send(camera, camera_info(600.0), stamp=3)  # the lens zooms
    dive.report(camera_info=True)
    dive.report()
    for stamp in (2, 3, 4):
        dive.enhance(murky, stamp)
    wait_until(lambda: len(infos) == 3, "an info for each frame")
    assert [(info.header.stamp.sec, info.k[0]) for info in infos] == [(2, 300), (3, 600), (4, 600)]
    assert (infos[0].distortion_model, infos[0].d[0]) == ("plumb_bob", 0.1)


def test_camera_info_that_was_latched_before_the_node_started(dive, murky):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    dive.send(dive.camera("camera_info", CameraInfo, latched, matched=False), camera_info())
    infos = dive.start(diagnostics_period=60).viewer("enhanced/camera_info", CameraInfo)
    assert wait_until(lambda: dive.enhance(murky, stamp=7).size and infos, "the info", 20)[0].header.stamp.sec == 7


def test_unheard_outputs_cost_nothing_but_scores_go_on(dive, murky, monkeypatch):
    dive.start(quality_rate=1000, preview_rate=1000, preview_width=64, smoothing=0)
    widths, encoded = [], []
    apply, encode = Enhancer.apply, camera_output.encode_jpeg
    monkeypatch.setattr(Enhancer, "apply", lambda self, x, *rest: widths.append(x.shape[1]) or apply(self, x, *rest))
    monkeypatch.setattr(
        camera_output, "encode_jpeg", lambda x, quality: encoded.append(x.shape[1]) or encode(x, quality)
    )
    scores, camera = dive.viewer("enhanced/quality", DiagnosticArray), dive.camera()

    unwatched = values_of(dive.exchange(camera, scores, murky).status[0])
    dive.report(**unwatched)
    assert (widths, encoded) == ([SCORE_SIZE], [])

    dive.viewer(PREVIEW, CompressedImage)
    dive.exchange(camera, scores, murky)
    assert (widths[1:], encoded) == ([64, SCORE_SIZE], [64])

    dive.viewer()
    watched = values_of(dive.exchange(camera, scores, murky).status[0])
    assert (widths[3:], encoded) == ([320, 64], [64, 64])
    assert float(watched["uciqe_output"]) == pytest.approx(float(unwatched["uciqe_output"]), rel=0.05)
