"""Finds the CameraInfo that belongs to a frame, and scales it for a smaller picture."""

import copy
from collections import deque
from typing import Any

import numpy as np


class Calibration:
    """Follows an info topic, which may have no message, one in all, or one before or after each image."""

    def __init__(self, depth: int) -> None:
        self._recent: deque[Any] = deque(maxlen=depth)

    @property
    def latest(self) -> Any:
        return self._recent[-1] if self._recent else None

    def keep(self, info: Any) -> None:
        self._recent.append(info)

    def for_frame(self, header: Any, fallback: Any = None) -> Any:
        """The info with the frame's stamp, as a zoom lens needs, or else `fallback` or the latest, restamped."""
        same_stamp = (info for info in reversed(self._recent.copy()) if info.header.stamp == header.stamp)
        if info := copy.copy(next(same_stamp, fallback or self.latest)):
            info.header = header
        return info


def scaled_info(info: Any, frame_size: tuple[int, int], size: tuple[int, int]) -> Any:
    """Describe the frame after resizing to `size`, as a camera of that size with no binning and no crop."""
    to_picture = np.eye(3)
    for axis, binning, offset, cropped, calibrated in (
        (0, info.binning_x, info.roi.x_offset, info.roi.width, info.width),
        (1, info.binning_y, info.roi.y_offset, info.roi.height, info.height),
    ):
        scale = size[axis] / (cropped or calibrated or frame_size[axis] * max(binning, 1))
        to_picture[axis, axis] = scale
        to_picture[axis, 2] = (0.5 - offset) * scale - 0.5  # whole coordinates are the centres of pixels
    scaled = copy.copy(info)
    scaled.width, scaled.height = size
    scaled.k = (to_picture @ np.reshape(info.k, (3, 3))).ravel()
    scaled.p = (to_picture @ np.reshape(info.p, (3, 4))).ravel()
    scaled.binning_x = scaled.binning_y = 0
    scaled.roi = type(info.roi)(x_offset=0, y_offset=0, height=0, width=0, do_rectify=False)
    return scaled
