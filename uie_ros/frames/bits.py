"""Between a sensor's bit depth, the 16 bits that carry it and the 8 that are published."""

import cv2
import numpy as np

from uie_ros.settings import check_significant_bits

_SENSOR_DEPTHS = (10, 12, 14, 16)


class SignificantBits:
    """Stretches a sensor that fills only the low bits of its 16-bit frames to their whole range.

    With `bits` 0 the depth is the smallest usual one that has held every frame so far. It only ever rises,
    so a dark frame is not brightened for being dark.
    """

    def __init__(self, bits: int = 0) -> None:
        check_significant_bits(bits)
        self._detect = bits == 0
        self.bits = bits or _SENSOR_DEPTHS[0]

    def observe(self, frame: np.ndarray) -> None:
        """Learn from a frame. For stereo, observe the right camera before expanding the left."""
        if self._detect and self.bits < 16 and frame.dtype == np.uint16:
            needed = max(self.bits, int(frame.max()).bit_length())
            self.bits = next(depth for depth in _SENSOR_DEPTHS if depth >= needed)

    def expand(self, frame: np.ndarray) -> np.ndarray:
        """Observe the frame and return it at full range. An 8-bit frame is returned as it is."""
        self.observe(frame)
        if frame.dtype == np.uint8 or self.bits == 16:
            return frame
        return cv2.addWeighted(frame, 65535 / (2**self.bits - 1), frame, 0, 0)  # multiplies and saturates


def to_8bit(frame: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Scale a 16-bit frame to 8 bits. An 8-bit frame is returned as it is, or copied to `out`."""
    if frame.dtype != np.uint8:
        return cv2.convertScaleAbs(frame, out, 255 / 65535)
    if out is None:
        return frame
    np.copyto(out, frame)
    return out
