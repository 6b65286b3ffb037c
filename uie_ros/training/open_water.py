"""Examples that are mostly water. What becomes of the water depends on nothing but its own colour."""

import cv2
import numpy as np

from uie_ros.training.fields import (
    Example,
    around_one,
    blurred,
    log_uniform,
    luminance,
    per_channel,
    saturated,
    smooth_field,
    water_colour,
)
from uie_ros.training.obstructions import blob

_GAIN = 3.4  # of faint detail
_DETAIL = 0.12  # Detail with more spread than this needs no gain.


def in_open_water(seen: np.ndarray, rng: np.random.Generator) -> Example:
    """Empty water, perhaps with things in it, whose texture comes from `seen`."""
    size = seen.shape[-1]
    colour = water_colour(rng) * rng.uniform(0.1, 1) if rng.random() < 0.8 else seen[0].mean((1, 2))
    water = (per_channel(colour) * np.exp(max(rng.uniform(-0.05, 0.15), 0) * smooth_field(size, rng)))[None].clip(0, 1)
    scene, grey = np.repeat(water, len(seen), 0), luminance(seen)
    for _ in range(rng.choice((0, 1, 1, 1, 1, 2, 4))):
        texture = 1 + max(rng.uniform(-0.7, 1.5), 0) * (grey - grey.mean())
        paint = water * log_uniform(0.15, 2.2, rng) if rng.random() < 0.7 else per_channel(rng.random(3) ** 2)
        scene += blob(size, rng) * min(rng.uniform(0.05, 2), 1) * (paint * texture - scene)
    # Noise makes the gain show in empty water too. Averaging leaves little of it in the thumbnail.
    scene[0] += rng.uniform(0, 0.004) * rng.standard_normal((3, size, size), np.float32)
    scene[-1] += 0.01 * rng.standard_normal((size, size), np.float32)
    scene = scene.clip(0, 1)
    return scene, _dehazed(scene, water, _GAIN)


def from_unpaired(seen: np.ndarray, rng: np.random.Generator) -> Example:
    """A vehicle's own hazy frame, with a reference made by the same rule."""
    seen = (seen * per_channel(around_one(0.1, rng) * log_uniform(0.7, 1.2, rng))).clip(0, 1)
    cells = cv2.resize(np.moveaxis(seen[0], 0, 2), (16, 16), interpolation=cv2.INTER_AREA)
    behind = np.moveaxis(cv2.medianBlur(cells, 5), 2, 0)
    water = np.stack([blurred(plane, 0.07, seen.shape[-1]) for plane in behind])[None]
    spread = np.sqrt(blurred(luminance(seen - water)[-1, 0] ** 2, 0.06) + 1e-6)
    return seen, _dehazed(seen, water, (_DETAIL / spread).clip(2, 1.6 * _GAIN))


def _dehazed(scene: np.ndarray, water: np.ndarray, gain: float | np.ndarray) -> np.ndarray:
    """Blue water keeps most of its colour, as in good references, and green or brown water loses most."""
    blue, green, _ = water.mean((0, 2, 3))
    kept = float(np.interp(blue / (green + 0.01), (0.8, 1.5), (0.15, 0.65)))
    exposure = np.minimum((0.5 / (luminance(water) + 0.01)) ** 0.55, 2)
    detail, light = scene - water, luminance(scene - water)
    cleared = exposure * saturated(water, kept) + np.maximum(gain, exposure) * light + 1.4 * (detail - light)
    return cleared.clip(0, 1)
