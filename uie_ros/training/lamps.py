"""Makes a pair look as if a vehicle's own lamps lit it, with a reference that is nearly level."""

import cv2
import numpy as np

from uie_ros.training.fields import (
    log_uniform,
    luminance,
    per_channel,
    saturated,
    shading,
    smooth_field,
    water_colour,
)

_MID_GREY = 0.49


def lamp_lit(seen: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    size = seen.shape[-1]
    scene, reference = _seabed(seen, reference, rng)
    light = _beams(size, rng)
    visible = np.float32(1)
    if rng.random() < 0.4:
        # The camera looks ahead, so the seabed fades into the water toward the top.
        rows = np.linspace(1, 0, size, dtype=np.float32)[:, None] + 0.05 * smooth_field(size, rng)
        visible = 1 / (1 + np.exp((rows - rng.uniform(0.5, 1)) / rng.uniform(0.04, 0.2)))
    water = water_colour(rng) ** rng.uniform(0, 1)
    water /= water.mean()
    # Dim places are also far away, so their light has lost more colour.
    tint = 1 + per_channel(water - 1) * (rng.uniform(0.2, 1) * (1 - rng.uniform(0, 0.9) * light * visible))
    haze = rng.uniform(0, 0.45) if rng.random() < 0.6 else 0.0
    glow = _MID_GREY * (haze + rng.uniform(0.05, 0.5) * (1 - visible)) * light ** rng.uniform(0.4, 1)
    exposure = log_uniform(0.35, 1.9, rng)
    seen = exposure * (scene * tint * ((1 - haze) * light * visible) + per_channel(water) * glow)

    reference = reference * visible + per_channel(water**0.35) * (0.7 * _MID_GREY * (1 - visible))
    # The far dark holds nothing but noise, so it is lifted only so far.
    reference = reference * np.minimum(light**0.12, 4.5 * shading(seen, 0.04) / _MID_GREY)
    return seen.clip(0, 1), reference.clip(0, 1)


def _seabed(seen: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The pair without its own broad shading, and sometimes as flat and grey as mud."""
    is_clear = rng.random() < 0.7
    evenness, width = rng.uniform(0.7, 1), rng.uniform(0.06, 0.18)
    if is_clear:
        cast = reference[0].mean((1, 2)) + 0.02
        reference = reference * per_channel((cast.mean() / cast) ** 0.8).clip(0.5, 2)
    reference = _levelled(reference, evenness, width)
    if not is_clear:
        return _levelled(seen, evenness, width), reference
    if rng.random() < 0.36:
        contrast = log_uniform(0.06, 0.6, rng)
        detail = saturated(reference, rng.uniform(0.1, 0.6)) - _MID_GREY
        detail -= shading(detail)
        return _MID_GREY + contrast * detail, _MID_GREY + min(4.6 * contrast, 0.9) * detail
    reference = saturated(reference, rng.uniform(0.4, 1))
    if rng.random() < 0.45:
        reference = _levelled(reference * _gravel(reference.shape[-1], rng), 1, width) * 0.9
    if rng.random() < 0.4:  # deep shadows, as a camera's tone curve leaves them when it under-exposes
        scene = reference * (luminance(reference) / _MID_GREY).clip(0) ** rng.uniform(0, 0.6)
    else:
        scene = reference
    if rng.random() < 0.5:  # patches of weed, which stay darker than the rest
        weed = log_uniform(0.15, 0.6, rng) ** (3 * _noise(scene.shape[-1], 6, rng) + rng.uniform(-1, 3)).clip(0, 1)
        scene, reference = scene * weed, reference * weed**0.4
    if rng.random() < 0.4:  # A white tape or pole, which the camera exposed for, so that the rest is dark.
        start, end = rng.integers(-8, scene.shape[-1] + 8, (2, 2)).tolist()
        tape = cv2.line(np.zeros(scene.shape[2:], np.float32), start, end, 1, int(rng.integers(1, 3)))
        scene, reference = rng.uniform(0.35, 0.8) * scene + 2 * tape, reference + tape
    return scene, reference


def _gravel(size: int, rng: np.random.Generator) -> np.ndarray:
    """Shells and stones: more contrast at a fine scale than any reef picture has."""
    stones = sum(_noise(size, cells, rng) for cells in (size // 4, size // 2, size))
    return np.exp(rng.uniform(0.08, 0.3) * stones * (1 + 0.5 * _noise(size, 4, rng)))


def _noise(size: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (size, size), interpolation=cv2.INTER_CUBIC)


def _levelled(picture: np.ndarray, evenness: float, width: float) -> np.ndarray:
    light = shading(picture, width) + 0.03
    picture = picture * (light.mean() / light) ** evenness
    return picture * (_MID_GREY / (luminance(picture[:1]).mean() + 0.01))


def _beams(size: int, rng: np.random.Generator) -> np.ndarray:
    """The light of up to three lamps, which may point outside the picture, with a little stray light."""
    places = np.linspace(0, 1, size, dtype=np.float32)
    light = np.zeros((size, size), np.float32)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        width = log_uniform(0.17, 0.7, rng)
        x, y = ((places - rng.normal(0.52, 0.18)) / (width * log_uniform(0.7, 1.5, rng)) for _ in range(2))
        distance = np.add.outer(y * y, x * x)
        beam = np.exp(-0.5 * distance ** rng.uniform(0.8, 1.8)) if rng.random() < 0.6 else (1 + distance / 3) ** -2
        light += rng.uniform(0.4, 1) * beam
    stray = log_uniform(0.005, 0.3, rng)
    return stray + (1 - stray) * light / (light.max() + 1e-6)
