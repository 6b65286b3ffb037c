"""Reads one camera of a bag as a clip."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from uie_ros.errors import InputError
from uie_ros.frames import to_8bit
from uie_ros.offline.bags.bag import Bag
from uie_ros.offline.bags.cameras import find_cameras
from uie_ros.offline.bags.video import topic_frames
from uie_ros.offline.options import Options
from uie_ros.stream.chain import prepare
from uie_ros.stream.pictures import as_array


def read_bag(path: Path, topic: str | None = None) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame as 8-bit BGR, with its stamp in seconds. `topic` is needed if the bag has several cameras."""
    with ExitStack() as cleanup:
        bag = Bag(path, Path(tempfile.gettempdir()), cleanup)
        cameras = find_cameras(bag, Options(topics=(topic,) if topic else (), replace=True), [])
        if len(cameras) > 1:
            raise InputError(f"{path} has several cameras; choose one with --topic: {', '.join(cameras)}")
        ((name, camera),) = cameras.items()
        try:
            for frame in topic_frames(bag, name):
                (picture,), stamp = prepare([frame], camera.bits)
                picture = to_8bit(as_array(picture))
                yield (picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)), stamp
        except InputError as error:
            raise InputError(f"{name} in {path} has a frame that cannot be scored: {error}") from error
