"""Lighting and matching scores, on a user's own folder, video or bag."""

import json

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from skimage import data

from uie_ros.evaluation.visibility import EvenSample, visibility_scores

GRAVEL = cv2.cvtColor(cv2.resize(data.gravel(), (640, 480)), cv2.COLOR_GRAY2BGR)


def scores(picture):
    return visibility_scores(picture, {"raw": np.asarray})["raw"]


def test_a_half_dark_picture_is_half_covered():
    half = GRAVEL.clip(45)
    whole = scores(half)
    half[:, 320:] = 15
    assert (whole["dark_share"], scores(half)["dark_share"]) == (0, 0.5)
    assert whole["unevenness"] < 1.2
    assert scores(half)["unevenness"] == pytest.approx((half[:, :320].mean() + 5) / 20, rel=0.1)
    assert whole["orb_coverage"] > 0.75
    assert scores(half)["orb_coverage"] == pytest.approx(whole["orb_coverage"] / 2, abs=0.1)


ONE_PIXEL = pytest.mark.xfail(cv2.__version__ == "4.5.4", reason="this OpenCV cannot resize one pixel", strict=True)


@pytest.mark.parametrize("shape", [pytest.param((1, 1, 3), marks=ONE_PIXEL), (1, 900, 3), (48, 64, 3)])
def test_a_black_picture_has_finite_scores(shape):
    assert list(scores(np.zeros(shape, np.uint8)).values()) == [1, 1, 0]


@pytest.mark.parametrize("count", [1, 24, 25, 1000])
def test_the_sample_is_even_and_small(count):
    sample = EvenSample()
    assert list(sample.watch(range(count))) == list(range(count))
    assert min(count, 12) <= len(sample.items) <= 24
    assert len(set(np.diff(sample.items))) <= 1
    assert sample.items[-1] >= 0.9 * (count - 1)


def test_the_default_model_lights_a_survey_better_than_clahe(uie, data_dir):
    rows = json.loads(uie("evaluate", data_dir / "vehicle/survey", "--format=json"))["means"]
    assert [row["method"] for row in rows] == ["raw", "grey world + CLAHE", "stretch", "kln"]
    for column in ("dark_share", "unevenness"):
        assert rows[-1][column] < min(row[column] for row in rows[:-1])


def test_a_bag_s_camera_is_scored_like_a_clip(uie, tmp_path):
    store = get_typestore(Stores.ROS2_JAZZY)
    image, header, time = (
        store.types[name] for name in ("sensor_msgs/msg/Image", "std_msgs/msg/Header", "builtin_interfaces/msg/Time")
    )
    with Writer(tmp_path / "dive", version=8) as bag:
        for topic, divisor in (("/bright/image_raw", 1), ("/dim/image_raw", 8)):
            connection = bag.add_connection(topic, image.__msgtype__, typestore=store)
            for step in range(7):
                pixels = GRAVEL[:120, step:, 0][:, :160].clip(45).ravel() // divisor
                message = image(header(time(1, step * 10**8), ""), 120, 160, "mono8", 0, 160, pixels)
                bag.write(connection, step, store.serialize_cdr(message, image.__msgtype__))
    with pytest.raises(SystemExit, match="--topic: /bright/image_raw, /dim/image_raw"):
        uie("evaluate", tmp_path / "dive")
    report = json.loads(uie("evaluate", tmp_path / "dive", "--topic=dim/image_raw", "--format=json"))
    assert report["protocol"]["frames"] == 7
    assert [row["method"] for row in report["means"]][:4] == ["raw", "CLAHE", "grey world + CLAHE", "kln"]
    assert report["means"][0]["dark_share"] == 1 > report["means"][-1]["dark_share"]
    assert "orb_coverage" in uie("evaluate", tmp_path / "dive", "--topic=/bright/image_raw")
