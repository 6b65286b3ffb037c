"""What a node does, and says, when the model, the camera or the machine lets it down."""

import time

import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from uie_ros import Enhancer
from uie_ros.bench.rig.loop import paced
from uie_ros.bench.rig.probe import wait_until
from uie_ros.errors import BackendError
from uie_ros.frames import stamp_seconds
from uie_ros.runtime.cpu import CpuBackend

ON_CPU = {"backend": "onnxruntime"}
RUN = CpuBackend.run


def slow_model(monkeypatch, seconds):
    monkeypatch.setattr(CpuBackend, "run", lambda self, inputs: time.sleep(seconds) or RUN(self, inputs))


def break_down(*_, **__):
    raise BackendError("the GPU fell off the bus")


def test_behind_a_slow_model_the_newest_frame_wins_and_drops_are_counted(dive, murky, monkeypatch):
    viewer, camera = dive.start(diagnostics_period=0.2, **ON_CPU).viewer(), dive.camera()
    slow_model(monkeypatch, 0.1)
    behind = []
    for number in paced(range(1, 31), 30):
        dive.send(camera, murky, stamp=number)
        behind.append(number - (viewer[-1].header.stamp.sec if viewer else 0))
    dive.report("Low output rate")
    wait_until(lambda: viewer[-1].header.stamp.sec == 30, "the last frame")
    assert max(behind) < 16  # a queue would be 20 frames behind
    *_, values = dive.report(frames_processed=len(viewer))
    assert int(values["frames_dropped"]) == int(values["frames_received"]) - len(viewer) > 10


def test_replay_queues_every_frame_of_a_looping_bag(dive, murky, monkeypatch):
    viewer, camera = dive.start(replay=True, **ON_CPU).viewer(), dive.camera()
    slow_model(monkeypatch, 0.01)
    stamps = [1 + step / 4 for step in range(15)] * 2
    for stamp in stamps:
        dive.send(camera, murky, stamp)
    dive.report(frames_processed=30, frames_dropped=0, frames_queued=0)
    wait_until(lambda: len(viewer) == 30, "every frame")
    assert [stamp_seconds(message.header) for message in viewer] == stamps


def test_the_replay_queue_is_bounded_and_says_when_it_overflows(dive, murky, monkeypatch):
    camera = dive.start(replay=True, replay_megabytes=1, diagnostics_period=0.2, **ON_CPU).camera()
    slow_model(monkeypatch, 0.1)
    for _ in range(20):
        dive.send(camera, murky)
    *_, values = dive.report("play the bag slower")
    assert int(values["frames_queued"]) <= 2**20 // murky.size


