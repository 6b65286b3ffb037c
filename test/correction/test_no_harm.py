"""Frames that the default Enhancer must not make worse."""

import cv2
import numpy as np
import pytest
from skimage import data

from uie_ros import Enhancer
from uie_ros.model import shipped_models

SHAPE = (360, 480, 3)
WATERS = [(140, 110, 20), (90, 140, 60), (60, 130, 120), (40, 30, 5), (200, 190, 150), (128, 128, 128)]
PHOTOS = ["astronaut", "coffee", "chelsea", "rocket"]


@pytest.fixture(scope="module")
def enhance():
    return Enhancer()


@pytest.fixture(scope="module", params=shipped_models())
def any_model(request):
    return Enhancer(request.param)


def noisy(picture, spread, channels=3):
    noise = np.random.default_rng(0).normal(0, spread, (*SHAPE[:2], channels))
    return np.rint(picture + noise).clip(0, 255).astype(np.uint8)


def open_water(colour, fade):
    return np.broadcast_to(np.linspace(1 + fade, 1 - fade, SHAPE[0])[:, None, None] * colour, SHAPE)


def grain(picture):
    return np.diff(picture.astype(np.float32), axis=1).std((0, 1)).max()


def photo(name):
    return (data.stereo_motorcycle()[0] if name == "motorcycle" else getattr(data, name)())[..., ::-1].copy()


@pytest.mark.parametrize("channels", [1, 3], ids=["grey noise", "coloured noise"])
@pytest.mark.parametrize("fade", [0, 0.2])
def test_noise_in_open_water_grows_at_most_four_times(any_model, fade, channels):
    for colour in WATERS:
        frame = noisy(open_water(colour, fade), 2, channels)
        assert grain(any_model(frame)) <= 4 * grain(frame)


@pytest.mark.parametrize("level", [0, 3])
def test_black_stays_black(any_model, level):
    frame = noisy(np.full(SHAPE, level), level / 2)
    np.testing.assert_array_equal(any_model(frame), frame)
    frame[100, 200] = 255  # a hot pixel
    assert any_model(frame).mean() < level + 1


def test_white_stays_white(any_model):
    assert any_model(np.full(SHAPE, 255, np.uint8)).min() >= 250


def test_the_dark_around_a_lamp_stays_dark(enhance, real_frames):
    y, x = np.mgrid[-1:1:360j, -1:1:480j]
    beam = np.exp(-8 * (x * x + y * y))
    for frame in real_frames:
        assert enhance(noisy(frame * beam[..., None], 1))[beam < 0.005].mean() < 8


@pytest.mark.parametrize("fade", [0, 0.05, 0.2])
def test_a_gradient_gains_no_bands_or_blotches(enhance, fade):
    for colour in WATERS:
        result = enhance(noisy(open_water(colour, fade), 0)).astype(int)
        assert np.abs(np.diff(result, axis=0)).max() <= 4
        assert np.ptp(result, axis=1).max() <= 8


def test_no_halo_around_an_object(enhance):
    y, x = np.mgrid[:360, :480]
    distance = np.hypot(x - 240, y - 180)
    for colour in WATERS[:3]:
        for shade in (0.3, 1.6):
            frame = noisy(np.where((distance < 50)[..., None], shade, 1) * np.array(colour), 1)
            result = enhance(frame)
            near, far = (result[(distance > ring) & (distance < ring + 10)].mean(0) for ring in (52, 130))
            assert np.abs(near - far).max() < 8


def test_a_dead_red_channel_makes_no_red_blotches(enhance, real_frames):
    specks = cv2.resize(np.random.default_rng(0).integers(0, 4, (23, 30), np.uint8), (480, 360), interpolation=0)
    for frame in real_frames:
        dead, speckled = frame.copy(), frame.copy()
        dead[..., 2], speckled[..., 2] = 0, specks  # as a codec leaves them
        result = enhance(speckled).astype(int)
        specks_gain = np.polyfit(specks.ravel(), (result[..., 2] - enhance(dead)[..., 2]).ravel(), 1)[0]
        assert specks_gain < 1.5
        assert (result[..., 2] - result[..., :2].max(2) > 60).mean() < 0.01


