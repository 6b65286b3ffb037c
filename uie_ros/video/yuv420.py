"""8-bit 4:2:0, which nearly every camera records, to BGR and back.

FFmpeg's quick conversions darken a picture, and its accurate ones cost several times the enhancement itself.
Chroma is repeated on the way in and averaged on the way out, so a round trip does not blur it.
"""

from functools import cache

import av
import numpy as np

from uie_ros.jit import compiled

# By FFmpeg's AVColorSpace: the weights of red and blue in luma. BT.709, BT.601 twice, BT.2020.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}

_SHIFT = 16  # bits after the point


def to_bgr(frame: av.VideoFrame, matrix: int, full_range: bool, out: np.ndarray) -> None:
    _decode(*_planes(frame), _transforms(matrix, full_range)[1], out.reshape(frame.height, -1))


def from_bgr(bgr: np.ndarray, matrix: int, full_range: bool) -> av.VideoFrame:
    height, width = bgr.shape[:2]
    frame = av.VideoFrame(width, height, "yuv420p")
    _encode(bgr.reshape(height, -1), _transforms(matrix, full_range)[0], *_planes(frame))
    return frame


def _planes(frame: av.VideoFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the Y, U and V planes, including the padding at the end of each row."""
    y, u, v = (np.frombuffer(plane, np.uint8).reshape(plane.height, -1) for plane in frame.planes)  # type: ignore[call-overload]
    return y, u, v


@cache
def _transforms(matrix: int, full_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """BGR to YUV and back, as fixed-point 3x4 matrices whose offsets make a shift round."""
    red, blue = LUMA_WEIGHTS[matrix]
    luma = np.array([blue, 1 - red - blue, red])
    gains = np.array([luma, ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)])
    forward = np.eye(4)
    forward[:3, :3] = gains if full_range else gains * [[219], [224], [224]] / 255
    forward[:3, 3] = 0 if full_range else 16, 128, 128
    both = np.array([forward, np.linalg.inv(forward)])[:, :3] + (0, 0, 0, 0.5)
    to_yuv, back = np.rint(both * 2**_SHIFT).astype(np.int32)
    return to_yuv, back


@compiled(inline="always")
def _level(value: int, shift: int) -> np.uint8:
    # Numba widens to 64 bits; saying that 32 are enough doubles the pixels in a vector.
    return np.uint8(min(max(np.int32(np.int32(value) >> shift), np.int32(0)), np.int32(255)))


@compiled
def _decode(y: np.ndarray, u: np.ndarray, v: np.ndarray, m: np.ndarray, bgr: np.ndarray) -> None:
    width = bgr.shape[1] // 3
    gain = m[0, 0]
    tints = np.empty((3, width), np.int32)
    blue, green, red = tints[0], tints[1], tints[2]
    for row in range(len(bgr)):
        if row % 2 == 0:
            us, vs = u[row // 2], v[row // 2]
            for channel in range(3):
                tint, by_u, by_v, offset = tints[channel], m[channel, 1], m[channel, 2], m[channel, 3]
                for x in range(width // 2):
                    tint[2 * x] = tint[2 * x + 1] = by_u * us[x] + by_v * vs[x] + offset
        ys, out = y[row], bgr[row]
        for x in range(width):
            grey = gain * ys[x]
            out[3 * x] = _level(grey + blue[x], _SHIFT)
            out[3 * x + 1] = _level(grey + green[x], _SHIFT)
            out[3 * x + 2] = _level(grey + red[x], _SHIFT)


@compiled
def _encode(bgr: np.ndarray, m: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    width = bgr.shape[1] // 3
    planar = np.empty((6, width), np.uint8)  # blue, green and red of two rows
    sums = np.empty((3, width // 2), np.int16)
    for row in range(len(bgr)):
        pixels, first = bgr[row], row % 2 * 3
        blue, green, red = planar[first], planar[first + 1], planar[first + 2]
        for x in range(width):
            blue[x], green[x], red[x] = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
        _weigh(blue, green, red, m[0], 0, y[row])
        if row % 2:
            for channel in range(3):
                above, below, total = planar[channel], planar[channel + 3], sums[channel]
                for x in range(width // 2):
                    total[x] = np.int32(above[2 * x]) + above[2 * x + 1] + below[2 * x] + below[2 * x + 1]
            _weigh(sums[0], sums[1], sums[2], m[1], 2, u[row // 2])
            _weigh(sums[0], sums[1], sums[2], m[2], 2, v[row // 2])


@compiled(inline="always")
def _weigh(
    blue: np.ndarray, green: np.ndarray, red: np.ndarray, m: np.ndarray, extra_bits: int, out: np.ndarray
) -> None:
    by_blue, by_green, by_red, offset = m[0], m[1], m[2], m[3] << extra_bits
    for x in range(len(blue)):
        out[x] = _level(by_blue * blue[x] + by_green * green[x] + by_red * red[x] + offset, _SHIFT + extra_bits)
