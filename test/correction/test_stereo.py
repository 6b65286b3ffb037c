"""A point of the scene gets the same correction in both views of a pair."""

import cv2
import numpy as np
import pytest

from uie_ros import Enhancer
from uie_ros.scene import scene


@pytest.mark.parametrize("disparity", [-20, 10, 24, 60])
def test_a_point_has_one_colour_in_both_views(real_frames, disparity):
    enhancer, gaps = Enhancer(), []
    for frame in real_frames:
        wide = cv2.resize(frame, (600, 360))
        left, right = enhancer.pair(wide[:, 40:520], wide[:, 40 + disparity : 520 + disparity])
        gaps.append(cv2.absdiff(left[:, 70:410], right[:, 70 - disparity : 410 - disparity]).mean())
    assert np.mean(gaps) < 0.5


def test_equal_views_are_corrected_like_one_camera_and_noise_is_no_disparity():
    enhancer, frame = Enhancer(), scene(320, 240)
    np.testing.assert_array_equal(enhancer.pair(frame, frame), [enhancer(frame)] * 2)
    for views in np.random.default_rng(0).normal((120, 110, 40), 3, (10, 2, 120, 160, 3)).astype(np.uint8):
        assert enhancer.estimate(views).disparity == 0
