import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros import Enhancer
from uie_ros.correction.value import Correction
from uie_ros.errors import InputError, ModelError
from uie_ros.model import shipped_models
from uie_ros.scene import scene

MODES = [(name, "fitted") for name in shipped_models()] + [
    ("kln-image", "native"),
    ("dbfnet-image", "native"),
]
FRAME = scene(160, 120)


@pytest.fixture(scope="module")
def still():
    return Enhancer()


@pytest.fixture(params=MODES, ids="-".join)
def each_mode(request):
    return Enhancer(request.param[0], resolution=request.param[1])


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([(), (3,)]),
    st.sampled_from([np.uint8, np.uint16]),
)
def test_the_same_kind_of_array_comes_out(still, height, width, channels, dtype):
    frame = np.random.default_rng(height).integers(0, np.iinfo(dtype).max, (height, width, *channels), dtype)
    original = frame.copy()
    result = still(frame)
    assert (result.shape, result.dtype) == (frame.shape, frame.dtype)
    assert not np.shares_memory(result, frame)
    np.testing.assert_array_equal(frame, original)


def test_every_mode_takes_every_kind_and_strength_0_is_exact(each_mode):
    deep = FRAME.astype(np.uint16) * 256 + 77
    kinds = [FRAME, FRAME[:1, :1], FRAME[..., 1], deep, deep[..., 1]]
    assert [each_mode(frame).shape for frame in kinds] == [frame.shape for frame in kinds]
    np.testing.assert_allclose(each_mode(FRAME.astype(np.uint16) * 257) / 257, each_mode(FRAME), atol=1)
    each_mode.strength = 0
    for frame in kinds:
        np.testing.assert_array_equal(each_mode(frame), frame)


def test_every_mode_removes_a_cast_and_obeys_contrast_and_strength(each_mode):
    each_mode.contrast = 0
    plain = each_mode(FRAME)
    assert np.ptp(plain.mean((0, 1))) < 0.7 * np.ptp(FRAME.mean((0, 1)))
    each_mode.strength = 0.5
    assert np.abs(each_mode(FRAME) - (plain / 2 + FRAME / 2)).mean() < 0.6
    each_mode.strength, each_mode.contrast = 1, 1
    assert each_mode(FRAME).std((0, 1)).mean() > 1.05 * plain.std((0, 1)).mean()


def test_8k_is_corrected_like_its_small_copy(still):
    large = cv2.resize(FRAME, (7680, 4320), interpolation=cv2.INTER_NEAREST)
    assert cv2.PSNR(cv2.resize(still(large), (160, 120), interpolation=cv2.INTER_AREA), still(FRAME)) > 35


def test_views_and_byte_orders_work(still):
    for view in (FRAME[::-1], FRAME[5:, 9:], FRAME[..., ::-1], np.asfortranarray(FRAME)):
        np.testing.assert_array_equal(still(view), still(view.copy(order="C")))
    deep = FRAME.astype(np.uint16) * 200
    np.testing.assert_array_equal(still(deep.astype(">u2")), still(deep))


def test_threads_change_no_pixel():
    frame = scene(1936, 1216)
    with Enhancer(threads=1) as one, Enhancer(threads=3) as three, ThreadPoolExecutor(1) as elsewhere:
        np.testing.assert_array_equal(one(frame), elsewhere.submit(three, frame).result())


def test_a_still_neither_reads_nor_keeps_state(still):
    frames = [np.roll(FRAME, shift, 1) for shift in (0, 2)]
    plain, interrupted = Enhancer(), Enhancer()
    for number, frame in enumerate(frames):
        np.testing.assert_array_equal(interrupted(frame, number / 30), plain(frame, number / 30))
        np.testing.assert_array_equal(interrupted(FRAME // 2), still(FRAME // 2))
    plain.reset()
    np.testing.assert_array_equal(plain(frames[1], 1.0), still(frames[1]))


def test_a_pair_shares_one_correction(still):
    right = FRAME.copy()
    right[:, 80:] //= 2
    results = still.pair(FRAME, right)
    np.testing.assert_array_equal(results[0][:, :80], results[1][:, :80])
    with pytest.raises(InputError, match="all colour or all mono"):
        still.pair(FRAME, FRAME[..., 0])


def test_nan_from_the_model_is_an_error_that_leaves_the_stream_clean(monkeypatch):
    healthy, failing = Enhancer(), Enhancer()
    for enhancer in (healthy, failing):
        enhancer(FRAME, 0)
    with monkeypatch.context() as patch:
        patch.setattr(failing.backend, "run", lambda _: np.full((3, 4, 16, 16), np.nan, np.float32))
        with pytest.raises(ModelError, match="NaN"):
            failing(FRAME, 0.2)
    np.testing.assert_array_equal(failing(FRAME + 2, 0.25), healthy(FRAME + 2, 0.25))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "numpy array, not NoneType"),
        (FRAME.astype(np.float32), "uint8 or uint16, not float32"),
        (np.zeros((4, 4, 4), np.uint8), r"not \(4, 4, 4\)"),
        (np.zeros(4, np.uint8), r"not \(4,\)"),
        (np.zeros((0, 4, 3), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (50_000, 50_000, 3)), "past the limit"),
    ],
)
def test_a_bad_frame_is_named(still, frame, message):
    with pytest.raises(InputError, match=message):
        still(frame)


