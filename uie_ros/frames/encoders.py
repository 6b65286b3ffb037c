"""The fields of the Image and CompressedImage messages that carry an 8-bit BGR or mono result."""

from typing import Any

import cv2
import numpy as np

from uie_ros.settings import JPEG_QUALITY


def raw_fields(shape: tuple[int, ...]) -> dict[str, Any]:
    """Every field of an Image of this shape except `header` and `data`."""
    height, width = shape[:2]
    step = width if len(shape) == 2 else 3 * width
    return {"height": height, "width": width, "encoding": _encoding(shape), "is_bigendian": 0, "step": step}


def encode_jpeg(frame: np.ndarray, quality: int = JPEG_QUALITY) -> tuple[str, np.ndarray]:
    """A CompressedImage's `format`, and its `data` as a flat uint8 array."""
    return _encode(frame, "jpeg", [cv2.IMWRITE_JPEG_QUALITY, quality])


def encode_png(frame: np.ndarray) -> tuple[str, np.ndarray]:
    """As `encode_jpeg`, without loss."""
    return _encode(frame, "png", [])


def _encode(frame: np.ndarray, codec: str, options: list[int]) -> tuple[str, np.ndarray]:
    encoding = _encoding(frame.shape)
    _, payload = cv2.imencode(f".{codec}", frame, options)
    # Without the layout at its end, image_transport's subscriber swaps red and blue.
    return f"{encoding}; {codec} compressed {encoding}", payload.ravel()


def _encoding(shape: tuple[int, ...]) -> str:
    return "mono8" if len(shape) == 2 else "bgr8"
