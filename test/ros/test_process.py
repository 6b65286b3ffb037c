"""The executables, as processes."""

import itertools
import signal
import subprocess
import sys
import time
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray

from uie_ros import Enhancer
from uie_ros.bench.rig.camera import StockCamera
from uie_ros.bench.rig.loop import Loop, settle, wait_for_frame
from uie_ros.bench.rig.probe import image_message, values_of, wait_until
from uie_ros.datasets.images import find_images, read_bgr
from uie_ros.frames import decode
from uie_ros.metrics import quality_scores


def test_real_frames_on_a_remapped_topic_come_back_enhanced_and_scored(dive, data_dir):
    node = dive.spawn(remaps={"image": "/rov/cam/image_raw"}, smoothing=0, quality_rate=1000)
    images, scores = (
        dive.viewer("/rov/cam/enhanced/image"),
        dive.viewer("/rov/cam/enhanced/quality", DiagnosticArray),
    )
    camera = dive.camera("/rov/cam/image_raw")
    frames = [read_bgr(path) for kind in ("coastal", "deep") for path in find_images(data_dir / "unpaired" / kind)[:2]]
    node.wait_until(lambda: dive.send(camera, frames[0]) and not time.sleep(0.1) and images and scores, "output")
    time.sleep(0.3)

    with Enhancer() as enhancer:
        for frame in frames:
            output = dive.exchange(camera, images, frame)
            assert output.encoding == "bgr8"
            assert np.abs(decode(output).astype(int) - enhancer(frame)).max() <= 1
            assert np.abs(decode(output).astype(int) - frame).mean() > 2
            wait_until(lambda output=output: scores[-1].header == output.header, "the frame's scores")
            published = {key: float(value) for key, value in values_of(scores[-1].status[0]).items()}
            assert published == pytest.approx(quality_scores(frame, decode(output)), rel=1e-4)

    *_, values = dive.report(model="kln", frames_bad=0, frames_failed=0, **values_of(scores[-1].status[0]))
    assert values["backend"] in ("onnxruntime", "tensorrt")
    assert values["input_topic"] == "/rov/cam/image_raw"
    assert min(float(values[key]) for key in ("input_rate_hz", "output_rate_hz", "latency_ms")) > 0
    assert int(values["frames_processed"]) + int(values["frames_dropped"]) == int(values["frames_received"])


@pytest.mark.parametrize(("executable", "stop"), [("enhance_node", signal.SIGINT), ("stereo_node", signal.SIGTERM)])
def test_starts_with_no_parameters_and_stops_cleanly_in_mid_stream(dive, murky, executable, stop):
    node = dive.spawn(executable)
    sides = ("/left", "/right") if executable == "stereo_node" else ("",)
    wait_for_frame(node, [Loop(dive.probe, dive.namespace + side) for side in sides], image_message(murky))
    node.process.send_signal(stop)
    time.sleep(0.01)
    node.process.send_signal(stop)  # as under `ros2 launch`
    assert node.process.wait(2.9) == 0  # before the deadline at which it would be ended by force
    assert "Traceback" not in node.output
    assert "terminate" not in node.output


def test_six_megabyte_frames_arrive_with_the_shipped_profile(dive):
    node = dive.spawn(replay=True)
    loop, message = Loop(dive.probe, dive.namespace), image_message(np.full((1080, 1920, 3), 90, np.uint8))
    wait_for_frame(node, [loop], message)
    settle([loop])
    for count in range(1, 101):  # in step with the node, so that a busy machine loses nothing
        loop.send(message)
        wait_until(lambda count=count: len(loop.latencies) >= count, f"frame {count}", 10)
    dive.report(frames_lost=0, frames_dropped=0)


@pytest.mark.parametrize("clip", ["seabed.mp4", "ranch.gif"])
def test_a_stock_camera_s_real_frames_come_out_enhanced(dive, data_dir, clip):
    with av.open(str(data_dir / "clips" / clip)) as video:
        pictures = itertools.islice(video.decode(video=0), 8)
        frames = [picture.to_ndarray(width=1920, height=1080, format="bgr24") for picture in pictures]
    node, outputs = dive.spawn(remaps={"image": "image_raw"}, smoothing=0), dive.viewer()
    with closing(StockCamera(dive.topic("image_raw"), list(map(image_message, frames)), rate=5)):
        node.wait_until(lambda: len(outputs) >= len(frames), "enhanced frames")
    with Enhancer() as enhancer:
        for output in outputs:
            frame = frames[int(output.header.frame_id) % len(frames)]
            assert cv2.absdiff(decode(output), enhancer(frame)).max() <= 1
            assert cv2.absdiff(decode(output), frame).mean() > 2


def test_a_best_effort_camera_that_loses_frames_is_told_what_to_do(dive):
    dive.start(stale_after=1, diagnostics_period=0.3)
    frame = image_message(np.zeros((2160, 3840, 3), np.uint8))
    with closing(StockCamera(dive.topic("image"), [frame], rate=30, reliable=False)):
        level, message, _ = dive.report("from a best-effort camera, so make it reliable")
    assert level == 1
    assert "config/fastdds_localhost.xml" in message


def test_a_missing_package_names_the_interpreter_and_the_install_command():
    code = "import sys; sys.modules['cv2'] = None; from uie_ros.ros.enhance_node import main; main()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert f"{sys.executable} -m pip install opencv-python-headless" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_missing_model_ends_the_process_with_one_line(dive):
    node = dive.spawn(model="no such model.onnx")
    assert node.process.wait(60) == 1
    assert "'no such model.onnx' is neither a file nor a shipped model" in node.output
    assert "Traceback" not in node.output