def test_nan_passes_the_raw_frame_on_and_leaves_smoothing_clean(dive, murky, monkeypatch):
    dive.start(**ON_CPU)
    brighter = murky + 10
    with Enhancer(**ON_CPU) as undisturbed:
        undisturbed(murky, stamp=1.0)
        expected = undisturbed(brighter, stamp=1.25)
    dive.enhance(murky, stamp=1.0)

    with monkeypatch.context() as patch:
        patch.setattr(CpuBackend, "run", lambda self, inputs: RUN(self, inputs) * np.nan)
        assert np.array_equal(dive.enhance(murky // 2, stamp=1.125), murky // 2)
        level, *_ = dive.report("the raw picture is passed on", frames_failed=1)
    assert level == 2
    assert np.array_equal(dive.enhance(brighter, stamp=1.25), expected)
    level, *_ = dive.report("Enhancing")
    assert level == 0


@pytest.mark.parametrize("step", ["run", "apply"])
def test_a_backend_that_stays_broken_is_replaced(dive, murky, monkeypatch, step):
    dive.start(**ON_CPU)
    working, doomed = getattr(CpuBackend, step), []

    def fail_on_the_first_backend(self, *arguments):
        doomed.append(self)
        return break_down() if self is doomed[0] else working(self, *arguments)

    monkeypatch.setattr(CpuBackend, step, fail_on_the_first_backend)
    assert np.array_equal(dive.enhance(murky), murky)
    dive.report("Model failed: the GPU fell off the bus")
    wait_until(lambda: not np.array_equal(dive.enhance(murky), murky), "recovery")
    dive.report("Enhancing")


def test_a_backend_that_cannot_start_gives_raw_pictures_until_it_can(dive, murky, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CpuBackend, "__init__", break_down)
        assert np.array_equal(dive.start(**ON_CPU).enhance(murky), murky)
        level, *_ = dive.report("fell off the bus")
    assert level == 2
    dive.report(backend="onnxruntime")
    assert not np.array_equal(dive.enhance(murky), murky)
    dive.report("Enhancing")


def test_reloading_does_not_wait_for_a_report(dive, murky, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CpuBackend, "__init__", break_down)
        assert np.array_equal(dive.start(diagnostics_period=60, **ON_CPU).enhance(murky), murky)
    wait_until(lambda: not np.array_equal(dive.enhance(murky), murky), "recovery", 20)


def test_reloads_grow_rarer_while_a_slow_camera_s_frames_keep_failing(dive, murky, monkeypatch):
    dive.start(**ON_CPU)
    loads, initialise = [], Enhancer.__init__
    monkeypatch.setattr(Enhancer, "__init__", lambda *a, **k: loads.append(time.monotonic()) or initialise(*a, **k))
    monkeypatch.setattr("uie_ros.ros.supervisor.renderers", break_down)
    wait_until(lambda: dive.enhance(murky).size and not time.sleep(0.7) and len(loads) >= 3, "three reloads", 60)
    assert loads[2] - loads[1] > 3  # four seconds, after one and two


def test_a_failed_switch_keeps_the_old_model(dive, murky, monkeypatch):
    expected = dive.start(smoothing=0, **ON_CPU).enhance(murky)
    monkeypatch.setattr(CpuBackend, "__init__", break_down)
    dive.set(threads=2)
    level, *_ = dive.report("Model not switched: the GPU fell off the bus; kln is still in use")
    assert level == 1
    assert np.array_equal(dive.enhance(murky), expected)
    dive.set(threads=0)
    dive.report("Enhancing")


def test_bad_frames_are_counted_and_logged_once(dive, murky, capfd):
    camera = dive.start(replay=True).camera()
    for count in (1, 2, 3):
        dive.send(camera, Image(encoding="sonar", width=4, height=4))
        dive.report("unknown image encoding 'sonar'", frames_bad=count)
    dive.enhance(murky)
    dive.report("Enhancing")
    assert capfd.readouterr().err.count("Bad frames skipped") == 1


def test_no_input_suggests_the_topic_or_the_transport(dive):
    level, *_ = dive.start().report(f"No input: nothing publishes {dive.topic('image')}")
    assert level == 1
    dive.camera("/a_camera/image_raw", matched=False)
    dive.report("remap the input to one of /a_camera/image_raw")
    dive.camera("image/compressed", CompressedImage, matched=False)
    dive.report("set image_transport to compressed")


def test_stale_input_and_a_low_rate_are_reported_and_clear(dive, murky):
    dive.start(stale_after=0.2)
    viewer, camera = dive.viewer(), dive.camera()
    dive.report("has a publisher, but no frame comes")
    dive.exchange(camera, viewer, murky)
    dive.report("the camera has stalled")
    dive.set(stale_after=100, min_rate=25)
    dive.exchange(camera, viewer, murky)
    dive.report("Low input rate")
    dive.set(stale_after=0.1, min_rate=0)
    dive.probe.between_callbacks(dive.probe.node.destroy_publisher, camera)
    dive.report("its publisher has gone")
    dive.set(stale_after=100)
    dive.enhance(murky)
    level, *_ = dive.report("Enhancing")
    assert level == 0


def test_camera_restarts_renew_the_subscription_and_frames_go_on(dive, murky):
    def subscriptions():
        return [
            bytes(each.endpoint_gid) for each in dive.probe.node.get_subscriptions_info_by_topic(dive.topic("image"))
        ]

    dive.start(diagnostics_period=60, **ON_CPU)
    first = wait_until(subscriptions, "the subscription")
    for _ in range(4):
        assert subscriptions() == first
        camera = dive.probe.node.create_publisher(Image, dive.topic("image"), 1)
        wait_until(camera.get_subscription_count, "a subscriber")
        time.sleep(1)  # the node looks for cameras five times a second
        dive.probe.between_callbacks(dive.probe.node.destroy_publisher, camera)
    wait_until(lambda: len(now := subscriptions()) == 1 and now != first, "a new subscription")
    np.testing.assert_allclose(dive.enhance(murky), Enhancer(**ON_CPU)(murky), atol=1)
