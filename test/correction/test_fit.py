import cv2
import numpy as np

from uie_ros.correction.fit import fit_grid, fit_tone
from uie_ros.correction.grid import IDENTITY
from uie_ros.correction.thumbnail import Sampler
from uie_ros.render.kernel import apply_grid
from uie_ros.scene import scene


def test_a_grid_fitted_on_a_thumbnail_carries_over_to_the_frame():
    frame = scene(640, 480)
    matrix = np.float32([[1.4, 0, 0, -70], [0, 1.3, 0, -60], [0, 0.6, 1.2, -20]])
    shade = np.linspace(-15, 15, 640)[None, :, None]
    target = (cv2.transform(frame.astype(np.float32), matrix) + shade).clip(0, 255).astype(np.uint8)
    grid = fit_grid(*(cv2.resize(each, (64, 64), interpolation=cv2.INTER_AREA) for each in (frame, target)))
    apply_grid(frame, grid, frame)
    assert cv2.PSNR(frame, target) > 40


def test_tone_is_recovered():
    plain = np.tile(IDENTITY, (1, 1, 16, 16))
    gain, offset = np.array([1.2, 0.9, 1.5]), np.array([-0.1, 0, 0.05])
    toned = np.tile(np.c_[np.diag(gain), offset].astype(np.float32)[..., None, None], (1, 1, 16, 16))
    tone = fit_tone(plain, toned, scene(64, 64))
    np.testing.assert_allclose(tone, np.stack([gain, offset], 1), atol=1e-3)


def test_fine_stripes_do_not_alias_into_the_thumbnail():
    for width in (1024, 1920, 2048):
        stripes = np.tile(np.uint8([0, 255]), (1080, width // 2))
        assert abs(Sampler(64)(stripes).pixels.mean() - 0.5) < 0.05
