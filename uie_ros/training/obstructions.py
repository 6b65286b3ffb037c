"""Paints what vehicles put into a picture, and what swims into it, on a thumbnail."""

import cv2
import numpy as np

from uie_ros.correction.mask import fill_hidden
from uie_ros.training.fields import log_uniform, per_channel, smooth_field


def obstructed(thumbnail: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A copy of a (3, size, size) thumbnail with something in the way, and a field that is 1 where it is clear."""
    size = thumbnail.shape[-1]
    thumbnail, clear = thumbnail.copy(), np.ones((size, size), np.float32)
    for _ in range(rng.choice((1, 1, 2))):
        shape, hidden_chance = _SHAPES[rng.choice(len(_SHAPES), p=_CHANCES)]
        cover = shape(size, rng)
        clear *= 1 - cover
        if rng.random() < hidden_chance:  # it is black or masked, so the estimator fills it in
            thumbnail *= 1 - cover
            fill_hidden(thumbnail, 1 - cover)
        else:
            thumbnail += cover * (_paint(thumbnail, shape is _text, rng) - thumbnail)
    return thumbnail, (cv2.blur(clear, (7, 7)) > 0.9).astype(np.float32)


def blob(size: int, rng: np.random.Generator) -> np.ndarray:
    """A diver or a fish, anywhere, covering up to about a fifth of the picture."""
    radius = rng.uniform(0.03, 0.27) * size
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    outline = np.stack([np.cos(angles), np.sin(angles)], 1) * (1 + rng.uniform(0, 0.25) * rng.uniform(-1, 1, (14, 1)))
    return _polygon(size, rng.beta(1.5, 1.5, 2) * size + radius * outline * np.exp(rng.normal(0, 0.3, 2)))


def _paint(thumbnail: np.ndarray, is_text: bool, rng: np.random.Generator) -> np.ndarray:
    draw = rng.random()
    if draw < (0.7 if is_text else 0.3):
        colour = np.full(3, rng.uniform(0.7, 1) if is_text else rng.uniform(0.02, 0.12))
    elif draw < 0.5:
        colour = thumbnail.mean((1, 2)) * log_uniform(0.2, 2, rng)
    elif draw < 0.6:
        colour = np.full(3, rng.random())
    else:
        colour = rng.beta(0.6, 0.6, 3)
    grain = cv2.resize(rng.standard_normal((12, 12), np.float32), thumbnail.shape[1:])
    relief = np.exp(max(rng.uniform(-0.2, 0.3), 0) * (smooth_field(len(grain), rng) + grain))
    return (per_channel(colour) * relief).clip(0, 1)


def _polygon(size: int, corners: np.ndarray) -> np.ndarray:
    canvas = cv2.fillPoly(np.zeros((2 * size, 2 * size), np.uint8), [(2 * corners).astype(np.int32)], 255)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA) * np.float32(1 / 255)


def _arm(size: int, rng: np.random.Generator) -> np.ndarray:
    """It reaches in from an edge or a corner."""
    angle = rng.uniform(0, 2 * np.pi)
    along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    tip, tip_width, width = rng.uniform(0.2, 0.42), rng.uniform(0.02, 0.1), rng.uniform(0.06, 0.25)
    corners = [tip * along + tip_width * across, tip * along - tip_width * across]
    corners += [0.8 * along - width * across, 0.8 * along + width * across]
    return _polygon(size, (0.5 + np.array(corners) + rng.normal(0, 0.02, (4, 2))) * size)


def _bars(size: int, rng: np.random.Generator) -> np.ndarray:
    cover = np.zeros((size, size), np.float32)
    depth = np.clip(rng.uniform(0.01, 0.14) * size - np.arange(size), 0, 1)
    cover[:, : rng.integers(size // 3, 2 * size)] = np.maximum(depth, depth[::-1] * (rng.random() < 0.4))[:, None]
    return np.rot90(cover, int(rng.integers(4))).copy()


def _dome(size: int, rng: np.random.Generator) -> np.ndarray:
    radius, places = rng.uniform(0.4, 0.58), np.linspace(-0.5, 0.5, size, dtype=np.float32)
    distance = np.hypot(places + rng.normal(0, 0.01), places[:, None] * rng.uniform(0.55, 1))
    return ((distance - radius) * size + 0.5).clip(0, 1).astype(np.float32)


def _text(size: int, rng: np.random.Generator) -> np.ndarray:
    cover = np.zeros((size, size), np.float32)
    for _ in range(rng.integers(1, 4)):
        top, left = int(rng.uniform(-0.16, 0.12) * size) % size, rng.integers(size // 2)
        line = cover[top : top + rng.integers(1, 4), left : left + rng.integers(size // 6, size)]
        line[:] = rng.uniform(0, rng.uniform(0.1, 0.7), line.shape)
    return cover


# Each shape, and the chance that the estimator finds it or is given a mask for it.
_SHAPES = ((_arm, 0.05), (_bars, 0.4), (_dome, 0.8), (_text, 0.0), (blob, 0.0))
_CHANCES = (0.24, 0.12, 0.2, 0.22, 0.22)
