"""The Enhancer beside the classical baseline, with the network run on every frame."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np

from uie_ros.bench.comparison import Comparison
from uie_ros.enhancer import Enhancer
from uie_ros.evaluation.baselines import grey_world_clahe
from uie_ros.scene import scene
from uie_ros.timing import median_ms

SIZES = [(320, 240), (640, 480), (1279, 721), (1920, 1080), (3840, 2160)]


def measure() -> Iterator[Comparison]:
    with Enhancer(backend="onnxruntime", threads=1) as one, Enhancer(backend="onnxruntime", threads=2) as two:
        for width, height in SIZES:
            frame = scene(width, height)
            yield beside_baseline(f"Enhancer, {width}x{height}", streaming(one, frame), frame)
        ours, single = median_ms(streaming(two, frame), streaming(one, frame))
        yield Comparison(f"two threads, {width}x{height}", ours, "one thread", single, as_speedup=True)

        frame = scene(1920, 1080)
        colour = streaming(one, frame)
        others = {
            "stereo pair": streaming(one, frame, stereo=True),
            "mono": streaming(one, frame[..., 1]),
            "16 bit": streaming(one, frame.astype(np.uint16) * 257),
        }
        for what, job in others.items():
            ours, theirs = median_ms(job, colour)
            yield Comparison(f"{what}, 1920x1080", ours, "one 8-bit colour frame", theirs)


def streaming(enhancer: Enhancer, frame: np.ndarray, stereo: bool = False) -> Callable[[], object]:
    """A job that enhances the next frame of a slow pan at 30 Hz, into a new array."""
    frames, numbers = [np.roll(frame, 3 * shift, 1) for shift in range(3)], count()

    def job() -> object:
        number = next(numbers)
        if stereo:
            return enhancer.pair(frames[number % 3], frames[number % 3 - 1], number / 30)
        return enhancer(frames[number % 3], number / 30)

    return job


def beside_baseline(what: str, job: Callable[[], object], frame: np.ndarray) -> Comparison:
    ours, theirs = median_ms(job, partial(grey_world_clahe, frame), seconds=2)
    return Comparison(what, ours, "grey world + CLAHE", theirs, as_speedup=True)
