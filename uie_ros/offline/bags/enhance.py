"""Streams a bag through the Enhancer. Frames go to worker threads; every record leaves in its old order."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uie_ros import frames
from uie_ros.errors import InputError, ModelError
from uie_ros.frames.pairing import Pairer
from uie_ros.metrics import quality_scores
from uie_ros.offline.bags import messages
from uie_ros.offline.bags.bag import Bag
from uie_ros.offline.bags.calibration import Calibration
from uie_ros.offline.bags.cameras import Camera, contents, find_cameras, stereo_topics
from uie_ros.offline.bags.storage import Record, Topic
from uie_ros.offline.pipeline import CODEC_THREADS, pipeline
from uie_ros.offline.run import Progress, Run, View

_STEP_BYTES = 2**20  # other topics pass through in batches of about this size
_RECORD_OVERHEAD = 500
_PAIR = "stereo pair"  # no topic has this name
_PARTNER_FRAMES, _PARTNER_NANOSECONDS = 30, 2 * 10**9  # how long one eye waits for the other


@dataclass(eq=False)
class _Shot:
    """One camera message on its way through the stages."""

    record: Record
    camera: Camera
    info: Any  # the CameraInfo in force when it was recorded
    scored: bool
    message: Any = None
    before: np.ndarray | None = None
    after: np.ndarray | None = None
    serialized: memoryview | None = None  # a raw result's whole message, of which `after` is a view
    error: str = ""
    outputs: list[Record] = field(default_factory=list)
    done: bool = False

    def add(self, topic: Topic, message: Any) -> None:
        self.outputs.append(messages.record_like(self.record, topic, messages.serialize(message, topic)))


_Step = list[_Shot]  # a frame, a stereo pair, or nothing, which just lets other records through


def enhance_bag(source: Path, target: Path, name: str, run: Run, progress: Progress) -> None:
    """`name` tells this bag from others in the same run; it is empty when there are none."""
    with ExitStack() as cleanup:
        bag = Bag(source, target.parent, cleanup)
        job = _BagJob(bag, f"{name} " if name else "", run, cleanup)
        stages = (job.decode, CODEC_THREADS), (job.enhance, 1), (job.encode, CODEC_THREADS)
        with pipeline(job.steps(progress), *stages) as steps:
            bag.rewrite(target, job.records(steps))
        job.conclude()


class _BagJob:
    def __init__(self, bag: Bag, prefix: str, run: Run, cleanup: ExitStack) -> None:
        self._bag, self._prefix, self._run = bag, prefix, run
        self._notes: list[str] = []
        self._cameras = find_cameras(bag, run.options, self._notes)
        self._eyes = stereo_topics(bag, run.options)
        # An eye without its partner uses its own topic's stream, so that it does not disturb the pair's.
        streams = [*self._cameras, _PAIR] if self._eyes else self._cameras
        self._enhancers = {name: cleanup.enter_context(run.enhancer()) for name in streams}
        self._pairer: Pairer[_Shot] = Pairer(_PARTNER_FRAMES)
        self._pairs = self._orphans = 0
        self._backlog: deque[Record | _Shot] = deque()
        self._start: int | None = None
        self._read = 0

        self._calibrations: dict[str, list[Calibration]] = {}
        for name, camera in self._cameras.items():
            if camera.calibration:
                self._calibrations.setdefault(frames.camera_info_topic(name), []).append(camera.calibration)

    def steps(self, progress: Progress) -> Iterator[_Step]:
        total, batched = max(1, self._bag.counts.total()), 0
        for record in self._bag.records():
            self._read += 1
            self._start = record.time if self._start is None else self._start
            camera = self._cameras.get(record.topic.name)
            if camera and record.topic.type == camera.topic.type:
                yield from self._admit(record, camera)
            else:
                self._backlog.append(record)
                for calibration in self._calibrations.get(record.topic.name, ()):
                    calibration.keep(record)
                batched += len(record.data) + _RECORD_OVERHEAD
                if batched < _STEP_BYTES:
                    continue
                batched = 0
                yield []
            yield from self._stop_waiting(before=record.time - _PARTNER_NANOSECONDS)
            progress(self._read / total)
        yield from self._stop_waiting(before=math.inf)

    def _admit(self, record: Record, camera: Camera) -> Iterator[_Step]:
        options = self._run.options
        info = camera.calibration and camera.calibration.latest
        shot = _Shot(record, camera, info, camera.score_is_due(record.time, options.quality_rate))
        self._backlog.append(shot)
        try:
            shot.message = messages.deserialize(record)
        except InputError as error:
            shot.error = str(error)
        if shot.error or record.topic.name not in self._eyes:
            yield [shot]
            return
        eye, stamp = self._eyes.index(record.topic.name), shot.message.header.stamp
        nanoseconds = stamp.sec * 10**9 + stamp.nanosec
        pair, orphans = self._pairer.add(eye, nanoseconds, shot, round(options.sync_tolerance * 1e9))
        yield from self._alone(orphans)
        if pair:
            self._pairs += 1
            yield pair

    def _stop_waiting(self, before: float) -> list[_Step]:
        return self._alone(self._pairer.give_up(lambda shot: shot.record.time < before))

    def _alone(self, orphans: list[_Shot]) -> list[_Step]:
        self._orphans += len(orphans)
        return [[orphan] for orphan in orphans]

    def decode(self, step: _Step) -> _Step:
        for shot in step:
            try:
                shot.before = None if shot.error else frames.decode(shot.message)
            except InputError as error:
                shot.error = str(error)
        return step

    def enhance(self, step: _Step) -> _Step:
        decoded = [(shot, shot.before) for shot in step if shot.before is not None]
        if not decoded:
            return step
        first = decoded[0][0]
        first.camera.bits.observe(decoded[-1][1])
        pictures = [first.camera.bits.expand(frame) for _, frame in decoded]
        enhancer = self._enhancers[first.camera.topic.name if len(pictures) == 1 else _PAIR]
        try:
            correction = enhancer.estimate(pictures, frames.stamp_seconds(first.message.header))
            for (shot, _), picture in zip(decoded, pictures, strict=True):
                self._render(shot, picture, partial(enhancer.apply, correction=correction))
        except (InputError, ModelError) as error:
            for shot, _ in decoded:
                shot.error = str(error)
        return step

    def _render(self, shot: _Shot, picture: np.ndarray, apply: Callable[..., np.ndarray]) -> None:
        out = None
        if shot.camera.topic.type == messages.IMAGE:  # straight into the message, which saves two passes
            shot.serialized, out = messages.blank_image(shot.message, picture.shape, shot.camera.topic)
        after = apply(picture, out=out) if picture.dtype == np.uint8 else frames.to_8bit(apply(picture), out)
        shot.before, shot.after = picture, after
        seconds = (shot.record.time - (self._start or 0)) * 1e-9
        self._run.show(View(self._source(shot.camera), seconds, picture, after))

    def encode(self, step: _Step) -> _Step:
        for shot in step:
            camera, topic = shot.camera, shot.camera.image or shot.record.topic
            if camera.image or shot.error:
                shot.outputs.append(shot.record)
            if not shot.error:
                assert shot.before is not None and shot.after is not None
                if shot.serialized:
                    shot.outputs.append(messages.record_like(shot.record, topic, shot.serialized))
                else:
                    shot.add(
                        topic,
                        messages.compressed_like(shot.message, shot.after, self._run.options.jpeg_quality),
                    )
                if camera.quality and shot.scored:
                    scores = quality_scores(shot.before, shot.after)
                    shot.add(camera.quality, messages.quality_message(shot.message.header, scores, camera.quality))
            shot.before = shot.after = None
        return step

    def records(self, steps: Iterator[_Step]) -> Iterator[Record]:
        for step in steps:
            for shot in step:
                shot.done = True
                if shot.error:
                    self._run.outcome.fail_frame(self._source(shot.camera), shot.error)
                else:
                    self._run.outcome.enhanced[self._source(shot.camera)] += 1
                    self._add_info(shot)
            yield from self._release()
        yield from self._release()

    def _add_info(self, shot: _Shot) -> None:
        """Done last, when reading is a few frames ahead and has met an info that followed its image."""
        camera = shot.camera
        if camera.camera_info and camera.calibration:
            info = camera.calibration.for_frame(shot.message.header, shot.info)
            if info:
                shot.add(camera.camera_info, info)

    def _release(self) -> Iterator[Record]:
        """Everything up to the first frame that is still on its way."""
        while self._backlog and (isinstance(self._backlog[0], Record) or self._backlog[0].done):
            item = self._backlog.popleft()
            yield from [item] if isinstance(item, Record) else item.outputs

    def conclude(self) -> None:
        outcome, sources = self._run.outcome, list(map(self._source, self._cameras.values()))
        if not any(outcome.enhanced[source] for source in sources):
            reasons = [f"{source}: {outcome.first_failure.get(source, 'unreadable')}" for source in sources]
            headline = f"no frame of {self._bag.path} could be enhanced. {contents(self._bag)}"
            raise InputError("\n".join([headline, *reasons, *self._bag.damage()]))
        outcome.problems += [f"{damage}; {self._read} messages were salvaged" for damage in self._bag.damage()]
        if self._eyes and not self._pairs:
            outcome.problems.append(
                f"{self._prefix}no frames of {' and '.join(self._eyes)} are stamped within"
                f" {self._run.options.sync_tolerance:g} s of each other; raise --sync-tolerance"
            )
        if self._orphans:
            self._notes.append(f"{self._orphans} stereo frames had no partner and were enhanced alone")
        outcome.notes += [self._prefix + note for note in self._notes]

    def _source(self, camera: Camera) -> str:
        return self._prefix + camera.topic.name
