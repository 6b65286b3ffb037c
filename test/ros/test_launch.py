"""The launch files, under the real `ros2 launch`. They need the package built with colcon and sourced."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter

from uie_ros.bench.rig.probe import wait_until
from uie_ros.bench.rig.rtp import free_address
from uie_ros.settings import DEFAULT_MODEL

pytest.importorskip("launch_ros", reason="launch_ros is not installed")
if subprocess.run(["ros2", "pkg", "prefix", "uie_ros"], capture_output=True).returncode:
    pytest.skip("launch_ros finds the package only after a colcon build", allow_module_level=True)


def command(file, arguments):
    package = [] if isinstance(file, Path) else ["uie_ros"]
    return ["ros2", "launch", *package, file, *(f"{name}:={value}" for name, value in arguments.items())]


@contextmanager
def launched(dive, file, **arguments):
    line = command(file, {"namespace": dive.namespace, **arguments})
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, start_new_session=True) as launch:
        try:
            yield launch
        finally:
            if launch.poll() is None:
                os.killpg(launch.pid, signal.SIGINT)  # Ctrl-C reaches the whole group.
            print(output := launch.communicate(timeout=30)[0])
    assert "_node-1]: process has finished cleanly" in output


def failure(file, **arguments):
    """What a launch prints that must fail by itself."""
    result = subprocess.run(command(file, arguments), capture_output=True, text=True, timeout=120)
    assert result.returncode == 1, result.stdout
    assert "Traceback" not in result.stdout + result.stderr
    return result.stdout


def parameters(dive, node, *names):
    answer = dive.probe.call(GetParameters, f"{dive.namespace}/{node}/get_parameters", names=names)
    return [Parameter.from_parameter_msg(ParameterMessage(value=value)).value for value in answer.values]


def keep_sending(dive, cameras, viewers, frame):
    def answered():
        for camera in cameras:
            dive.send(camera, frame, stamp=1)
        dive.probe.status(dive.name)
        return all(viewers)

    wait_until(answered, "output")


def test_the_bluerov2_recipe_goes_from_camera_to_pilot(dive, peers):
    source, (target, next_picture) = free_address(), peers.viewer()
    peers.gstreamer_camera(source.port)
    file = peers.folder / "mine.yaml"
    file.write_text(f"/**:\n  ros__parameters: {{source: '{source}'}}\n")
    with launched(dive, "bluerov2.launch.py", params_file=file, stream_to=target):
        assert next_picture().shape == (180, 320, 3)
        assert parameters(dive, "enhance_node", "source", "stream_to") == [str(source), str(target)]


def test_arguments_override_a_parameter_file_that_names_the_node(dive, murky, tmp_path):
    file = tmp_path / "my dive.yaml"
    file.write_text(
        f"{dive.namespace}/enhance_node:\n  ros__parameters: {{model: dbfnet}}\n"
        "/**:\n  ros__parameters: {backend: tensorrt, strength: 0.5, contrast: 0.1}\n"
    )
    dive.name = f"{dive.namespace}/enhance_node"
    overrides = {"backend": "onnxruntime", "strength": 1, "threads": 1}
    with launched(dive, "enhance.launch.py", image="cam/image_raw", params_file=file, **overrides):
        keep_sending(dive, [dive.camera("cam/image_raw")], [dive.viewer("cam/enhanced/image")], murky)
        values = parameters(dive, "enhance_node", "model", "contrast", *overrides)
        assert values == ["dbfnet", 0.1, *overrides.values()]


def test_the_manuals_two_cameras_take_nothing_from_each_other_or_their_parent(dive, murky, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/nodes.md").read_text().partition("## Launch files")[2]
    parent = tmp_path / "rov.launch.xml"
    parent.write_text(re.search(r"```xml\n(.*?)```", manual, re.DOTALL)[1].replace('"rov"', f'"{dive.namespace}"'))
    with launched(dive, parent, device="/dev/video0"):
        for name in ("front", "down"):
            dive.name = f"{dive.namespace}/enhance_{name}"
            dive.report(input_topic=dive.topic(f"{name}/image_raw"))
        assert parameters(dive, "enhance_front", "model", "strength") == ["dbfnet", 1.0]
        assert parameters(dive, "enhance_down", "model", "strength") == [DEFAULT_MODEL, 0.7]


@pytest.mark.parametrize(
    ("file", "arguments", "reason"),
    [
        ("enhance.launch.py", {"params_file": "/no/such.yaml"}, "cannot read params_file /no/such.yaml"),
        ("enhance.launch.py", {"params_file": __file__}, "params_file"),
        ("stereo.launch.py", {"strenght": 0.3}, "did you mean 'strength'"),
        ("enhance.launch.py", {"strength": 3}, "strength must be between"),
        ("replay.launch.py", {"bag": "/no/such"}, "there is no bag at '/no/such'"),
        ("replay.launch.py", {"bag": "/", "model": "absent"}, "neither a file nor a shipped model"),
    ],
)
def test_a_mistake_ends_the_launch_with_its_reason(probe, file, arguments, reason):
    assert reason in failure(file, **arguments)


def test_a_node_that_dies_is_respawned(dive, murky):
    dive.name = f"{dive.namespace}/enhance_node"
    with launched(dive, "enhance.launch.py", respawn=True) as launch:
        (first,) = wait_until(psutil.Process(launch.pid).children, "the node")
        first.kill()
        keep_sending(dive, [dive.camera("image")], [dive.viewer()], murky)


def test_stereo(dive, murky):
    dive.name = f"{dive.namespace}/stereo_node"
    with launched(
        dive, "stereo.launch.py", left="a/image_rect", right="b/image_rect", model="dbfnet", use_sim_time=True
    ):
        viewers = [dive.viewer(f"{eye}/enhanced/image") for eye in "ab"]
        keep_sending(dive, [dive.camera(f"{eye}/image_rect") for eye in "ab"], viewers, murky)
        assert parameters(dive, "stereo_node", "model", "use_sim_time") == ["dbfnet", True]


def test_replay_loses_no_frame_of_a_bag_and_then_ends(dive, record, stream):
    messages = stream()
    viewer = dive.viewer()
    # At native resolution the node is slower than the bag, so frames are still queued when the player ends.
    slow = {"model": "dbfnet-image", "resolution": "native", "diagnostics_period": 0.5}
    with launched(dive, "replay.launch.py", bag=record({dive.topic("image"): messages}), **slow) as launch:
        assert parameters(dive, "enhance_node", "replay", "use_sim_time") == [True, True]
        assert launch.wait(120) == 0
    assert [message.header for message in viewer] == [message.header for message in messages]


def test_replay_fails_if_the_bag_lacks_the_topic(dive, record, stream):
    bag = record({dive.topic("other"): stream()})
    assert "Is `image` a topic in the bag?" in failure("replay.launch.py", bag=bag, namespace=dive.namespace)


def test_a_misspelt_parameter_in_the_file_is_named(dive, tmp_path):
    (tmp_path / "dive.yaml").write_text("/**:\n  ros__parameters: {strenght: 0.5}\n")
    with launched(dive, "enhance.launch.py", params_file=tmp_path / "dive.yaml") as launch:
        line = next(line for line in launch.stdout if "strenght" in line or "No input" in line)
        assert "strenght" in line
        assert "strength" in line
