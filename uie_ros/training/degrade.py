"""Makes new waters out of the ones in the training set, so that a model works beyond them."""

import numpy as np

from uie_ros.training.fields import (
    Example,
    around_one,
    per_channel,
    smooth_field,
    through_camera,
)
from uie_ros.training.lamps import lamp_lit
from uie_ros.training.look import finished, stretched
from uie_ros.training.open_water import in_open_water
from uie_ros.training.recipe import Augment, Look
from uie_ros.water import WATER_TYPES

_ATTENUATION = -np.log(np.array(list(WATER_TYPES.values())))


def degrade(seen: np.ndarray, reference: np.ndarray, chances: Augment, look: Look, rng: np.random.Generator) -> Example:
    """A new example from an underwater pair."""
    draw, is_lamp_lit = rng.random(), rng.random() < chances.lamp
    if draw < chances.rehaze + chances.submerge:
        if draw >= chances.rehaze:
            seen = _through_water(reference, rng.uniform(0.2, 1.3), 0.4, rng)
        else:
            # A reference with no more contrast than its input would teach the network to flatten hazy scenes.
            timid = chances.full_range and _spread(reference) < 1.15 * _spread(seen)
            seen = _through_water(reference if timid else seen, rng.uniform(0, 0.8), 0.25, rng)
        seen = through_camera(seen, rng)
        reference = stretched(reference) if chances.full_range else reference
    elif draw < chances.rehaze + chances.submerge + chances.clean:
        seen = reference = _vivid(stretched(reference) if chances.full_range else reference, rng)
    if is_lamp_lit:
        seen, reference = lamp_lit(seen, reference, rng)
    elif rng.random() < chances.open_water:
        seen, reference = in_open_water(seen, rng)
    else:
        reference = finished(seen, reference, look)
    if rng.random() < chances.grey:
        seen, reference = (np.repeat(each.mean(1, keepdims=True), 3, 1) for each in (seen, reference))
    return seen, reference


def _through_water(picture: np.ndarray, thickness: float, unevenness: float, rng: np.random.Generator) -> np.ndarray:
    """Attenuation and veil in a blend of water types; `thickness` is the mean optical depth."""
    attenuation = rng.dirichlet(np.full(len(_ATTENUATION), 0.15)) @ _ATTENUATION * around_one(0.15, rng)
    attenuation /= attenuation.mean()
    colour = np.exp(-rng.uniform(0, 0.9) * (attenuation - attenuation.min())) * around_one(0.1, rng)
    own_colour = picture.mean((0, 2, 3))
    veil = own_colour + rng.random() * (colour * rng.uniform(0.3, 0.8) - own_colour)
    distance = np.exp(rng.uniform(0, unevenness) * smooth_field(picture.shape[-1], rng))
    transmission = np.exp(per_channel(-thickness * (0.6 + 0.4 * attenuation)) * distance)
    lit = picture * per_channel((colour / colour.max()) ** rng.uniform(0, 0.6))
    return lit * transmission + per_channel(veil) * (1 - transmission)


def _spread(picture: np.ndarray) -> float:
    return picture[-1].std((1, 2)).mean()


def _vivid(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A good picture may have more colour and contrast than the references do."""
    grey = picture.mean(1, keepdims=True)
    coloured = grey + (picture - grey) * np.float32(rng.uniform(0.9, 1.6)) * per_channel(around_one(0.03, rng))
    warmth = rng.uniform(0, 0.2)  # scenes in air are seldom as cool as those under water
    coloured = coloured * per_channel(np.array([1 - warmth, 1 - warmth / 2, 1]))
    middle = grey.mean()
    return (middle + (coloured - middle) * np.float32(rng.uniform(1, 1.25))).clip(0, 1)
