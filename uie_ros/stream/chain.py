"""The chain that every frame goes through, live and in a bag, which is why both give the same pixels.

Make a `Frame` of each message, in order. Synchronise the frames, or drop some. Then `prepare` those that were
taken together, get their `renderers`, and call those for each picture that is wanted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from uie_ros.correction.value import Correction
from uie_ros.enhancer import Enhancer
from uie_ros.frames import SignificantBits, decode, stamp_seconds, to_8bit

# Takes a frame's pixels, or a smaller copy, and an array to write into or None. Returns the 8-bit result.
Render = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


@dataclass(eq=False)
class Frame:
    """An image is decoded late, so a dropped one costs nothing. A video decoder would give `pixels` at once."""

    message: Any
    pixels: np.ndarray | None = None

    def decode(self) -> np.ndarray:
        if self.pixels is None:
            self.pixels = decode(self.message)
        return self.pixels


def prepare(frames: Sequence[Frame], bits: SignificantBits) -> tuple[list[np.ndarray], float]:
    """The pictures of simultaneous frames, brought to full range by one bit depth, and their stamp in seconds."""
    for frame in frames[1:]:
        bits.observe(frame.decode())
    return [bits.expand(frame.decode()) for frame in frames], stamp_seconds(frames[0].message.header)


def renderers(enhancer: Enhancer, pictures: Sequence[np.ndarray], stamp: float) -> list[Render]:
    """Advance the enhancer's stream, and return for each picture what applies the correction that they share."""
    correction = enhancer.estimate(pictures, stamp)
    return [partial(_render, enhancer, correction.for_camera(index)) for index in range(len(pictures))]


def _render(enhancer: Enhancer, correction: Correction, picture: np.ndarray, out: np.ndarray | None) -> np.ndarray:
    if picture.dtype == np.uint8:
        return enhancer.apply(picture, correction, out)
    return to_8bit(enhancer.apply(picture, correction), out)
