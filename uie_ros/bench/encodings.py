"""Decoding each camera encoding at 1080p, beside a plain copy of the decoded frame."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np

from uie_ros import frames
from uie_ros.bench.comparison import Comparison
from uie_ros.scene import scene
from uie_ros.timing import median_ms

_SAME_WORK_AS_ANOTHER = ("yuv422", "bayer_b", "bayer_g", "nv21", "bgra")
_BT601 = np.array(
    [[0.098, 0.504, 0.257, 16], [0.439, -0.291, -0.148, 128], [-0.071, -0.368, 0.439, 128]]
)  # BGR to limited-range YUV


def measure() -> Iterator[Comparison]:
    bgr = scene(1920, 1080, 0)
    for encoding in frames.ENCODINGS:
        if not encoding.startswith(_SAME_WORK_AS_ANOTHER):
            message = image_message(bgr, encoding)
            ours, copy = median_ms(partial(frames.decode, message), frames.decode(message).copy, seconds=0.2)
            yield Comparison(f"decode 1080p {encoding}", ours, "a copy", copy)
    for codec, encode in (("JPEG", frames.encode_jpeg), ("PNG", frames.encode_png)):
        label, payload = encode(bgr)
        ours, bare = median_ms(
            partial(frames.decode, SimpleNamespace(format=label, data=payload)),
            partial(cv2.imdecode, payload, cv2.IMREAD_UNCHANGED),
        )
        yield Comparison(f"decode 1080p {codec}", ours, "cv2.imdecode", bare)


def image_message(bgr: np.ndarray, encoding: str) -> SimpleNamespace:
    """The fields of the Image in which a camera would send an even-sized frame. Mono is its green."""
    height, width = bgr.shape[:2]
    if encoding.startswith("nv"):
        yuv = cv2.transform(bgr, _BT601)
        chroma = {"nv12": yuv[::2, ::2, 1:], "nv21": yuv[::2, ::2, :0:-1], "nv24": yuv[..., 1:]}[encoding]
        data, step = yuv[..., 0].tobytes() + chroma.tobytes(), width
    else:
        data = _interleave(bgr, encoding).tobytes()
        step = len(data) // height
    return SimpleNamespace(height=height, width=width, encoding=encoding, is_bigendian=0, step=step, data=data)


def _interleave(bgr: np.ndarray, encoding: str) -> np.ndarray:
    if "yu" in encoding or encoding == "uyvy":
        yuv = cv2.transform(bgr, _BT601)
        pair = [yuv[..., 0], yuv[:, ::2, 1:].reshape(bgr.shape[:2])]
        return np.dstack(pair if encoding in ("yuyv", "yuv422_yuy2") else pair[::-1])
    pixels = bgr.astype("<u2") * 257 if encoding.endswith("16") else bgr
    channels = {"b": pixels[..., 0], "g": pixels[..., 1], "r": pixels[..., 2], "a": pixels[..., 1]}
    name = encoding.rstrip("0123456789")
    if not name.startswith("bayer_"):
        return np.dstack([channels[letter] for letter in name.replace("mono", "g")])
    mosaic = np.empty_like(channels["g"])
    for (row, column), letter in zip(np.ndindex(2, 2), name[-4:], strict=True):
        mosaic[row::2, column::2] = channels[letter][row::2, column::2]
    return mosaic
