"""A stream through the default Enhancer is steady, yet keeps up."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from skimage import data

from uie_ros import Enhancer
from uie_ros.evaluation.clips import read_clip
from uie_ros.evaluation.flicker import Flicker
from uie_ros.scene import scene


@pytest.fixture(scope="module")
def still():
    return Enhancer()


@pytest.fixture
def stream(still):
    still.reset()
    yield lambda frames, start=0: [still(frame, (start + number) / 30) for number, frame in enumerate(frames)]
    still.freeze = False


def apart(first, second):
    return cv2.absdiff(first, second).mean()


def with_light(frame, corner=(100, 200), level=255):
    """A light that covers 1% of the frame, and a mask of everything else."""
    lit, background = frame.copy(), np.ones(frame.shape[:2], bool)
    place = np.s_[corner[0] : corner[0] + 36, corner[1] : corner[1] + 48]
    lit[place], background[place] = level, False
    return lit, background


@pytest.mark.parametrize("clip", ["cuttlefish", "ranch"])
def test_smoothing_halves_flicker(data_dir, clip):
    frames = list(read_clip(data_dir / "clips" / f"{clip}.gif"))
    scores = []
    for enhancer in (Enhancer(), Enhancer(smoothing=0)):
        flicker = Flicker()
        corrections = [enhancer.estimate([frame], stamp) for frame, stamp in frames]
        changes = []
        for (frame, _), (before, now) in zip(frames[1:], pairwise(corrections), strict=True):
            result = enhancer.apply(frame, now)
            flicker.add(frame, result)
            changes.append(apart(result, enhancer.apply(frame, before)))
        scores.append(np.array([flicker.scores()["flicker"], np.mean(changes)]))
    assert (scores[0] <= scores[1] / 2).all(), scores


@pytest.mark.parametrize("speed", range(1, 13))
def test_no_ghost_trails_a_pan(stream, still, real_frames, speed):
    for frame in real_frames:
        wide = cv2.resize(frame, (720, 540))
        views = [wide[90:450, speed * number :][:, :480] for number in range(20)]
        steady, fresh = stream(views)[-1], still(views[-1])
        still.reset()
        # A lag in overall tone is what smoothing is for; a ghost is what no one matrix explains.
        lag = (steady.astype(np.float32) - fresh).reshape(-1, 3)[::7]
        colours = np.c_[views[-1].reshape(-1, 3)[::7], np.ones(len(lag))]
        ghost = lag - colours @ np.linalg.lstsq(colours, lag, rcond=None)[0]
        assert np.abs(ghost).mean() < 2


SWINGS = pytest.mark.xfail(strict=True, reason="one channel moves 5.3 levels as the camera swings round")


@pytest.mark.parametrize("clip", [pytest.param("cuttlefish", marks=SWINGS), "ranch"])
def test_a_clip_s_colours_never_jump(data_dir, clip):
    enhancer, frames = Enhancer(), read_clip(data_dir / "clips" / f"{clip}.gif")
    added = [enhancer(frame, stamp).mean((0, 1)) - frame.mean((0, 1)) for frame, stamp in frames]
    assert np.abs(np.diff(added, axis=0)).max() < 4


def lamp_on(frame):
    y, x = np.mgrid[-1:1:360j, -1:1:480j]
    return (frame * (1 + np.exp(-3 * (x * x + y * y))[..., None] * [0.3, 0.4, 0.8])).clip(0, 255).astype(np.uint8)


def test_it_settles_within_half_a_second_of_a_cut_or_of_lights(stream, still, real_frames):
    for first, second in pairwise(real_frames):
        rising = [cv2.convertScaleAbs(first, alpha=share) for share in np.linspace(0.3, 1, 8)]
        for frames in (
            [first, second],
            [first, first[::-1, ::-1]],
            [first // 4, first],
            [first, lamp_on(first)],
            rising,
        ):
            still.reset()
            settled = stream([frames[0]] * 3 + frames + [frames[-1]] * 14)[-1]
            assert apart(settled, still(frames[-1])) < 2


@pytest.mark.parametrize(("corner", "level"), [((100, 200), 255), ((0, 0), 255), ((250, 80), 230)])
@pytest.mark.parametrize("period", [1, 10])
def test_a_blinking_light_leaves_the_background_alone(stream, still, real_frames, corner, level, period):
    for frame in real_frames:
        still.reset()
        lit, background = with_light(frame, corner, level)
        results = stream(([frame] * period + [lit] * period) * 2)
        assert max(apart(before[background], after[background]) for before, after in pairwise(results)) < 1


def test_a_light_in_one_eye_leaves_both_backgrounds_alike(still):
    frame = scene(480, 360)
    lit, background = with_light(frame)
    for number in range(4):
        left, right = still.pair(frame, lit if number % 2 else frame, number / 30)
        np.testing.assert_array_equal(left[background], right[background])


@pytest.mark.parametrize("stamps", [[100, 101, 101, 5], [0, 0, 0, 0], [1e9, 1e9 + 1e-6, 0, 2e9]])
def test_any_order_of_stamps_still_converges(still, stamps):
    still.reset()
    frame = scene(160, 120)
    still(frame, stamps[0])
    for stamp in stamps[1:] + [stamps[-1]] * 90:
        result = still(frame + 3, stamp)
    assert apart(result, still(frame + 3)) < 1


def test_freeze_holds_one_even_matrix_while_the_other_controls_stay_live(stream, still):
    first, second = scene(160, 120, 1), scene(160, 120, 2) // 2
    stream([first])
    still.freeze = True
    held, later, flipped = stream([first, second, first[::-1]], 1)
    np.testing.assert_allclose(flipped[::-1], held, atol=1)
    assert apart(later, still(second)) > 10
    still.freeze = False
    assert apart(stream([second] * 15, 4)[-1], still(second)) < 2

    softer, harder = Enhancer(contrast=0), Enhancer(contrast=1)
    softer.freeze = harder.freeze = True
    plain = softer(first, 0)
    softer.contrast = 1
    np.testing.assert_array_equal(softer(first, 0.03), harder(first, 0))
    assert apart(harder(first, 0.03), plain) > 1


def test_freeze_set_on_deck_waits_for_the_water(stream, still, real_frames):
    deck, water = data.stereo_motorcycle()[0][..., ::-1], real_frames[0]
    still.freeze = True
    assert apart(stream([deck] * 3)[-1], np.ascontiguousarray(deck)) == 0
    assert not still.frozen
    held = stream([water, deck, water // 2, water], 3)
    assert still.frozen
    np.testing.assert_array_equal(held[0], held[-1])
    assert apart(held[0], water) > 10
