"""What the estimate does not look at: masked parts, black borders and overlay text."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros import Enhancer
from uie_ros.correction.mask import fill_hidden
from uie_ros.errors import InputError
from uie_ros.model import shipped_models
from uie_ros.scene import scene

FRAME = scene(320, 240)
MASK = np.full((24, 32), 255, np.uint8)
MASK[12:, 18:] = 0
MIDDLE = np.s_[120:240, 160:320]


def with_arm(frame):
    frame = frame.copy()
    frame[125:, 185:] = (15, 100, 240)
    return frame


@given(st.integers(1, 70), st.integers(0, 2**16))
def test_filling_keeps_what_is_visible_and_stays_within_its_colours(size, seed):
    random = np.random.default_rng(seed)
    picture = random.uniform(0.3, 0.6, (3, size, size)).astype(np.float32)
    visible = (random.random((size, size)) < random.random() ** 3).astype(np.float32)
    visible[0, 0] = 1
    filled = picture * visible
    fill_hidden(filled, visible)
    np.testing.assert_array_equal(filled[:, visible == 1], picture[:, visible == 1])
    assert 0.299 < filled.min() <= filled.max() < 0.601


@pytest.mark.parametrize("model", shipped_models())
def test_nothing_under_a_mask_changes_the_rest(model):
    masked = Enhancer(model, mask=MASK)
    np.testing.assert_array_equal(masked(with_arm(FRAME))[:120], masked(FRAME)[:120])
    assert not np.array_equal(Enhancer(model)(with_arm(FRAME))[:120], Enhancer(model)(FRAME)[:120])


def test_a_mask_may_be_any_kind_of_picture(tmp_path):
    large = cv2.resize(MASK, (640, 480), interpolation=cv2.INTER_NEAREST)
    files = {
        "my mask.PNG": MASK,
        "deep.png": MASK.astype(np.uint16) * 257,
        "red.bmp": np.dstack([0 * MASK] * 2 + [MASK]),
    }
    files["painted.JPG"] = large
    for name, picture in files.items():
        cv2.imwrite(str(tmp_path / name), picture)
    expected = Enhancer(mask=MASK)(with_arm(FRAME))
    for mask in (MASK > 0, MASK / 255, large, *(tmp_path / name for name in files), str(tmp_path / "deep.png")):
        np.testing.assert_array_equal(Enhancer(mask=mask)(with_arm(FRAME)), expected)


def test_a_mask_drawn_in_black_on_a_transparent_layer_works(tmp_path):
    cv2.imwrite(str(tmp_path / "layer.png"), np.dstack([0 * MASK] * 3 + [255 - MASK]))
    np.testing.assert_array_equal(Enhancer(mask=tmp_path / "layer.png")(FRAME), Enhancer(mask=MASK)(FRAME))


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ("absent.png", "cannot read mask absent.png: No such file"),
        (__file__, "cannot read mask .*test_mask.py"),
        (0 * MASK, "black all over"),
        (np.ones(5), "must be a picture"),
        (3, "must be a picture"),
    ],
)
def test_a_bad_mask_is_named(mask, message):
    with pytest.raises(InputError, match=message):
        Enhancer(mask=mask)


def test_the_command_takes_a_mask(uie, tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), MASK)
    cv2.imwrite(str(tmp_path / "in.png"), with_arm(FRAME))
    uie("enhance", tmp_path / "in.png", tmp_path / "out.png", "--mask", tmp_path / "mask.png")
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "out.png")), Enhancer(mask=MASK)(with_arm(FRAME)))


@pytest.mark.parametrize("model", ["kln", "dbfnet"])
def test_borders_stay_black_and_text_legible_and_the_rest_hardly_moves(model, real_frames):
    enhance, moves = Enhancer(model), []
    for frame in real_frames:
        framed = frame.copy()
        framed[:30] = framed[:, :8] = framed[:, -8:] = 0
        letters = cv2.putText(np.zeros(frame.shape[:2], np.uint8), "DEPTH 31.4 m", (20, 22), 0, 0.7, 255, 2) == 255
        framed[letters] = 255
        result = enhance(framed)
        assert not result[framed.max(2) == 0].any()
        assert cv2.cvtColor(result, cv2.COLOR_BGR2GRAY)[letters].min() > 200
        moves.append(cv2.absdiff(result, enhance(frame))[MIDDLE].mean())
    assert np.mean(moves) < 4
