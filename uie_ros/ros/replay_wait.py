"""The program with which replay.launch.py waits for its node. It runs on the system's Python, with nothing from pip."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import ExternalShutdownException

_COUNTS = ("frames_received", "frames_processed", "frames_queued", "frames_in_progress")


def frame_counts(node_name: str) -> Iterator[dict[str, int]]:
    """The counts in each report of that node. They are empty while it is not active."""
    messages: list[DiagnosticArray] = []
    listener = rclpy.create_node("_replay_wait")
    listener.create_subscription(DiagnosticArray, "/diagnostics", messages.append, 10)
    while rclpy.ok():
        rclpy.spin_once(listener)
        for status in messages.pop().status if messages else ():
            if status.name.startswith(f"{node_name.lstrip('/')}:"):
                yield {each.key: int(each.value) for each in status.values if each.key in _COUNTS}


def main(node_name: str, state: str) -> None:
    """Return once the node is "active", or has "finished" every frame that it received."""
    rclpy.init()
    if state == "active":
        next(filter(None, frame_counts(node_name)), None)
        return
    for before, now in pairwise(frame_counts(node_name)):
        if now == before and not (now.get("frames_queued") or now.get("frames_in_progress")):
            if not now.get("frames_received"):
                sys.exit("No frame of the bag reached the node. Is `image` a topic in the bag?")
            return


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        main(*sys.argv[1:])
