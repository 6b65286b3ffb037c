import numpy as np
import pytest
from sensor_msgs.msg import Image

from uie_ros import Enhancer
from uie_ros.bench.rig.probe import wait_until
from uie_ros.frames import decode


@pytest.fixture
def rig(dive):
    def start(**parameters):
        dive.start(stereo=True, **parameters)
        viewers = [dive.viewer(f"{side}/enhanced/image") for side in ("left", "right")]
        return [dive.camera(f"{side}/image") for side in ("left", "right")], viewers

    return start


def exchange(dive, cameras, viewers, frames, stamps):
    seen = len(viewers[0])
    sent = [dive.send(*each, frame_id=side) for *each, side in zip(cameras, frames, stamps, "lr", strict=True)]
    wait_until(lambda: all(len(viewer) > seen for viewer in viewers), "a pair")
    assert [viewer[seen].header for viewer in viewers] == [message.header for message in sent]
    return [decode(viewer[seen]) for viewer in viewers]


def test_eyes_three_milliseconds_apart_keep_their_headers_and_an_orphan_is_counted(dive, rig, murky):
    cameras, viewers = rig()
    frames = murky, np.roll(murky, 9, axis=1)
    outputs = exchange(dive, cameras, viewers, frames, (1.0, 1.003))
    with Enhancer() as enhancer:
        assert np.array_equal(outputs, enhancer.pair(*frames, stamp=1.0))
    dive.send(cameras[0], murky, 1.033)
    exchange(dive, cameras, viewers, frames, (1.066, 1.069))
    *_, values = dive.report(frames_unpaired=1, frames_processed=2, left_frames_received=3)
    assert {"left_uiqm_input", "right_uciqe_output"} < values.keys()


def test_exact_pairing_refuses_an_offset_and_says_why(dive, rig, murky):
    cameras, viewers = rig(sync_tolerance=0, replay=True, diagnostics_period=0.2)
    for second in (1, 2):
        dive.send(cameras[0], murky, second)
        dive.send(cameras[1], murky, second + 0.003)
    exchange(dive, cameras, viewers, (murky, murky), (3, 3))
    dive.report("sync_tolerance (0 s)", frames_unpaired=4)


def test_a_bad_frame_in_one_camera_drops_both(dive, rig, murky):
    cameras, viewers = rig()
    dive.send(cameras[0], murky, 1)
    dive.send(cameras[1], Image(encoding="bgr8", width=4, height=4, step=12), 1)
    dive.report(dive.topic("right/image"), frames_bad=1)
    exchange(dive, cameras, viewers, (murky, murky), (2, 2))
    assert [len(viewer) for viewer in viewers] == [1, 1]


def test_a_light_blinking_in_one_camera_leaves_both_backgrounds_alike(dive, rig, murky):
    cameras, viewers = rig()
    lit = murky.copy()
    lit[:18, :32] = 255
    for step in range(8):
        left, right = exchange(dive, cameras, viewers, (lit if step % 2 else murky, murky), (step / 30,) * 2)
        assert np.abs(left.astype(int) - right)[60:, 100:].max() <= 1
