"""Keeps borders, overlays and the vehicle's own parts out of the estimate."""

from pathlib import Path

import numpy as np
from numba.extending import register_jitable

from uie_ros.errors import InputError
from uie_ros.frames.compressed import read_picture
from uie_ros.jit import compiled

_ENOUGH = 0.5  # the share of a pixel that must be visible for it to need nothing from its neighbours


def load_mask(source: str | Path | np.ndarray) -> np.ndarray:
    """A boolean picture that is False where the estimate must not look: where the source is black, or nearly."""
    if isinstance(source, str | Path):
        name = f"mask {source}"
        picture = read_picture(Path(source).expanduser(), name)
    else:
        name, picture = "mask", np.asarray(source)
    if picture.ndim not in (2, 3) or picture.size == 0 or picture.dtype.kind not in "buif":
        raise InputError(f"{name} must be a picture, not a {picture.dtype} array of shape {picture.shape}")
    levels = picture[..., :3].max(2) if picture.ndim == 3 else picture
    # Relative to the brightest level, so that 0 and 1 work as well as 0 and 255 or a JPEG's uneven black.
    visible = levels > levels.max() / 8
    if picture.shape[2:] == (4,):  # Black paint on a transparent layer leaves the rest visible.
        visible |= picture[..., 3] < picture[..., 3].max() / 2
    if not visible.any():
        raise InputError(f"{name} is black all over, which leaves nothing to look at")
    return visible


@compiled
def fill_hidden(planes: np.ndarray, visible: np.ndarray) -> None:
    """Turn (3, size, size) planes, which are weighted by the `visible` share of each pixel, into a whole picture.

    Hidden pixels are filled in smoothly from ever coarser copies, by the pull-push method. With nothing visible,
    the picture is black.
    """
    levels = [(planes, visible)]
    while len(visible) > 1 and visible.min() < _ENOUGH:
        half = (len(visible) + 1) // 2
        coarse, coarse_visible = np.zeros((3, half, half), np.float32), np.zeros((half, half), np.float32)
        for y, x in np.ndindex(visible.shape):
            coarse_visible[y // 2, x // 2] += visible[y, x] / 2
            for channel in range(3):
                coarse[channel, y // 2, x // 2] += planes[channel, y, x] / 2
        planes, visible = coarse, coarse_visible
        levels.append((planes, visible))
    coarse = np.zeros((3, 1, 1), np.float32)
    for planes, visible in levels[::-1]:
        for y, x in np.ndindex(visible.shape):
            if visible[y, x] != 1:
                missing = max(_ENOUGH - visible[y, x], 0) if len(visible) > 1 else 0
                for channel in range(3):
                    borrowed = missing * _enlarged(coarse[channel], y, x) if missing else 0
                    planes[channel, y, x] = (planes[channel, y, x] + borrowed) / (visible[y, x] + missing + 1e-9)
        coarse = planes


@register_jitable
def _enlarged(plane: np.ndarray, y: int, x: int) -> float:
    """Pixel (y, x) of the plane at twice its size, by bilinear interpolation."""
    last = len(plane) - 1
    far_y, far_x = min(max(y // 2 + 2 * (y % 2) - 1, 0), last), min(max(x // 2 + 2 * (x % 2) - 1, 0), last)
    return (9 * plane[y // 2, x // 2] + 3 * (plane[y // 2, far_x] + plane[far_y, x // 2]) + plane[far_y, far_x]) / 16
