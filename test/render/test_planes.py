import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros.correction.grid import IDENTITY, SHAPE
from uie_ros.enhancer import Enhancer
from uie_ros.render.kernel import apply_grid
from uie_ros.runtime.cpu import CpuBackend
from uie_ros.scene import scene
from uie_ros.stream.planes import enhance_planes
from uie_ros.video import yuv420
from uie_ros.video.colour import BT709, Colour, Converter

frames = st.builds(
    lambda rows, columns, seed: av.VideoFrame.from_ndarray(
        np.random.default_rng(seed).integers(0, 256, (3 * rows, 2 * columns), np.uint8), "yuv420p"
    ),
    st.integers(1, 200),
    st.integers(1, 70),
    st.integers(0, 2**16),
)
colours = st.tuples(st.sampled_from(sorted(yuv420.LUMA_WEIGHTS)), st.booleans())


def planes_of(frame):
    luma, chroma = np.split(frame.to_ndarray().ravel().astype(float), [frame.width * frame.height])
    return luma.reshape(frame.height, -1), *chroma.reshape(2, frame.height // 2, -1)


@given(frames, colours)
def test_conversions_follow_the_standard_on_any_samples(frame, colour):
    (red, blue), full = yuv420.LUMA_WEIGHTS[colour[0]], colour[1]
    black, luma_span, chroma_span = (0, 255, 255) if full else (16, 219, 224)
    y, *chroma = planes_of(frame)
    y, (u, v) = (y - black) / luma_span, (np.array(chroma).repeat(2, 1).repeat(2, 2) - 128) / chroma_span
    b, r = y + u * (2 - 2 * blue), y + v * (2 - 2 * red)
    expected = 255 * np.dstack([b, (y - blue * b - red * r) / (1 - red - blue), r]).clip(0, 1)
    bgr = yuv420.to_bgr(frame, *colour)
    assert np.abs(bgr - expected).max() < 0.55

    y = bgr @ (blue, 1 - red - blue, red)
    chroma = np.array([(bgr[..., 0] - y) / (2 - 2 * blue), (bgr[..., 2] - y) / (2 - 2 * red)])
    means = chroma.reshape(2, frame.height // 2, 2, -1, 2).mean((2, 4))
    expected = black + y * luma_span / 255, *(128 + means * chroma_span / 255)
    for plane, exact in zip(planes_of(yuv420.from_bgr(bgr, *colour)), expected, strict=True):
        assert np.abs(plane - exact).max() < 0.52


@given(frames, colours, st.floats(1, 20))
def test_one_pass_gives_exactly_what_three_do_however_much_is_clipped(frame, colour, gain):
    grid = (gain * (IDENTITY + np.random.default_rng(0).normal(0, 0.15, SHAPE))).astype(np.float32)
    grid[:, 3] = 0.5 - 0.5 * grid[:, :3].sum(1)
    bgr = yuv420.to_bgr(frame, *colour)
    apply_grid(bgr, grid, bgr)
    expected = yuv420.from_bgr(bgr, *colour).to_ndarray()
    assert np.array_equal(yuv420.corrected(frame, *colour, grid).to_ndarray(), expected)


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((646, 482), {}),
        ((96, 54), {"mask": np.tri(9)}),
        pytest.param((96, 64), {"model": "kln-image", "resolution": "native"}, id="image head"),
    ],
)
def test_a_stream_in_planes_is_the_stream_in_bgr(size, options):
    converter = Converter(Colour(BT709), size)
    with Enhancer(backend="onnxruntime", **options) as enhancer:
        other = enhancer.new_stream()
        for index in range(4):
            frame = converter.from_bgr(scene(*size, index // 2), "yuv420p")
            frame.colorspace = BT709
            expected = converter.from_bgr(other(converter.to_bgr(frame), index / 30), "yuv420p").to_ndarray()
            assert np.array_equal(enhance_planes(enhancer, frame, index / 30).to_ndarray(), expected)
            assert not np.array_equal(frame.to_ndarray(), expected)


@pytest.mark.parametrize("requires_gpu", [False, True])
def test_only_a_backend_that_requires_the_gpu_gets_the_frame(monkeypatch, requires_gpu):
    applied = []
    monkeypatch.setattr(CpuBackend, "requires_gpu", requires_gpu)
    monkeypatch.setattr(CpuBackend, "apply", lambda _, frame, *rest: applied.append(frame.shape))
    enhance_planes(Enhancer(backend="onnxruntime"), yuv420.from_bgr(scene(64, 48), BT709, False), 0)
    assert applied == [(48, 64, 3)] * requires_gpu


@pytest.mark.parametrize("frame", [(64, 48, "yuv444p"), (64, 48, "nv12"), (64, 48, "yuv420p10le"), (63, 48, "yuv420p")])
def test_other_layouts_are_refused(frame):
    with pytest.raises(ValueError, match="not 8-bit 4:2:0 with even sides"):
        yuv420.corrected(av.VideoFrame(*frame), BT709, False, np.zeros(SHAPE, np.float32))