@pytest.mark.parametrize(
    "setting",
    [
        {"strength": 2},
        {"contrast": float("nan")},
        {"smoothing": -1},
        {"smoothing": "1"},
        {"threads": 0},
        {"resolution": "x"},
        {"backend": "x"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Enhancer(**setting)


def test_a_bad_stamp_or_destination_is_named(still):
    with pytest.raises(InputError, match="stamp"):
        still(FRAME, float("nan"))
    with pytest.raises(InputError, match="out must be"):
        still(FRAME, out=np.empty((120, 159, 3), np.uint8))


def test_native_resolution_refuses_what_memory_cannot_hold(monkeypatch):
    monkeypatch.setattr("uie_ros.render.native._free_memory", lambda: 2**30)
    with pytest.raises(InputError, match=r"GiB for a 7680x4320 frame.*fitted"):
        Enhancer("dbfnet-image", resolution="native")(np.zeros((4320, 7680, 3), np.uint8))


def test_neither_torch_nor_ros_is_imported():
    code = "import sys, uie_ros; uie_ros.Enhancer(); assert not {'torch', 'rclpy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    # It stays quiet by itself where variables such as CI are set, so pass on almost none.
    home = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        [sys.executable, "-c", "import uie_ros; uie_ros.Enhancer(backend='onnxruntime')"], env=home, check=True
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("shift", [-481, -3, 0, 3, 4800])
def test_a_destination_may_overlap_the_frame(still, shift):
    memory = np.zeros(3 * FRAME.size, np.uint8)
    frame, out = (memory[FRAME.size + by :][: FRAME.size].reshape(FRAME.shape) for by in (0, shift))
    frame[:] = FRAME
    np.testing.assert_array_equal(still(frame, out=out), still(FRAME))


def test_streams_share_a_model_but_no_history():
    first, alone = Enhancer(strength=0.8), Enhancer(strength=0.8)
    first(FRAME // 2, 0)
    second = first.new_stream()
    assert second.backend is first.backend
    for number in range(3):
        first(FRAME // 2, number / 30)
        np.testing.assert_array_equal(second(FRAME + number, number / 30), alone(FRAME + number, number / 30))


@pytest.mark.parametrize("first", [FRAME * 0, np.full_like(FRAME, (90, 120, 30))], ids=["black", "empty"])
def test_freeze_waits_for_a_scene_and_outlives_a_new_enhancer(first):
    waited, direct = Enhancer(), Enhancer()
    waited.freeze = direct.freeze = True
    waited(first, 0)
    assert not waited.frozen
    np.testing.assert_array_equal(waited(FRAME, 0.03), direct(FRAME, 0))
    successor = Enhancer("dbfnet", threads=1, contrast=waited.contrast)
    successor.freeze = True
    successor.continue_stream(waited)
    assert successor.frozen
    for stamp, frame in enumerate((first, FRAME // 2), 1):
        np.testing.assert_array_equal(successor(frame, stamp), direct(frame, stamp))
    successor.freeze = False
    assert not np.array_equal(successor(FRAME // 2, 3), direct(FRAME // 2, 3))


def test_a_correction_can_be_blended_saved_and_loaded(each_mode, tmp_path):
    dim, bright = each_mode.estimate([FRAME // 2]), each_mode.estimate([FRAME])
    dim.blended(bright, 1).save(tmp_path / "dive 7.correction")
    loaded = Correction.load(tmp_path / "dive 7.correction")
    np.testing.assert_allclose(each_mode.apply(FRAME, loaded), each_mode(FRAME), atol=1)


def test_a_damaged_correction_is_named(still, tmp_path):
    still.estimate([FRAME]).save(tmp_path / "whole")
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:500])
    Correction(np.full((3, 4, 16, 16), np.nan)).save(tmp_path / "nan")
    for name in ("cut", "nan", "absent"):
        with pytest.raises(InputError, match=name):
            Correction.load(tmp_path / name)


def test_a_model_is_freed_without_the_garbage_collector():
    with Enhancer(backend="onnxruntime") as enhancer:
        enhancer(FRAME, 0)
    backend = weakref.ref(enhancer.backend)
    del enhancer
    assert backend() is None
