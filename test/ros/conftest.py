"""Nodes on real rclpy and DDS, confined to this host. Most run in this process, which is quicker."""

import itertools
import threading
from contextlib import ExitStack, closing

import cv2
import numpy as np
import pytest
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.bench.rig.child import ChildNode, ros_arguments
from uie_ros.bench.rig.probe import Probe, image_message, values_of, wait_until
from uie_ros.frames import decode, stamp_seconds
from uie_ros.ros.dds import confine_to_this_host
from uie_ros.ros.node import EnhancerNode

QUICK_REPORTS = {"diagnostics_period": 0.05, "min_rate": 0, "stale_after": 100}
_namespaces = (f"/dive{number}" for number in itertools.count())


class Dive:
    """One test's namespace: a node, and the cameras and viewers around it. Names are relative to it."""

    def __init__(self, probe, stack):
        self.probe = probe
        self.namespace = next(_namespaces)
        self._stack = stack
        self._stamps = itertools.count(1000)
        self._camera = self._viewer = None

    def start(self, stereo=False, remaps=None, arguments=(), **parameters):
        name, sides = ("stereo_node", ("left", "right")) if stereo else ("enhance_node", ("",))
        arguments = [*ros_arguments(remaps or {}, QUICK_REPORTS | parameters), *arguments]
        context = self.probe.context
        self.name = f"{self.namespace}/{name}"
        self.node = EnhancerNode(name, sides, context=context, namespace=self.namespace, cli_args=arguments)
        self._stack.callback(self.node.destroy_node)
        self.node.start()
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(self.node)
        thread = threading.Thread(target=executor.spin)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(executor.shutdown)
        return self

    def spawn(self, executable="enhance_node", remaps=None, **parameters):
        self.name = f"{self.namespace}/{executable}"
        child = ChildNode(f"ros.{executable}", {"__ns": self.namespace, **(remaps or {})}, parameters)
        return self._stack.enter_context(closing(child))

    def topic(self, name):
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    def camera(self, topic="image", kind=Image, qos=100, matched=True):
        publisher = self.probe.node.create_publisher(kind, self.topic(topic), qos)
        self._stack.callback(self.probe.between_callbacks, self.probe.node.destroy_publisher, publisher)
        if matched:
            wait_until(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def viewer(self, topic="enhanced/image", kind=Image, qos=100):
        """A list that fills with the topic's messages."""
        messages = []
        subscription = self.probe.node.create_subscription(kind, self.topic(topic), messages.append, qos)
        self._stack.callback(self.probe.between_callbacks, self.probe.node.destroy_subscription, subscription)
        return messages

    def send(self, camera, frame, stamp=None, frame_id="camera"):
        message = image_message(frame, camera.msg_type is CompressedImage) if hasattr(frame, "shape") else frame
        nanoseconds = round(1e9 * (next(self._stamps) / 30 if stamp is None else stamp))
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, 10**9)
        message.header.frame_id = frame_id
        camera.publish(message)
        return message

    def exchange(self, camera, viewer, frame, stamp=None):
        """Send one frame and return the message that comes of it."""
        seen = len(viewer)
        sent = self.send(camera, frame, stamp)
        (received,) = wait_until(lambda: viewer[seen:], "an output", 60)
        assert received.header == sent.header
        return received

    def enhance(self, frame, stamp=None):
        """Pass one frame from `image` to `enhanced/image`, and return its pixels."""
        if self._camera is None:
            self._viewer, self._camera = self.viewer(), self.camera()
        return decode(self.exchange(self._camera, self._viewer, frame, stamp))

    def set(self, **parameters):
        return self.probe.set_parameters(self.name, **parameters)

    def report(self, saying="", **values):
        """Wait for diagnostics that contain this text and these values. Return level, message and values."""
        seen = []

        def matches():
            seen.append(self.probe.status(self.name))
            expected = {key: str(value) for key, value in values.items()}
            return saying in seen[-1].message and expected.items() <= values_of(seen[-1]).items()

        try:
            wait_until(matches, f"{saying} {values}", 20)
        finally:
            print(seen[-1:])
        return seen[-1].level[0], seen[-1].message, values_of(seen[-1])


@pytest.fixture(scope="session")
def probe():
    confine_to_this_host()
    with closing(Probe()) as probe:
        yield probe


@pytest.fixture
def dive(probe):
    with ExitStack() as stack:
        yield Dive(probe, stack)


@pytest.fixture
def murky():
    """A small, smooth, green-blue scene."""
    patches = np.random.default_rng(1).integers((70, 90, 10), (140, 170, 50), (9, 16, 3), dtype=np.uint8)
    return cv2.resize(patches, (320, 180), interpolation=cv2.INTER_CUBIC)


@pytest.fixture
def record(tmp_path):
    """Writes `{topic: messages}` as a ROS 2 bag, each message at the time of its stamp."""

    def write(topics):
        types = get_typestore(Stores.ROS2_JAZZY)
        with Writer(tmp_path / "my dive", version=8) as bag:
            for topic, messages in topics.items():
                kind = f"sensor_msgs/msg/{type(messages[0]).__name__}"
                connection = bag.add_connection(topic, kind, typestore=types)
                for message in messages:
                    bag.write(connection, round(1e9 * stamp_seconds(message.header)), serialize_message(message))
        return tmp_path / "my dive"

    return write


@pytest.fixture
def stream(murky):
    """Makes a dozen stamped messages of a drifting, darkening scene."""

    def make(compressed=False, shift=0):
        frames = (np.roll(murky, 7 * step + shift, axis=1) // (1 + step // 8) + step for step in range(12))
        messages = [image_message(frame, compressed) for frame in frames]
        for step, message in enumerate(messages):
            message.header.stamp.sec, message.header.stamp.nanosec = 1_700_000_000, step * 33_333_333
        return messages

    return make
