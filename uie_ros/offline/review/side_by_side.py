"""A video with the input on the left and the result on the right."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from uie_ros.offline.options import Options
from uie_ros.offline.review.pictures import for_display
from uie_ros.offline.run import View
from uie_ros.offline.video import open_output
from uie_ros.video.colour import Colour
from uie_ros.video.encoder import Encoder

_LARGEST_HALF = (1920, 1080)
_TICKS_A_SECOND = 1000


class SideBySide:
    """Shows the first source that it is given. Photos get a second each."""

    def __init__(self, path: Path, options: Options) -> None:
        self._container = open_output(path)
        self._coding = options.codec, options.crf
        self._encoder: Encoder | None = None
        self._source = ""
        self._half = _LARGEST_HALF
        self._start = 0.0
        self._shown = 0

    def add(self, view: View) -> None:
        encoder = self._encoder or self._begin(view)
        if view.source != self._source:
            return
        width, height = self._half
        canvas = np.zeros((height, 2 * width, 3), np.uint8)
        for half, frame in zip(np.hsplit(canvas, 2), (view.before, view.after), strict=True):
            picture = for_display(frame, view.orientation, self._half)
            top, left = (height - picture.shape[0]) // 2, (width - picture.shape[1]) // 2
            half[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
        seconds, duration = (self._shown, 1) if view.seconds is None else (view.seconds - self._start, 1 / 30)
        encoder.write(encoder.convert(canvas), round(seconds * _TICKS_A_SECOND), round(duration * _TICKS_A_SECOND))
        self._shown += 1

    def _begin(self, view: View) -> Encoder:
        height, width = for_display(view.before, view.orientation, _LARGEST_HALF).shape[:2]
        self._half = width, height + height % 2
        self._source, self._start = view.source, view.seconds or 0
        size = 2 * width, self._half[1]
        time_base = Fraction(1, _TICKS_A_SECOND)
        self._encoder = Encoder(self._container, size, Colour.untagged(*size), Fraction(30), time_base, *self._coding)
        self._encoder.start()
        return self._encoder

    def __enter__(self) -> "SideBySide":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._container:
            if self._encoder and not error_type:
                self._encoder.finish()
