"""Turns a data set's references into the look that a model is to learn."""

import numpy as np

from uie_ros.correction.guards import TAIL, widening
from uie_ros.training.fields import blurred, luminance, per_channel, shading
from uie_ros.training.recipe import Look

# Each pair gives the value up to which an input is fully of that kind, and the value from which it is not.
_DARK_PICTURE = (0.2, 0.33)  # mean luminance
_HAZY_PICTURE = (0.05, 0.085)  # mean local spread of luminance


def finished(seen: np.ndarray, reference: np.ndarray, look: Look) -> np.ndarray:
    if look.stretch:
        reference = reference + look.stretch * (stretched(reference) - reference)
    if look.neutral:
        # Enhanced references often overshoot from green into magenta, which few real things are.
        blue, green, red = reference[0]
        excess = look.neutral * blurred(np.minimum((blue + red) / 2, red + 0.04) - green, 0.1).clip(0)
        reference = reference + per_channel(np.array([-0.6, 0.4, -0.6])) * excess
    if look.shadows:
        # A picture that is dark all over was short of light. One with dark parts, in daylight, has shadows.
        available = shading(seen)
        floor = look.shadows * float(np.interp(available.mean(), _DARK_PICTURE, (1, 0.45)))
        reference = reference * (np.minimum(floor, 3 * available) / (shading(reference) + 0.02)).clip(1, 3)
    if look.local_contrast > 1:
        most = 1 + (look.local_contrast - 1) * float(np.interp(_detail(seen)[1].mean(), _HAZY_PICTURE, (1, 0.1)))
        detail, spread = _detail(reference)
        reference = reference + detail * ((look.detail / spread).clip(1, most) - 1)
    return reference.clip(0, 1)


def _detail(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Luminance less its broad shading, and the local spread of that."""
    detail = luminance(picture) - shading(picture, 0.07)
    return detail, np.sqrt(blurred(detail[-1, 0] ** 2, 0.1) + 1e-6)


def stretched(picture: np.ndarray) -> np.ndarray:
    """Each channel widened to nearly the full range, by a factor of two at most."""
    ordered = np.sort(picture[-1].reshape(3, -1))
    tail = int(TAIL * ordered.shape[1])
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    gain, offset = widening(low, high, np.minimum(low, 0.02), np.maximum(high, 0.97), 2)
    return (picture * per_channel(gain) + per_channel(offset)).clip(0, 1)
