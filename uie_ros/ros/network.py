"""Keeps a viewer behind a slow link from holding up those on this computer, and reports it."""

import array
import fcntl
import os
import socket
import termios
from collections import deque
from contextlib import suppress
from pathlib import Path

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.utilities import get_rmw_implementation_identifier

from uie_ros.ros.dds import is_node_profile
from uie_ros.ros.health import Health

_SAMPLES = 10  # that a verdict on the link rests on
_BACKLOG_BYTES = 32768  # more than discovery and diagnostics ever leave waiting
_NO_NAME = "_NODE_NAME_UNKNOWN_"  # ROS says this until the name has crossed the link
_HOST = slice(2, 4)  # the bytes of a Fast DDS endpoint's id that stand for its computer


class Network:
    """Watches the UDP sockets that DDS opened with the node.

    One call publishes a frame to every viewer, so waiting for a full link delays them all. Not waiting costs the
    remote viewers the end of any frame that the send buffer cannot hold. The node's profile therefore never waits,
    and this class makes it wait while every viewer is remote, since nobody else can then be delayed.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._is_fast_dds = "fastrtps" in get_rmw_implementation_identifier()
        self._sockets = _udp_sockets()
        ours = self._is_fast_dds and is_node_profile(os.environ)
        self._senders = [each for each in self._sockets if ours and not os.get_blocking(each.fileno())]
        self._waits = not self._senders
        self._remote: list[str] = []
        self._samples: deque[tuple[bool, int]] = deque(maxlen=_SAMPLES)

    def maintain(self, publishers: list[Publisher]) -> None:
        viewers = [viewer for publisher in publishers for viewer in self._viewers(publisher)]
        self._remote = [name for name, is_local in viewers if not is_local]
        self._waits = not self._senders or 0 < len(self._remote) == len(viewers)
        for sender in self._senders:
            os.set_blocking(sender.fileno(), self._waits)
        if self._remote:
            self._samples.append((max(map(_unsent_bytes, self._sockets), default=0) > _BACKLOG_BYTES, _send_failures()))
        else:
            self._samples.clear()

    def inspect(self, health: Health) -> None:
        always_behind = sum(behind for behind, _ in self._samples) >= 0.8 * _SAMPLES
        keeps_failing = len({failures for _, failures in self._samples}) > 3
        if not (always_behind or keeps_failing):
            if self._remote and self._is_fast_dds and any(each.what == "Low output rate" for each in health.faults):
                health.warn("Remote viewer", f"part of the time goes on sending to {' and '.join(self._remote)}")
            return
        cure = "view the preview there, or lower jpeg_quality, preview_width or preview_rate"
        if self._waits:
            health.withdraw("Low input rate", "Low output rate")
            effect = "the node waits for it and drops frames"
        else:
            effect = "frames are lost there, but not on this computer"
            cure += "; on a fast link, raise net.core.wmem_max" if not always_behind else ""
        health.warn("Slow viewer", f"the network cannot keep up with {' or '.join(self._remote)}, so {effect}; {cure}")

    def close(self) -> None:
        for each in self._sockets:
            each.close()

    def _viewers(self, publisher: Publisher) -> list[tuple[str, bool]]:
        """Each viewer's description, and whether it is known to run on this computer."""
        if not publisher.get_subscription_count():
            return []
        hosts = {
            bytes(each.endpoint_gid[_HOST])
            for each in self._node.get_publishers_info_by_topic(publisher.topic)
            if self._is_fast_dds and each.node_name == self._node.get_name()
        }
        return [
            (
                f"{viewer.node_name.replace(_NO_NAME, 'a viewer')} on {publisher.topic}",
                bytes(viewer.endpoint_gid[_HOST]) in hosts,
            )
            for viewer in self._node.get_subscriptions_info_by_topic(publisher.topic)
        ]


def _udp_sockets() -> list[socket.socket]:
    """Copies of this process's UDP sockets."""
    sockets = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):  # the descriptor was closed meanwhile
            if link.is_socket():
                sockets.append(socket.socket(fileno=os.dup(int(link.name))))
    for other in (each for each in sockets if each.type != socket.SOCK_DGRAM):
        other.close()
    return [each for each in sockets if each.type == socket.SOCK_DGRAM]


def _unsent_bytes(sender: socket.socket) -> int:
    count = array.array("i", [0])
    fcntl.ioctl(sender, termios.TIOCOUTQ, count)
    return count[0]


def _send_failures() -> int:
    """How many datagrams this computer has dropped so far because a send buffer or an interface's queue was full."""
    names, counts = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if line[:4] == "Udp:")
    return int(counts[names.index("SndbufErrors")])
