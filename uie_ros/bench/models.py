"""Every shipped model at 1080p, and the image heads at native 720p, on one thread."""

from collections.abc import Iterator

from uie_ros.bench.comparison import Comparison
from uie_ros.bench.enhancer import beside_baseline, pan, streaming
from uie_ros.enhancer import Enhancer
from uie_ros.model import load_model, shipped_models


def measure() -> Iterator[Comparison]:
    runs = [(name, "fitted", 1920, 1080) for name in shipped_models()]
    runs += [(name, "native", 1280, 720) for name in native_models()]
    for name, resolution, width, height in runs:
        clip = pan(width, height)
        with Enhancer(name, "onnxruntime", threads=1, resolution=resolution) as enhancer:
            what = f"{name}{', native' * (resolution == 'native')}, {width}x{height}"
            yield beside_baseline(what, streaming(enhancer, clip), clip)


def native_models() -> list[str]:
    """The shipped models that can run on a whole frame."""
    return [name for name in shipped_models() if load_model(name).gives_image]
