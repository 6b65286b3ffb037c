"""Makes new waters out of the ones in the training set, so that a model works beyond them.

Pictures here are float32 (views, 3, size, size), BGR in [0, 1]. Every view gets the same change.
"""

import cv2
import numpy as np

from uie_ros.correction.limits import TAIL, widening
from uie_ros.training.recipe import Augment
from uie_ros.water import WATER_TYPES

_ATTENUATION = -np.log(np.array(list(WATER_TYPES.values())))


def degrade(
    seen: np.ndarray, reference: np.ndarray, chances: Augment, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A new input and its reference."""
    draw = rng.random()
    if draw < chances.rehaze + chances.submerge:
        if draw >= chances.rehaze:
            seen = _through_water(reference, rng.uniform(0.2, 1.3), 0.4, rng)
        else:
            # A reference with no more contrast than its input would teach the network to flatten hazy scenes.
            timid = chances.full_range and _spread(reference) < 1.15 * _spread(seen)
            seen = _through_water(reference if timid else seen, rng.uniform(0, 0.8), 0.25, rng)
        seen = _through_camera(seen, rng)
        reference = _stretched(reference) if chances.full_range else reference
    elif draw < chances.rehaze + chances.submerge + chances.clean:
        seen = reference = _vivid(_stretched(reference) if chances.full_range else reference, rng)
    if chances.open_water and rng.random() < chances.open_water:
        seen, reference = _in_open_water(seen, reference, rng)
    if rng.random() < chances.lamp:
        # Only part of the fall-off is to be undone: the far dark holds nothing but noise.
        light = _lamp_light(seen.shape[-1], rng)
        seen, reference = seen * light, reference * light**0.75
    if rng.random() < chances.grey:
        seen, reference = (np.repeat(each.mean(1, keepdims=True), 3, 1) for each in (seen, reference))
    return seen, reference


def _through_water(picture: np.ndarray, thickness: float, unevenness: float, rng: np.random.Generator) -> np.ndarray:
    """Attenuation and veil in a blend of water types; `thickness` is the mean optical depth."""
    attenuation = rng.dirichlet(np.full(len(_ATTENUATION), 0.15)) @ _ATTENUATION * _around_one(0.15, rng)
    attenuation /= attenuation.mean()
    colour = np.exp(-rng.uniform(0, 0.9) * (attenuation - attenuation.min())) * _around_one(0.1, rng)
    own_colour = picture.mean((0, 2, 3))
    veil = own_colour + rng.random() * (colour * rng.uniform(0.3, 0.8) - own_colour)
    distance = np.exp(rng.uniform(0, unevenness) * _smooth_field(picture.shape[-1], rng))
    transmission = np.exp(_per_channel(-thickness * (0.6 + 0.4 * attenuation)) * distance)
    lit = picture * _per_channel((colour / colour.max()) ** rng.uniform(0, 0.6))
    return lit * transmission + _per_channel(veil) * (1 - transmission)


def _through_camera(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """White balance, exposure, tone curve and 8-bit rounding."""
    gain = _around_one(0.08, rng) * np.exp(rng.normal(-0.05, 0.15))
    toned = (picture * _per_channel(gain)) ** np.float32(np.exp(rng.normal(0, 0.1)))
    return np.rint(toned.clip(0, 1) * 255) / 255


def _in_open_water(seen: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Part of the scene in empty water, which is to stay mid-toned whether that part is dark or bright."""
    size = seen.shape[-1]
    field = _smooth_field(size, rng)
    solid = ((field - np.quantile(field, rng.uniform(0.55, 0.95))) * 20).clip(0, 1)
    water = seen.mean((0, 2, 3))
    shade = np.exp(rng.uniform(0, 0.1) * _smooth_field(size, rng))
    waters = (_per_channel(colour) * shade for colour in (water, 0.7 * water + 0.3 * water.mean()))
    brightness = np.float32(rng.uniform(0.5, 1.4))
    seen, reference = (
        (solid * brightness * scene + (1 - solid) * around).clip(0, 1).astype(np.float32)
        for scene, around in zip((seen, reference), waters, strict=True)
    )
    return seen, reference


def _spread(picture: np.ndarray) -> float:
    return picture[-1].std((1, 2)).mean()


def _stretched(picture: np.ndarray) -> np.ndarray:
    """Each channel widened to nearly the full range, by a factor of two at most."""
    ordered = np.sort(picture[-1].reshape(3, -1))
    tail = int(TAIL * ordered.shape[1])
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    gain, offset = widening(low, high, np.minimum(low, 0.02), np.maximum(high, 0.97), 2)
    return (picture * _per_channel(gain) + _per_channel(offset)).clip(0, 1)


def _vivid(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A good picture may have more colour and contrast than the references do."""
    grey = picture.mean(1, keepdims=True)
    coloured = grey + (picture - grey) * np.float32(rng.uniform(0.9, 1.6)) * _per_channel(_around_one(0.03, rng))
    warmth = rng.uniform(0, 0.2)  # scenes in air are seldom as cool as those under water
    coloured = coloured * _per_channel(np.array([1 - warmth, 1 - warmth / 2, 1]))
    middle = grey.mean()
    return (middle + (coloured - middle) * np.float32(rng.uniform(1, 1.25))).clip(0, 1)


def _lamp_light(size: int, rng: np.random.Generator) -> np.ndarray:
    x, y = ((np.linspace(0, 1, size) - rng.uniform(0.2, 0.8)) / rng.uniform(0.25, 0.8) for _ in range(2))
    return np.exp(-0.5 * np.add.outer(y**2, x**2) ** rng.uniform(1, 2)).astype(np.float32)


def _smooth_field(size: int, rng: np.random.Generator) -> np.ndarray:
    """Range over the picture: random, and usually farther at the top."""
    coarse = rng.normal(0, 0.7, (3, 3)) + rng.uniform(0, 1.5) * np.linspace(1, -1, 3)[:, None]
    return cv2.resize(coarse.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)


def _around_one(spread: float, rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.normal(0, spread, 3))


def _per_channel(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None, None]
