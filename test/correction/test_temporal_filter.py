"""The temporal filter and a stream's history, on made-up grids and pictures, so that no model is involved."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from uie_ros.correction.estimator import Estimate
from uie_ros.correction.grid import IDENTITY, LEVEL, response
from uie_ros.correction.history import History
from uie_ros.correction.temporal_filter import TemporalFilter
from uie_ros.correction.thumbnail import Thumbnail

RATES = [10, 25, 30, 60]


def picture(shift=0.0, light=1.0):
    y, x = np.mgrid[:16, :16]
    relief = 0.4 + 0.1 * np.sin((x + shift) / 2 + y / 3)
    return (light * relief * np.array([1, 1.1, 0.5])[:, None, None]).astype(np.float32)


def grids(gain=1.0, offset=0.0):
    grid = np.tile(IDENTITY, (1, 1, 16, 16)) * np.float32(gain)
    grid[:, 3] = offset
    return np.stack([grid, grid])


def levelling(colours):
    """Brings every cell to mid-grey, so it depends on the layout as strongly as a grid can."""
    return grids(2, 0.5 - 2 * colours)


def run(rate, seconds, frame_at, smoothing=0.5):
    """How many levels the filter is behind at the end. `frame_at` gives the grids and colours at a time."""
    steady = TemporalFilter(*frame_at(0))
    for number in range(1, round(rate * seconds) + 1):
        wanted, colours = frame_at(number / rate)
        steady.follow(wanted, colours, 1 / rate, smoothing)
    return np.abs(response(steady.grids[0], colours) - response(wanted[0], colours)).mean() / LEVEL


@pytest.mark.parametrize("rate", RATES)
def test_a_small_step_decays_with_the_time_constant(rate):
    behind = run(rate, 1, lambda time: (grids(offset=-2 * LEVEL * (time > 0)), picture()))
    assert behind == pytest.approx(2 * math.exp(-2), rel=0.01)


@pytest.mark.parametrize("rate", RATES)
def test_in_a_still_scene_a_large_step_moves_six_levels_a_second(rate):
    assert run(rate, 2, lambda time: (grids(offset=-40 * LEVEL * (time > 0)), picture())) == pytest.approx(28, abs=0.1)


@pytest.mark.parametrize("speed", [0.5, 2, 8])
def test_the_residual_keeps_up_with_a_pan_alike_at_every_rate(speed):
    def panning(time):
        return levelling(picture(speed * time)), picture(speed * time)

    lags = [run(rate, 2, panning) for rate in RATES]
    assert max(lags) < 1.5
    assert np.ptp(lags) < 0.4


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("after", [picture(6), picture(light=0.5)], ids=["cut", "lamp off"])
def test_a_sudden_change_is_followed_in_one_frame(rate, after):
    assert run(rate, 1, lambda time: (grids(3), after) if time >= 1 else (grids(), picture())) < 0.01


@pytest.mark.parametrize("rate", RATES)
def test_lights_that_fade_up_are_followed_within_half_a_second(rate):
    def fading(time):
        light = min(0.5 + time / 2, 1)
        return grids(1 / light), picture(light=light)

    assert run(rate, 1.5, fading) < 1


@pytest.mark.parametrize("rate", RATES)
def test_steady_motion_is_no_cut(rate):
    assert run(rate, 2, lambda time: (grids(offset=-20 * LEVEL * (time > 1.85)), picture(6 * time))) > 6


def test_black_is_never_lifted():
    random = np.random.default_rng(0)
    steady = TemporalFilter(grids(), picture())
    for number in range(60):
        offsets = -random.random((3, 16, 16)) * random.random() ** 4
        steady.follow(grids(2, offsets), picture(number / 4), 1 / 30, 0.5)
        assert steady.grids[:, :, 3].max() <= 0


class CountingEstimator:
    calls = 0

    def estimate(self, thumbnails):
        self.calls += 1
        found = levelling(thumbnails[0].colours)
        return Estimate(found, found[0], 0.0, True)


def add(history, estimator, colours, stamp, smoothing=0.5, freeze=False):
    return history.add(estimator, [Thumbnail(None, None, colours, 1)], stamp, smoothing, freeze).grids


@pytest.mark.parametrize("rate", [10, 30, 60])
@pytest.mark.parametrize(("smoothing", "freeze", "speed"), [(0.5, 0, 0), (0, 0, 0), (0.5, 1, 0), (0.5, 0, 30)])
def test_a_quiet_stream_is_estimated_ten_times_a_second(rate, smoothing, freeze, speed):
    history, estimator = History(), CountingEstimator()
    for number in range(2 * rate):
        add(history, estimator, picture(speed * number / rate), 1e9 + number / rate, smoothing, freeze)
    assert estimator.calls == (1 if freeze else 2 * rate if speed or not smoothing else 20)


def test_a_cut_between_estimates_is_caught_at_once():
    history, estimator = History(), CountingEstimator()
    for number in range(8):
        add(history, estimator, picture(), number / 60)
    np.testing.assert_allclose(add(history, estimator, picture(6), 8 / 60), levelling(picture(6)), atol=1e-5)


def test_a_freeze_that_is_still_waiting_leaves_the_smoothing_on():
    offsets = iter([0, -40 * LEVEL])
    estimator = SimpleNamespace(estimate=lambda _: Estimate(grids(offset=next(offsets)), None, 0.0, False))
    history = History()
    add(history, estimator, picture(), 0, freeze=True)
    assert add(history, estimator, picture(), 0.1, freeze=True).min() == pytest.approx(-0.6 * LEVEL, rel=0.01)
