import os
import platform
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros.correction.grid import IDENTITY, SHAPE
from uie_ros.render.kernel import apply_grid
from uie_ros.render.tile import TILE_ROWS
from uie_ros.render.vectors import NATIVE
from uie_ros.resources import share_path

sizes = st.tuples(st.integers(1, 90), st.integers(1, 300))
seeds = st.integers(0, 2**16)


@pytest.fixture(scope="module")
def graph():
    session = onnxruntime.InferenceSession(share_path("models", "apply.onnx"))
    return lambda frame, grid: session.run(None, {"frame": frame[None], "grid": grid})[0][0]


def example(size, seed):
    rng = np.random.default_rng(seed)
    grid = IDENTITY + rng.normal(0, 0.4, (3, 4, 16, 16)).astype(np.float32)
    return rng.integers(0, 256, (*size, 3), np.uint8), grid


def applied(frame, grid):
    out = np.empty_like(frame)
    apply_grid(frame, grid, out)
    return out


@given(sizes, seeds)
def test_kernel_is_within_a_level_of_the_graph(graph, size, seed):
    frame, grid = example(size, seed)
    difference = np.abs(applied(frame, grid) - graph(frame, grid).astype(int))
    assert difference.max() <= 1
    assert difference.sum() <= 5 + difference.size / 10  # Fixed point counts sixteenths of a level.


FIXED_POINT = pytest.mark.xfail(strict=True, reason="8-bit frames are corrected in sixteenths of a level")


@FIXED_POINT
def test_under_one_sample_in_a_hundred_differs_from_the_graph(graph):
    frame, grid = example((90, 300), 0)
    difference = np.abs(applied(frame, grid) - graph(frame, grid).astype(int))
    assert difference.sum() <= 2 + difference.size / 100


@FIXED_POINT
def test_8_bits_are_the_rounding_of_16():
    frame, grid = example((90, 300), 0)
    np.testing.assert_allclose(applied(frame.astype(np.uint16) * 257, grid) / 257, applied(frame, grid), atol=0.51)


def test_kernel_matches_the_graph_at_1080p_without_bias(graph):
    frame, grid = example((1080, 1920), 0)
    difference = applied(frame, grid) - graph(frame, grid).astype(int)
    assert np.abs(difference).max() <= 1
    assert abs(difference.mean()) < 0.01


@given(st.tuples(st.integers(1, 400), st.integers(1, 70)), seeds, st.floats(1, 40), st.floats(0, 1))
def test_high_gains_stay_within_a_level_on_both_sides_of_the_fixed_point_limit(graph, size, seed, gain, pivot):
    """The offsets keep the colours around `pivot` in range, so that saturating hides no error."""
    rng = np.random.default_rng(seed)
    grid = (gain * (IDENTITY + rng.normal(0, 0.15, SHAPE))).astype(np.float32)
    grid[:, 3] = 0.5 - pivot * grid[:, :3].sum(1)
    near = rng.normal(255 * pivot, 80 / gain, (*size, 3))
    frame = np.where(rng.random((*size, 1)) < 0.8, near, rng.choice([0, 255], near.shape)).clip(0, 255).astype(np.uint8)
    assert np.abs(applied(frame, grid) - graph(frame, grid).astype(int)).max() <= 1


@given(sizes, seeds, st.sampled_from([4, 15, 17, 300, 1e9, 3e38]), st.sampled_from([np.uint8, np.uint16]))
def test_a_huge_grid_saturates_and_never_wraps_around(size, seed, scale, dtype):
    white = np.iinfo(dtype).max
    frame = np.random.default_rng(seed).integers(white // 3, white, (*size, 3), dtype, endpoint=True)
    frame[0, 0] = 0
    grid = np.zeros(SHAPE, np.float32)
    grid[:, :3] = scale
    for picture in (frame, frame[..., 0].copy()):
        np.testing.assert_array_equal(applied(picture, grid), np.where(picture, white, 0))
        assert not applied(picture, -grid).any()


@given(sizes, seeds, st.sampled_from([(), (3,)]), st.sampled_from([np.uint8, np.uint16]))
def test_the_identity_returns_the_frame_exactly(size, seed, channels, dtype):
    frame = np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (*size, *channels), dtype, endpoint=True)
    np.testing.assert_array_equal(applied(frame, np.broadcast_to(IDENTITY, SHAPE)), frame)


