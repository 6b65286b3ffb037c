"""Examples made from photographs taken in air, which alone show true colours."""

import numpy as np

from uie_ros.training.fields import (
    Example,
    around_one,
    blurred,
    log_uniform,
    luminance,
    per_channel,
    saturated,
    shading,
    smooth_field,
    through_camera,
    water_colour,
)
from uie_ros.training.lamps import lamp_lit
from uie_ros.training.open_water import in_open_water


def on_deck(photograph: np.ndarray, rng: np.random.Generator) -> Example:
    """The photograph in some light of the air, as its own reference."""
    if _textured_share(photograph) < 0.2:
        return in_open_water(photograph, rng)
    toned = _turned(photograph, rng) ** log_uniform(0.75, 1.25, rng) * per_channel(around_one(0.04, rng))
    draw = rng.random()
    if draw < 0.3:
        toned = _at_dusk(toned, rng)
    elif draw < 0.6 and toned.mean() > 0.3:  # Under a light bulb. If dark too, it would pass for a lamp-lit seabed.
        warmth = rng.uniform(0, 0.55)
        toned = saturated(toned, rng.uniform(0.3, 1)) * per_channel(np.array([1 - warmth, 1 - 0.6 * warmth, 1]))
    photograph = saturated(toned * rng.uniform(0.85, 1.1), rng.uniform(0.7, 1.3)).clip(0, 1)
    return photograph, photograph


def submerged(photograph: np.ndarray, lamp_chance: float, rng: np.random.Generator) -> Example:
    """The photograph, with painted things in it, seen through water of any hue."""
    if _textured_share(photograph) < 0.5:  # A plain wall or sky could not be told from open water.
        return in_open_water(photograph, rng)
    if rng.random() < 0.5:  # There are few photographs, so their colours are varied.
        photograph = photograph[:, rng.permutation(3)]
    reference = _with_objects(_balanced(_turned(photograph, rng), rng), rng)
    if rng.random() < lamp_chance:
        return lamp_lit(reference, reference, rng)
    seen = _through_any_water(reference, rng)
    if rng.random() < 0.6:  # A camera's tone curve deepens the shadows, and uneven light does too.
        seen = seen ** rng.uniform(1, 1.6) * np.exp(rng.uniform(0, 0.25) * smooth_field(seen.shape[-1], rng) + 0.15)
    return through_camera(seen, rng), (reference * (0.48 / (shading(reference) + 0.02)).clip(1, 2.5)).clip(0, 1)


def _at_dusk(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shadows are blue and lights are warm. The sky, unlike water, is greyish and brightest near the horizon."""
    picture, size = picture ** rng.uniform(1, 1.6), picture.shape[-1]
    picture *= 1 + per_channel(np.array([0.45, -0.05, -0.4]) * rng.uniform(0.4, 1)) * (1 - 1.7 * luminance(picture))
    if rng.random() < 0.5:
        down, green = np.linspace(0, 1, size, dtype=np.float32)[:, None], rng.uniform(0.55, 0.75)
        sky = per_channel(np.array([1, green, green * rng.uniform(0.65, 0.9)])) * rng.uniform(0.2, 0.5)
        sky = sky * np.exp(0.15 * smooth_field(size, rng) + 0.5 * down) + rng.uniform(0, 0.12) * down
        masts = (rng.random(size) < 0.1) * rng.uniform(0.3, 1, size)
        is_sky = ((down < rng.uniform(0.6, 0.95)) * (1 - masts * (down > 0.4 * rng.random(size)))).astype(np.float32)
        lamps = blurred((rng.random((16, 16)) < np.arange(16)[:, None] / 400).astype(np.float32), 0.02, size)
        picture = picture + (sky - picture) * is_sky + per_channel(np.array([0.3, 0.7, 1])) * lamps
    return picture


def _textured_share(picture: np.ndarray) -> float:
    return float((blurred(np.abs(picture[0, 1] - picture[-1, 1]), 0.03) > 0.008).mean())


def _turned(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(picture, rng.choice((0, 0, 0, 1, 2, 3)), (2, 3)))


def _balanced(photograph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Near grey on average and well exposed, since a picture's own cast cannot be told from the water's."""
    colour = photograph[0].mean((1, 2)) + 0.02
    photograph = photograph * per_channel((colour.mean() / colour) ** 0.9)
    photograph = saturated(photograph, min(max(rng.uniform(-0.3, 1.6), 0), 1)).clip(0, 1)
    return photograph ** float(np.clip(np.log(0.52) / np.log(min(colour.mean(), 0.9)), 0.6, 1.2))


def _with_objects(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Painted and black things, which are common around vehicles and rare on reefs."""
    size = picture.shape[-1]
    for _ in range(rng.choice((0, 1, 1, 4, 12))):
        draw = rng.random()
        is_black = draw < 0.35
        colour = np.full(3, rng.uniform(0.02, 0.15) if is_black else rng.random()) if draw < 0.5 else rng.random(3)
        height, width = (rng.uniform(0.04, 0.35 if is_black else 0.14, 2) * size).astype(int) + 1
        top, left = rng.integers(size - height), rng.integers(size - width)
        picture[..., top : top + height, left : left + width] = per_channel(colour)
    if rng.random() < 0.35:  # a board of painted squares
        columns, rows, step = rng.integers(3, 8), rng.integers(2, 6), round(rng.uniform(0.04, 0.1) * size)
        squares = np.kron(rng.beta(1.4, 1.4, (3, rows, columns)), np.ones((step, step)))[:, : size // 2, : size // 2]
        top, left = (rng.integers(size - side) for side in squares.shape[1:])
        picture[..., top : top + squares.shape[1], left : left + squares.shape[2]] = squares
    return picture


def _through_any_water(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    water = water_colour(rng)
    distance = np.exp(rng.uniform(0, 0.3) * smooth_field(picture.shape[-1], rng))
    transmission = np.exp(-1.3 * rng.random() ** 1.5 * distance)
    lit = picture * per_channel(water ** min(rng.uniform(0.3, 1.3), 1)) * rng.uniform(0.6, 1.2)
    return lit * transmission + per_channel(water * rng.uniform(0.35, 0.9)) * (1 - transmission)
