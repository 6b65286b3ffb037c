"""Reads a photo: its pixels as stored, its alpha, and what the file says about it."""

import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence

from uie_ros.errors import InputError
from uie_ros.frames.compressed import FILE_CODECS, decode_picture, open_picture, stated_white

_GREY_MODES = ("1", "L", "LA", "I;16", "I;16B", "I")


@dataclass
class Photo:
    pixels: np.ndarray  # BGR or mono, uint8 or uint16
    alpha: np.ndarray | None
    header: Image.Image  # for its metadata
    orientation: int  # EXIF's code for how to turn `pixels` upright

    @property
    def is_stretched(self) -> bool:
        """Whether the file stated a sensor's depth, from which `pixels` were brought to 16 bits."""
        return stated_white(self.header) not in (None, 65535)


def read_photo(path: Path) -> Photo:
    try:
        data = path.read_bytes()
        header = open_picture(data, FILE_CODECS)
        _refuse_several_pages(header)
        if header.format in ("JPEG", "MPO") or _is_deep(header):
            pixels = decode_picture(data, FILE_CODECS)  # quicker for JPEG, and Pillow has no 16-bit colour
        else:
            pixels = _decode_with_pillow(data)
        # Both libraries turn a TIFF upright as they read it.
        orientation = 1 if header.format == "TIFF" else header.getexif().get(ExifTags.Base.Orientation, 1)
    except (OSError, ValueError, SyntaxError, EOFError, cv2.error) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from error
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return Photo(pixels, None, header, orientation)
    colour = pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]
    return Photo(np.ascontiguousarray(colour), pixels[..., -1], header, orientation)


def _refuse_several_pages(header: Image.Image) -> None:
    """Writing only the first page would lose the others. A JPEG's or a TIFF's own previews do not count."""
    if header.format == "TIFF":
        pages = sum(
            not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1 for page in ImageSequence.Iterator(header)
        )
        header.seek(0)
    else:
        pages = 1 if header.format == "MPO" else getattr(header, "n_frames", 1)
    if pages > 1:
        raise InputError(f"it holds {pages} pictures; save them as separate files or as a video")


def _is_deep(header: ImageFile.ImageFile) -> bool:
    stored_as = str(header.tile[0][3]) if header.tile else ""  # such as RGB;16B
    sixteen_bits = ";16" in stored_as and header.format != "BMP"
    return header.mode.startswith(("I", "F")) or sixteen_bits or stated_white(header) is not None


def _decode_with_pillow(data: bytes) -> np.ndarray:
    """OpenCV would multiply a TIFF's colours by its alpha, and drop a grey picture's."""
    picture = Image.open(io.BytesIO(data), formats=FILE_CODECS)
    mode = ("L" if picture.mode in _GREY_MODES else "RGB") + "A" * picture.has_transparency_data
    pixels = np.asarray(picture.convert(mode))
    return swap_red_and_blue(pixels)


def swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2 or pixels.shape[2] == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
