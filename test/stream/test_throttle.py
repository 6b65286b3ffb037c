import random

import pytest

from uie_ros.stream.throttle import Throttle


@pytest.mark.parametrize(("limit", "expected"), [(0, 0), (1, 10), (10, 100), (20, 200), (60, 300)])
def test_it_keeps_its_rate_on_a_jittery_camera(limit, expected):
    throttle, jitter = Throttle(), random.Random(0)
    picked = sum(throttle.due(limit, 100 + frame / 30 + jitter.uniform(0, 0.004)) for frame in range(300))
    assert picked == pytest.approx(expected, abs=1)


def test_it_goes_on_when_a_recorder_s_clock_jumps_back():
    throttle = Throttle()
    assert [now for now in (100, 100.5, 101, 5, 5.5, 6) if throttle.due(1, now)] == [100, 101, 5, 6]
