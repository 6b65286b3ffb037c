"""Scenes on a vehicle and a topside computer: two network namespaces, joined by a veth pair.

Run one as `.ci/offline python two_computers.py SCENE ARGUMENT...`. It prints its result as JSON.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.bench.rig.camera import StockCamera
from uie_ros.bench.rig.child import ChildNode
from uie_ros.bench.rig.probe import Probe, image_message, values_of, wait_until
from uie_ros.bench.rig.viewer import Viewer
from uie_ros.ros.dds import node_profile_variables, profile_variables

VEHICLE, TOPSIDE = "10.9.0.1", "10.9.0.2"
LOCALHOST = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
ENVIRONMENTS = {  # what the user sets, and what of that the distribution honours
    "default": ({}, {}),
    "localhost": (LOCALHOST, LOCALHOST),
    "localhost_only": ({"ROS_LOCALHOST_ONLY": "1"},) * 2,
    "localhost_and_peers": (LOCALHOST | {"ROS_STATIC_PEERS": TOPSIDE},) * 2,
    "ignored_variable": (LOCALHOST, {}),
}
STOCK = dict(os.environ)
stack = ExitStack()


def start(*command, **arguments):
    process = stack.enter_context(subprocess.Popen(command, **arguments))
    stack.callback(process.terminate)
    return process


def start_scene(*arguments, on=(), variables=None):
    command = [*on, sys.executable, __file__, *arguments]
    return start(*command, env=STOCK | (variables or {}), stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def connect_topside(rate="1gbit"):
    """Return the prefix that runs a command topside."""
    script = "ip link set lo up && mount -t tmpfs tmpfs /dev/shm && echo && exec sleep infinity"
    holder = start("unshare", "-nm", "sh", "-c", script, stdout=subprocess.PIPE)
    holder.stdout.readline()
    topside = f"nsenter -t {holder.pid} -n -m"
    for command in (
        f"ip link add tether type veth peer name vehicle netns {holder.pid}",
        f"ip address add {VEHICLE}/24 dev tether",
        f"{topside} ip address add {TOPSIDE}/24 dev vehicle",
        "ip link set tether up",
        f"{topside} ip link set vehicle up",
        f"tc qdisc add dev tether root tbf rate {rate} burst 64kb limit 1500kb",  # a real interface's queue
    ):
        subprocess.run(command.split(), check=True)
    for command in ("ip link show tether", f"{topside} ip link show vehicle"):
        wait_until(lambda command=command: b"state UP" in subprocess.check_output(command.split()), "the link")
    return topside.split()


def bystander(name):
    """Run a node until standard input closes, then list the bystanders that it has discovered."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(name)
    print(flush=True)
    sys.stdin.read()
    return sorted(other for other in node.get_node_names() if other.startswith("on_"))


def discovery():
    """For each environment, whom a process discovers with no profile and with the node's."""
    topside = connect_topside()
    others = [
        start_scene("bystander", "on_vehicle"),
        start_scene("bystander", "on_topside", on=topside),
        start_scene("bystander", "on_topside_confined", on=topside, variables=LOCALHOST),
    ]
    observers = {
        name: [
            start_scene("bystander", name, variables=honoured | extra) for extra in ({}, node_profile_variables(set_))
        ]
        for name, (set_, honoured) in ENVIRONMENTS.items()
    }
    for process in (*others, *(process for pair in observers.values() for process in pair)):
        process.stdout.readline()
    time.sleep(7)  # two rounds of announcements
    return {name: [json.loads(process.communicate()[0]) for process in pair] for name, pair in observers.items()}


def remote_viewer(topic):
    """Subscribe until standard input closes, and count the frames."""
    frames, probe = [], stack.enter_context(closing(Probe()))
    kind, qos = (CompressedImage, qos_profile_sensor_data) if topic.endswith("compressed") else (Image, 5)
    probe.node.create_subscription(kind, topic, lambda _: frames.append(1), qos, raw=True)
    sys.stdin.read()
    return len(frames)


def start_vehicle(rate, reliable=True, size=(720, 1280), **parameters):
    node = stack.enter_context(closing(ChildNode("ros.enhance_node", {}, parameters)))
    frame = np.random.default_rng(0).integers((70, 90, 10), (82, 102, 22), (*size, 3), dtype=np.uint8)
    stack.enter_context(closing(StockCamera("/image", [image_message(frame)], rate, reliable)))
    os.environ.update(profile_variables(os.environ))
    return node, stack.enter_context(closing(Probe()))


def watch_locally(node, probe):
    viewer = Viewer(probe, "/enhanced/image")
    node.wait_until(viewer.delays.__len__, "an enhanced frame")
    viewer.watch(5)
    return viewer


def slow_viewer(topic, link_rate, camera_rate, viewers):
    """A viewer joins topside. `viewers` is "both" if there is one on the vehicle too."""
    topside, rate = connect_topside(link_rate), int(camera_rate)
    node, probe = start_vehicle(rate)
    local = watch_locally(node, probe) if viewers == "both" else None
    node.wait_until(lambda: int(values_of(probe.status("/enhance_node")).get("frames_processed", 0)), "a frame")
    before = probe.node.count_subscribers(topic)
    remote = start_scene("remote_viewer", topic, on=topside)
    wait_until(lambda: probe.node.count_subscribers(topic) > before, "the remote viewer")
    delivery = vars(local.watch(5 * rate)) if local else time.sleep(5)
    message = probe.status("/enhance_node").message
    return {"local": delivery, "remote_frames": json.loads(remote.communicate()[0]), "message": message}


def stock_camera(reliability):
    node, probe = start_vehicle(5, reliability == "reliable", (1080, 1920))
    return vars(watch_locally(node, probe).watch(20))


if __name__ == "__main__":
    with stack:
        print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])), flush=True)
