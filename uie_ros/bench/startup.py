"""Whole processes, beside an interpreter that only imports the libraries they need."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from uie_ros.bench.comparison import Comparison
from uie_ros.scene import scene
from uie_ros.timing import median_ms


def measure() -> Iterator[Comparison]:
    libraries = "import cv2, numba, onnxruntime"
    first_frame = "import numpy, uie_ros; uie_ros.Enhancer()(numpy.full((1080, 1920, 3), 99, numpy.uint8))"
    with tempfile.TemporaryDirectory() as folder:
        photo, result = Path(folder, "photo.jpg"), Path(folder, "result.jpg")
        cv2.imwrite(str(photo), scene(1920, 1080))
        runs: dict[str, tuple[list[str | Path], str]] = {
            "uie --help": (["-m", "uie_ros", "--help"], "import typer"),
            "start to first 1080p frame": (["-c", first_frame], libraries),
            "uie enhance, one 1080p photo": (
                ["-m", "uie_ros", "enhance", photo, result, "--overwrite"],
                libraries,
            ),
        }
        for what, (arguments, imports) in runs.items():
            ours, theirs = median_ms(partial(_python, *arguments), partial(_python, "-c", imports))
            yield Comparison(what, ours, imports, theirs)


def _python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
