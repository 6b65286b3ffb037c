"""Smooth fields and colour arithmetic for making training examples.

Pictures are float32 (views, 3, size, size), BGR in [0, 1]. Fields are float32 (size, size). Every view gets the
same change, and statistics come from the last view, whose pixels are not averaged.
"""

import cv2
import numpy as np

from uie_ros.settings import LUMA

Example = tuple[np.ndarray, np.ndarray]  # an input and its reference

_LUMA = np.array(LUMA, np.float32)


def luminance(picture: np.ndarray) -> np.ndarray:
    """(views, 1, size, size)."""
    return (_LUMA @ picture.reshape(len(picture), 3, -1)).reshape(len(picture), 1, *picture.shape[2:])


def blurred(field: np.ndarray, share: float, size: int | None = None) -> np.ndarray:
    """Under a Gaussian whose standard deviation is this share of the picture's side."""
    small = cv2.resize(field, (16, 16), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(small, (0, 0), 16 * share, borderType=cv2.BORDER_REPLICATE)
    return cv2.resize(smooth, (size or len(field),) * 2)


def shading(picture: np.ndarray, share: float = 0.1) -> np.ndarray:
    return blurred(luminance(picture[:1])[0, 0], share)


def smooth_field(size: int, rng: np.random.Generator) -> np.ndarray:
    """Range over the picture: random, and usually farther at the top."""
    coarse = rng.normal(0, 0.7, (3, 3)) + rng.uniform(0, 1.5) * np.linspace(1, -1, 3)[:, None]
    return cv2.resize(coarse.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)


def around_one(spread: float, rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.normal(0, spread, 3))


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def per_channel(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None, None]


def saturated(picture: np.ndarray, factor: float) -> np.ndarray:
    grey = luminance(picture)
    return grey + (picture - grey) * factor


def water_colour(rng: np.random.Generator) -> np.ndarray:
    """BGR whose largest is 1: any hue from brown through green to violet-blue, at any saturation."""
    hue = rng.uniform(140, 220) if rng.random() < 0.45 else rng.uniform(37, 230)
    saturation = min(rng.uniform(0.15, 1.1), 0.995)
    return cv2.cvtColor(np.array([[[hue, saturation, 1]]], np.float32), cv2.COLOR_HSV2BGR)[0, 0]


def through_camera(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """White balance, exposure, tone curve and 8-bit rounding."""
    gain = around_one(0.08, rng) * np.exp(rng.normal(-0.05, 0.15))
    toned = (picture * per_channel(gain)) ** np.float32(np.exp(rng.normal(0, 0.1)))
    return np.rint(toned.clip(0, 1) * 255) / 255