@pytest.mark.parametrize("name", [*PHOTOS, "motorcycle"])
def test_a_well_exposed_picture_changes_little(enhance, name):
    assert cv2.PSNR(enhance(photo(name)), photo(name)) > 28


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.5, 0.6, 1)], ids=["in air", "red filter"])
def test_red_is_not_newly_clipped(any_model, tint):
    for name in PHOTOS:
        frame = (photo(name) * tint).astype(np.uint8)
        assert ((any_model(frame)[..., 2] == 255) & (frame[..., 2] < 255)).mean() < 0.01


@pytest.mark.parametrize("shade", [0.3, 1.6])
def test_one_object_does_not_turn_open_water_white_or_black(enhance, shade):
    for colour in WATERS[:3]:
        frame = noisy(np.full(SHAPE, colour), 1)
        cv2.circle(frame, (240, 180), 40, [shade * each for each in colour], cv2.FILLED)
        assert abs(enhance(frame)[:100].mean() - frame[:100].mean()) < 35


@pytest.mark.parametrize("colour", [*WATERS, (110, 55, 15)], ids=str)
@pytest.mark.parametrize("shade", [0.3, 1.6])
def test_unchanged_water_stays_as_it_is_while_a_diver_swims_in(enhance, colour, shade):
    water = noisy(np.full(SHAPE, colour), 2)
    before = enhance(water)[:70].mean((0, 1))
    for x, radius in [(0, 40), (80, 50), (160, 70), (240, 50), (240, 90)]:
        frame = cv2.circle(water.copy(), (x, 190), radius, [shade * each for each in colour], cv2.FILLED)
        assert np.abs(enhance(frame)[:70].mean((0, 1)) - before).max() < 8


def test_noise_grows_less_in_chroma_than_in_luminance(enhance, real_frames):
    for frame in real_frames:
        correction, grainy = enhance.estimate([frame]), noisy(frame, 3)
        results = (enhance.apply(each, correction) for each in (grainy, frame))
        before, after = (
            np.subtract(*(cv2.cvtColor(each, cv2.COLOR_BGR2YCrCb) for each in pair), dtype=float).std((0, 1))
            for pair in ((grainy, frame), results)
        )
        assert np.hypot(*after[1:]) / np.hypot(*before[1:]) < after[0] / before[0]


PATCHY = pytest.mark.xfail(strict=True, reason="one frame keeps 0.93 of its unevenness")
LETTERED = pytest.mark.xfail(cv2.__version__ >= "5", strict=True, reason="under OpenCV 5's font, one frame keeps 0.95")


@pytest.mark.parametrize(
    ("folder", "kept"),
    [
        ("vehicle/mud", 0.9),
        ("unpaired/deep", 1),
        pytest.param("unpaired/deep", 0.9, marks=LETTERED),
        ("vehicle/survey", 1),
        pytest.param("vehicle/survey", 0.9, marks=PATCHY),
    ],
)
def test_lamp_lit_footage_is_levelled_with_or_without_an_overlay(enhance, data_dir, folder, kept):
    for path in sorted((data_dir / folder).iterdir())[::2]:
        frame = cv2.resize(cv2.imread(str(path)), (640, 400), interpolation=cv2.INTER_AREA)
        lettered = cv2.putText(frame.copy(), "DEPTH 212.4 m   HEADING 087   14:02:55", (10, 30), 0, 0.7, (255,) * 3, 2)
        for each in (frame, lettered):
            before, after = (
                cv2.resize(p[50:].mean(2), (12, 9), interpolation=cv2.INTER_AREA) for p in (each, enhance(each))
            )
            assert after.std() / after.mean() < kept * before.std() / before.mean(), path.name
