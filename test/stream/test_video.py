"""Damaged frames and the smoothing, and the stamps of a network camera."""

import numpy as np
import pytest
from video_rig import picture

from uie_ros import Enhancer
from uie_ros.stream.damage import DamageGuard
from uie_ros.stream.receiver import CameraClock

WRECK = np.ascontiguousarray(picture(0)[..., ::-1])


@pytest.mark.parametrize("count", [5, 100])
def test_damaged_frames_leave_no_trace_in_the_smoothing(count):
    with Enhancer() as enhancer:
        undisturbed, guard = enhancer.new_stream(), DamageGuard()
        guard.estimate(enhancer, [WRECK], 0, damaged=True)
        sound = guard.estimate(enhancer, [picture(0)], 0.001, damaged=False)
        undisturbed.estimate([picture(0)], 0.001)
        held = [guard.estimate(enhancer, [WRECK], 0.002 * (1 + index), damaged=True) for index in range(count)]
        assert held[4] is sound
        if count > 90:  # No sound frame has come for so long that the scene must be followed.
            assert np.array_equal(held[-1].grid, enhancer.new_stream().estimate([WRECK], 0).grid)
        after = guard.estimate(enhancer, [picture(9)], 0.3, damaged=False)
        assert np.array_equal(after.grid, undisturbed.estimate([picture(9)], 0.3).grid)


def test_stamps_lose_the_network_s_jitter_and_survive_a_restart():
    clock, jitter = CameraClock(), np.random.default_rng(0).uniform(0, 0.025, 300)
    camera = np.r_[500 + np.arange(100) / 30, np.arange(100) / 30, 9000 + np.arange(100) / 30]
    arrivals = 70 + np.arange(300) / 30 + jitter
    stamps = np.array([clock.stamp(*times) for times in zip(camera, arrivals, strict=True)])
    assert (np.diff(stamps) > 0).all()
    assert (stamps <= arrivals).all() and (stamps > arrivals - 0.026).all()
    assert np.abs(np.diff(stamps.reshape(3, 100)[:, 30:]) - 1 / 30).max() < 0.004
