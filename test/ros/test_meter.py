import time

import pytest

from uie_ros.ros.meter import RateMeter


@pytest.fixture
def clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_a_meter_is_right_from_the_second_event_and_forgets_old_ones(clock):
    meter = RateMeter(window=3)
    for _ in range(2):
        clock[0] += 0.1
        meter.add()
    assert meter.rate() == pytest.approx(10)
    clock[0] += 4
    assert (meter.rate(), meter.total, meter.silence) == (0, 2, 4)
