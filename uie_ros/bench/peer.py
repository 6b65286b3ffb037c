"""Someone else's image-to-image ONNX model beside the default Enhancer, one thread each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime

from uie_ros.bench.comparison import Comparison
from uie_ros.bench.enhancer import pan, streaming
from uie_ros.enhancer import Enhancer
from uie_ros.errors import ModelError
from uie_ros.scene import scene
from uie_ros.timing import mean_ms

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


def measure_peer(path: Path) -> Iterator[Comparison]:
    """At 1080p, or at the size that the file fixes. The peer is not charged for converting pixels."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise ModelError(f"cannot load {path}: {error}") from error
    entry, *others = session.get_inputs()
    if others or len(entry.shape) != 4 or entry.type not in _TYPES:
        raise ModelError(f"{path} must take one picture, NCHW or NHWC, as float32, float16 or uint8")
    planar = entry.shape[3] != 3
    sides = entry.shape[2:] if planar else entry.shape[1:3]

    # U-shaped networks often need a multiple of 16 or 32, as 1088 is.
    for rows in (1080, 1088):
        height, width = (
            side if isinstance(side, int) else usual for side, usual in zip(sides, (rows, 1920), strict=True)
        )
        frame = scene(width, height)
        pixels = frame if entry.type == "tensor(uint8)" else frame / 255
        inputs = {entry.name: (pixels.transpose(2, 0, 1) if planar else pixels)[None].astype(_TYPES[entry.type], "C")}
        try:
            session.run(None, inputs)
            break
        except Exception as error:
            failure = error
    else:
        raise ModelError(f"{path} does not run on a {width}x{height} frame: {failure}")
    with Enhancer(backend="onnxruntime", threads=1) as enhancer:
        ours, theirs = mean_ms(streaming(enhancer, pan(width, height)), lambda: session.run(None, inputs))
    yield Comparison(f"Enhancer, {width}x{height}", ours, path.name, theirs, as_speedup=True)
