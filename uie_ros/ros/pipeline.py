"""The path of a frame through an active node, from its subscription to its publishers."""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node

from uie_ros.errors import InputError
from uie_ros.frames import SignificantBits, decode, stamp_seconds
from uie_ros.frames.pairing import Pairer
from uie_ros.ros.calibration import Calibration
from uie_ros.ros.camera_input import CameraInput
from uie_ros.ros.camera_output import CameraOutput
from uie_ros.ros.corrector import Corrector
from uie_ros.ros.health import Report, describe, key_for
from uie_ros.ros.options import Options
from uie_ros.ros.rates import Meter, Pace
from uie_ros.ros.scoring import Sample, Scorer
from uie_ros.ros.worker import Worker

_MESSAGE_OVERHEAD = 1000  # bytes, so that empty frames fill the replay queue too
_TOLERATED_SHARE = 0.1  # of frames dropped or unpaired, before diagnostics warn


class _Capture(NamedTuple):
    messages: list[Any]  # one for each eye
    arrived: float


class Pipeline:
    """Subscription callbacks only pair and queue. One worker decodes, corrects and publishes."""

    def __init__(
        self, node: Node, outputs: list[CameraOutput], corrector: Corrector, options: Callable[[], Options]
    ) -> None:
        self._outputs = outputs
        self._corrector = corrector
        self._options = options
        start = options()
        self._bits_option, self._bits = start.significant_bits, SignificantBits(start.significant_bits)
        self._pairer: Pairer[Any] = Pairer(depth=30 if start.replay else 5)
        self._previews, self._scores = Pace(), Pace()
        self._done, self._dropped, self._bad, self._unpaired = (Meter(start.rate_window) for _ in range(4))
        self._last_fault = ""
        corrector.reset()

        with ExitStack() as stack:
            self._scorer = stack.enter_context(closing(Scorer()))
            self._calibrations = [
                stack.enter_context(closing(Calibration(node, output.topics.source_info, start.replay)))
                for output in outputs
            ]
            capacity = start.replay_megabytes << 20 if start.replay else 0
            self._worker: Worker[_Capture] = stack.enter_context(closing(Worker("frames", self._handle, capacity)))
            self._inputs = [
                stack.enter_context(closing(CameraInput(node, output.topics, start, partial(self._receive, eye))))
                for eye, output in enumerate(outputs)
            ]
            self.close = stack.pop_all().close

    def maintain(self) -> None:
        for camera, calibration in zip(self._inputs, self._calibrations, strict=True):
            camera.maintain()
            calibration.look_for_latched()

    def inspect(self, report: Report) -> None:
        options = self._options()
        for camera, calibration, output in zip(self._inputs, self._calibrations, self._outputs, strict=True):
            camera.inspect(report, options)
            report.values[key_for(output.topics.eye, "camera_info")] = calibration.known
        latencies = self._done.recent()
        report.values.update(
            output_rate_hz=round(self._done.rate(), 1),
            latency_ms=round(statistics.median(latencies), 1) if latencies else "unavailable",
            latency_max_ms=round(max(latencies), 1) if latencies else "unavailable",
            frames_processed=self._done.total,
            frames_dropped=self._dropped.total,
            frames_bad=self._bad.total,
            frames_queued=self._worker.waiting,
        )
        if len(self._outputs) > 1:
            report.values["frames_unpaired"] = self._unpaired.total
        self._scorer.inspect(report)
        self._find_losses(report, len(latencies), options)

    def _find_losses(self, report: Report, done: int, options: Options) -> None:
        if self._bad.recent():
            (report.warn if done else report.error)("Bad frames skipped", self._last_fault)
        tolerated = max(2, _TOLERATED_SHARE * done)
        dropped = len(self._dropped.recent())
        if dropped and options.replay:
            report.warn("Frames dropped", "the queue is full; play the bag slower or raise replay_megabytes")
        elif dropped > tolerated:
            report.warn("Low output rate", "frames come faster than the model and the outputs can handle them")
        if len(self._unpaired.recent()) > tolerated:
            apart = f"their stamps differ by more than sync_tolerance ({options.sync_tolerance:g} s)"
            report.warn("Unpaired frames", f"one eye is losing frames, or {apart}")

    def _receive(self, eye: int, message: Any) -> None:
        messages = [message]
        if len(self._outputs) > 1:
            stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            messages, orphans = self._pairer.add(eye, stamp, message, round(self._options().sync_tolerance * 1e9))
            self._unpaired.add(len(orphans))
        if messages:
            size = sum(len(each.data) + _MESSAGE_OVERHEAD for each in messages)
            self._dropped.add(self._worker.put(_Capture(messages, time.monotonic()), size))

    def _handle(self, capture: _Capture) -> None:
        options = self._options()
        try:
            self._publish(capture.messages, self._decode(capture.messages, options), options)
        except Exception as error:  # no frame may stop the ones after it
            self._last_fault = describe(error)
            self._bad.add()
        else:
            self._done.add(value=1000 * (time.monotonic() - capture.arrived))

    def _decode(self, messages: list[Any], options: Options) -> list[np.ndarray]:
        if options.significant_bits != self._bits_option:
            self._bits_option = options.significant_bits
            self._bits = SignificantBits(options.significant_bits)
        frames = []
        for message, output in zip(messages, self._outputs, strict=True):
            try:
                frames.append(decode(message))
            except InputError as error:
                raise InputError(f"{output.topics.source}: {error}") from error
        for frame in frames[1:]:
            self._bits.observe(frame)
        return [self._bits.expand(frame) for frame in frames]

    def _publish(self, messages: list[Any], frames: list[np.ndarray], options: Options) -> None:
        preview_due = self._previews.due(options.preview_rate)
        score_due = self._scores.due(options.quality_rate)
        samples = []
        with self._corrector.correcting(frames, stamp_seconds(messages[0].header), options) as renderers:
            for message, frame, render, output, calibration in zip(
                messages, frames, renderers, self._outputs, self._calibrations, strict=True
            ):
                info = calibration.for_frame(message.header)
                result = output.publish(message.header, frame, render, info, options)
                if preview_due:
                    output.publish_preview(message.header, frame, render, info, options)
                if score_due:
                    kept = None if result is None else result.copy()
                    samples.append(Sample(output, message.header, frame, kept, render))
        if samples:
            self._scorer.submit(samples)
