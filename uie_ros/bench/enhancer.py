"""The Enhancer beside the classical baseline, and its kernel beside a memory copy.

Each time is a mean, because a stream does more work on some frames than on others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, cycle, islice
from typing import TypeVar

import cv2
import numpy as np

from uie_ros.bench.comparison import Comparison
from uie_ros.enhancer import Enhancer
from uie_ros.evaluation.baselines import grey_world_clahe
from uie_ros.scene import scene
from uie_ros.stream.planes import enhance_planes
from uie_ros.timing import mean_ms
from uie_ros.video.colour import BT709
from uie_ros.video.yuv420 import from_bgr

SIZES = [(320, 240), (640, 480), (1279, 721), (1920, 1080), (3840, 2160)]
_FULL_HD = (1920, 1080)
_FRAMES, _RATE = 30, 30  # A second of video is played forwards and backwards.

Item = TypeVar("Item")
Job = Callable[[], object]


def measure(footage: Iterable[np.ndarray] | None = None) -> Iterator[Comparison]:
    clip_at = clips_of(footage)
    with Enhancer(backend="onnxruntime", threads=1) as one, Enhancer(backend="onnxruntime", threads=2) as two:
        for size in SIZES:
            clip, label = clip_at(size), "{}x{}".format(*size)
            yield beside_baseline(f"stream, {label}", streaming(one, clip), clip)
            yield beside_baseline(f"stills, {label}", _on_each(one, clip), clip)
            yield _applying(f"applying a grid, {label}", one, clip)
        ours, single = mean_ms(streaming(two, clip), streaming(one, clip))
        yield Comparison(f"stream on two threads, {label}", ours, "one thread", single, as_speedup=True)

        clip = clip_at(_FULL_HD)
        others = {
            "stereo": streaming(one, clip, stereo=True),
            "mono": streaming(one, [frame[..., 1].copy() for frame in clip]),
            "YUV 4:2:0": _streaming_planes(one, clip),
            "16-bit": streaming(one, [frame.astype(np.uint16) * 257 for frame in clip]),
        }
        for what, job in others.items():
            ours, theirs = mean_ms(job, streaming(one, clip))
            yield Comparison("{} stream, {}x{}".format(what, *_FULL_HD), ours, "an 8-bit colour stream", theirs)


def clips_of(footage: Iterable[np.ndarray] | None) -> Callable[[tuple[int, int]], list[np.ndarray]]:
    """What gives a clip of any size: the first frames of `footage`, or else a generated pan."""
    real = [frame.copy() for frame in islice(footage or (), _FRAMES)]
    return lambda size: [cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in real] or pan(*size)


def pan(width: int, height: int) -> list[np.ndarray]:
    """Generated frames that move by a tenth of their width in a second."""
    step = max(width // 10 // _RATE, 1)
    wide = scene(width + step * _FRAMES, height)
    return [wide[:, step * number :][:, :width].copy() for number in range(_FRAMES)]


def streaming(enhancer: Enhancer, clip: Sequence[np.ndarray], stereo: bool = False) -> Job:
    """A job that enhances the next frame of a stream of its own, into a new array."""
    stream, stamps = enhancer.new_stream(), count(0, 1 / _RATE)
    if stereo:
        lefts, rights = back_and_forth(clip), islice(back_and_forth(clip), 1, None)
        return lambda: stream.pair(next(lefts), next(rights), next(stamps))
    return _on_each(lambda frame: stream(frame, next(stamps)), clip)


def _streaming_planes(enhancer: Enhancer, clip: Sequence[np.ndarray]) -> Job:
    stream, stamps = enhancer.new_stream(), count(0, 1 / _RATE)
    frames = back_and_forth([from_bgr(frame, BT709, full_range=False) for frame in clip])
    return lambda: enhance_planes(stream, next(frames), next(stamps))


def beside_baseline(what: str, job: Job, clip: Sequence[np.ndarray]) -> Comparison:
    ours, theirs = mean_ms(job, _on_each(grey_world_clahe, clip), seconds=2)
    return Comparison(what, ours, "grey world + CLAHE", theirs, as_speedup=True)


def _applying(what: str, enhancer: Enhancer, clip: Sequence[np.ndarray]) -> Comparison:
    correction, out = enhancer.estimate(clip[:1]), np.empty_like(clip[0])
    ours, theirs = mean_ms(
        _on_each(lambda frame: enhancer.apply(frame, correction, out), clip),
        _on_each(lambda frame: np.copyto(out, frame), clip),
    )
    return Comparison(what, ours, "a memory copy", theirs)


def _on_each(work: Callable[[np.ndarray], object], clip: Sequence[np.ndarray]) -> Job:
    frames = back_and_forth(clip)
    return lambda: work(next(frames))


def back_and_forth(clip: Sequence[Item]) -> Iterator[Item]:
    """The clip without end and without a cut."""
    return cycle([*clip, *clip[-2:0:-1]])