@given(sizes, seeds)
def test_16_bits_keep_their_precision(size, seed):
    _, grid = example(size, seed)
    frame = np.random.default_rng(seed).integers(0, 2**16, (*size, 3), np.uint16)
    down, across = (np.maximum(1 - np.abs(positions(side)[:, None] - np.arange(16)), 0) for side in size)
    matrices = np.moveaxis(down @ grid.astype(float) @ across.T, (0, 1), (2, 3))
    exact = (matrices[..., :3] @ frame[..., None])[..., 0] + 65535 * matrices[..., 3]
    np.testing.assert_allclose(applied(frame, grid), exact.clip(0, 65535), atol=1)


def positions(length):
    return ((np.arange(length) + 0.5) * 16 / length - 0.5).clip(0, 15)


@given(sizes, seeds)
def test_8_bits_agree_with_16(size, seed):
    frame, grid = example(size, seed)
    for picture in (frame, frame[..., 0].copy()):
        deep = applied(picture.astype(np.uint16) * 257, grid)
        np.testing.assert_allclose(deep / 257, applied(picture, grid), atol=1)


@given(sizes, seeds)
def test_mono_gets_the_luma_of_the_colour_result(size, seed):
    frame, grid = example(size, seed)
    grey, mild = frame[..., 0] // 4 + 96, IDENTITY + (grid - IDENTITY) / 10
    colour = applied(np.dstack([grey] * 3).astype(np.uint16) * 257, mild) / 257
    np.testing.assert_allclose(applied(grey, mild), colour @ [0.114, 0.587, 0.299], atol=1)


@given(sizes, seeds, st.floats(0, 1))
def test_rows_may_be_shared_out_and_written_in_place(size, seed, share):
    frame, grid = example(size, seed)
    expected, cut = applied(frame, grid), round(share * size[0])
    original = frame.copy()
    apply_grid(frame, grid, frame, range(cut))
    np.testing.assert_array_equal(frame[:cut], expected[:cut])
    np.testing.assert_array_equal(frame[cut + TILE_ROWS :], original[cut + TILE_ROWS :])
    apply_grid(frame, grid, frame, range(cut, size[0]))
    np.testing.assert_array_equal(frame, expected)


@given(sizes, seeds)
def test_nothing_outside_the_frame_is_written(size, seed):
    frame, grid = example(size, seed)
    margin = 64 + frame[0].size * TILE_ROWS
    memory = np.full(frame.size + 2 * margin, 77, np.uint8)
    apply_grid(frame, grid, memory[margin:-margin].reshape(frame.shape))
    assert (memory[:margin] == 77).all() and (memory[-margin:] == 77).all()


if platform.machine() == "x86_64" and "NUMBA_CPU_NAME" not in os.environ:
    LESSER = {"AVX2": "+avx2,+fma", "SSSE3": "+ssse3", "portable": ""}
    NAMES = list(LESSER)

    @pytest.mark.parametrize("name", NAMES[NAMES.index(NATIVE.name) + 1 if NATIVE.name in NAMES else 0 :])
    def test_the_same_holds_on_a_lesser_processor(name):
        environment = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": LESSER[name]}
        check = f"from uie_ros.render.vectors import NATIVE; assert NATIVE.name == {name!r}"
        program = f"{check}; import pytest; raise SystemExit(pytest.main(['-q', {__file__!r}]))"
        subprocess.run(
            [sys.executable, "-c", program], env=environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, check=True
        )
