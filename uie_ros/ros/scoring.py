"""Scores a few frames a second, on a thread of its own."""

import contextlib
from dataclasses import dataclass

import cv2
import numpy as np
from std_msgs.msg import Header

from uie_ros.metrics import SCORE_SIZE, quality_scores
from uie_ros.ros.camera_output import CameraOutput
from uie_ros.ros.health import Health, key_for
from uie_ros.ros.supervisor import ModelReplaced
from uie_ros.stream.chain import Render
from uie_ros.stream.worker import Worker


@dataclass(frozen=True)
class Sample:
    output: CameraOutput
    header: Header
    frame: np.ndarray
    result: np.ndarray | None  # None if nobody wanted the full-size picture
    render: Render


class Scorer:
    def __init__(self) -> None:
        self._latest: dict[str, float] = {}
        self._worker: Worker[list[Sample]] = Worker("scorer", self._score)

    def submit(self, samples: list[Sample]) -> None:
        self._worker.put(samples)

    def inspect(self, health: Health) -> None:
        health.values.update(self._latest)

    def close(self) -> None:
        self._worker.close()

    def _score(self, samples: list[Sample]) -> None:
        for sample in samples:
            with contextlib.suppress(ModelReplaced):
                before, after = sample.frame, sample.result
                if after is None:
                    before = cv2.resize(before, (SCORE_SIZE, SCORE_SIZE), interpolation=cv2.INTER_AREA)
                    after = sample.render(before, None)
                scores = quality_scores(before, after)
                sample.output.publish_scores(sample.header, scores)
                side = sample.output.topics.side
                self._latest = self._latest | {key_for(side, key): score for key, score in scores.items()}
