"""The limits and the guards, on made-up grids, so that no model is involved."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros.correction.grid import IDENTITY
from uie_ros.correction.guards import guarded_grids
from uie_ros.correction.limits import bounded_grids
from uie_ros.correction.thumbnail import Sampler
from uie_ros.render.kernel import apply_grid
from uie_ros.settings import MAX_NOISE_GAIN

SCENE = np.random.default_rng(0).integers(70, 160, (16, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def even(gain, offset=0.0):
    grid = np.tile(IDENTITY, (1, 1, 16, 16)) * np.float32(gain)
    grid[:, 3] = offset
    return grid


def results(limit, grid, frame=SCENE):
    pictures = np.empty((2, *frame.shape), np.uint8)
    for each, picture in zip(limit(grid, Sampler(64)(frame)), pictures, strict=True):
        apply_grid(frame, each, picture)
    return pictures


@given(st.integers(0, 2**16))
def test_no_guarded_row_amplifies_noise_past_the_limit(seed):
    wild = np.random.default_rng(seed).normal(0, 4, (3, 4, 16, 16)).astype(np.float32)
    matrices = guarded_grids(wild, Sampler(64)(SCENE))[:, :, :3]
    assert max(np.linalg.norm(matrices, axis=2).max(), np.abs(matrices.sum(2)).max()) < MAX_NOISE_GAIN + 1e-3


def test_the_guards_take_back_clipping_and_stretch_at_contrast_1():
    plain, _ = results(guarded_grids, even(3, -0.4))
    assert (plain == 255).mean() < (SCENE / 255 * 3 - 0.4 > 1).mean() / 3
    grey = SCENE[..., :1].repeat(3, 2)
    plain, stretched = results(guarded_grids, even(1), grey)
    np.testing.assert_allclose(plain, grey, atol=1)
    assert stretched.std() == pytest.approx(1.8 * grey.std(), rel=0.03)


def test_a_dead_red_channel_is_not_amplified():
    assert np.abs(guarded_grids(even(3), Sampler(64)(SCENE * np.uint8([1, 1, 0])))[:, :, 2]).max() <= 1


@pytest.mark.parametrize("limit", [guarded_grids, bounded_grids])
def test_a_correction_fades_out_as_the_frame_goes_black(limit):
    gains = [limit(even(2), Sampler(64)(SCENE // divisor))[0, 1, 1].mean() for divisor in (40, 12, 4)]
    assert 1 == gains[0] < gains[1] < gains[2] == pytest.approx(2, abs=0.01)


def test_only_the_guards_pass_empty_water_on():
    water = np.full_like(SCENE, (90, 100, 40))
    np.testing.assert_array_equal(results(guarded_grids, even(2), water)[1], water)
    np.testing.assert_array_equal(results(bounded_grids, even(2), water)[0], 2 * water)


def test_a_bounded_grid_is_held_to_the_noise_limit_only_in_empty_water():
    steep, water = even(5, -1.5), np.full_like(SCENE, 100)
    assert bounded_grids(steep, Sampler(64)(SCENE))[0].max() == 5
    assert bounded_grids(steep, Sampler(64)(water))[0].max() == pytest.approx(MAX_NOISE_GAIN)
    np.testing.assert_allclose(results(bounded_grids, steep, water)[0], 117.5, atol=1)


def test_contrast_turns_a_bounded_result_about_its_mean():
    plain, harder = results(bounded_grids, even(1.5, -0.2))
    assert harder.mean() == pytest.approx(plain.mean(), abs=1)
    assert harder.std() == pytest.approx(1.3 * plain.std(), rel=0.02)
