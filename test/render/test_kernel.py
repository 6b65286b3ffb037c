import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros.correction.grid import IDENTITY
from uie_ros.render.kernel import apply_grid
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
    assert difference.sum() <= 2 + difference.size / 100


def test_kernel_matches_the_graph_at_1080p(graph):
    frame, grid = example((1080, 1920), 0)
    assert np.abs(applied(frame, grid) - graph(frame, grid).astype(int)).max() <= 1


@given(sizes, seeds)
def test_16_bits_agree_with_8(size, seed):
    frame, grid = example(size, seed)
    for picture in (frame, frame[..., 0].copy()):
        deep = applied(picture.astype(np.uint16) * 257, grid)
        np.testing.assert_allclose(deep / 257, applied(picture, grid), atol=0.51)


@given(sizes, seeds)
def test_mono_gets_the_luma_of_the_colour_result(size, seed):
    frame, grid = example(size, seed)
    grey, mild = frame[..., 0] // 4 + 96, IDENTITY + (grid - IDENTITY) / 10
    colour = applied(np.dstack([grey] * 3), mild)
    np.testing.assert_allclose(applied(grey, mild), colour @ [0.114, 0.587, 0.299], atol=1)


@given(sizes, seeds, st.floats(0, 1))
def test_rows_may_be_shared_out_and_written_in_place(size, seed, share):
    frame, grid = example(size, seed)
    expected, cut = applied(frame, grid), round(share * size[0])
    original = frame.copy()
    apply_grid(frame, grid, frame, range(cut))
    np.testing.assert_array_equal(frame, np.concatenate([expected[:cut], original[cut:]]))
    apply_grid(frame, grid, frame, range(cut, size[0]))
    np.testing.assert_array_equal(frame, expected)
