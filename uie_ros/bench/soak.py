"""A long, troubled 1080p dive: `python -m uie_ros.bench.soak --seconds 600`.

Bad frames, size changes, parameter changes and camera restarts are mixed in. The node must keep publishing,
and its memory must be flat after the first minute.
"""

import itertools
import random
import statistics
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.bench.rig.child import ChildNode
from uie_ros.bench.rig.loop import Loop, paced, settle, wait_for_frame
from uie_ros.bench.rig.probe import Probe, image_message, values_of
from uie_ros.memory import keep_freed_memory
from uie_ros.model import shipped_models
from uie_ros.ros.dds import confine_to_this_host

RATE = 30
_NODE = "/soak/enhance_node"
_ODD_SHAPES = ((1216, 1936, 3), (479, 641, 3), (1080, 1920), (720, 1280, 3))
_MOST_GROWTH = 0.03


@dataclass(frozen=True)
class Second:
    sent: int  # good frames
    received: int
    megabytes: float


def soak(seconds: int, on_second: Callable[[list[Second]], None]) -> tuple[list[Second], dict[str, str]]:
    """Return what happened in each second, and the node's last diagnostics."""
    chance = random.Random(0)
    usual, odd = _picture((1080, 1920, 3)), [_picture(shape) for shape in _ODD_SHAPES]
    bad = [Image(height=1080, width=1920, step=5760, encoding=name) for name in ("bgr8", "32FC1", "sonar")]
    history: list[Second] = []
    with closing(Probe()) as probe, closing(ChildNode("ros.enhance_node", {"__ns": "/soak"}, {})) as node:
        loop = Loop(probe, "/soak")
        probe.node.create_subscription(
            CompressedImage, "/soak/enhanced/preview/image/compressed", lambda _: None, 1, raw=True
        )
        wait_for_frame(node, [loop], usual)
        settle([loop])
        for trouble in itertools.islice(itertools.cycle(("bad", "size", "parameters", "restart", "")), seconds):
            frames = [usual] * RATE
            if trouble == "bad":
                frames[5:8] = bad
            elif trouble == "size":
                frames[10:20] = [chance.choice(odd)] * 10
            elif trouble == "parameters":
                probe.set_parameters(_NODE, **_random_parameters(chance))
            elif trouble == "restart":
                loop.restart_camera()
            before = len(loop.latencies)
            for frame in paced(frames, RATE):
                loop.send(frame)
            sent = sum(bool(frame.data) for frame in frames)
            history.append(Second(sent, len(loop.latencies) - before, node.megabytes()))
            on_second(history)
        return history, values_of(probe.status(_NODE))


def _picture(shape: tuple[int, ...]) -> Image:
    patches = np.random.default_rng(0).integers(20, 200, (18, 32, *shape[2:]), dtype=np.uint8)
    return image_message(cv2.resize(patches, shape[1::-1], interpolation=cv2.INTER_CUBIC))


def _random_parameters(chance: random.Random) -> dict[str, Any]:
    return {
        "model": chance.choice([name for name in shipped_models() if not name.endswith("-image")]),
        "threads": chance.choice((0, 1, 2)),
        "strength": chance.random(),
        "contrast": chance.random(),
        "smoothing": chance.random(),
        "freeze": chance.random() < 0.2,
        "bypass": chance.random() < 0.1,
        "preview_width": chance.choice((320, 480, 640)),
    }


def _print_each_minute(history: list[Second]) -> None:
    if len(history) % 60 == 0:
        minute = history[-60:]
        share = sum(second.received for second in minute) / sum(second.sent for second in minute)
        print(f"minute {len(history) // 60}: {share:.1%} delivered, {_memory(minute):.0f} MB", flush=True)


def _memory(history: list[Second]) -> float:
    return statistics.median(second.megabytes for second in history)


def main(seconds: Annotated[int, typer.Option(min=120, help="Length of the run.")] = 600) -> None:
    confine_to_this_host()
    keep_freed_memory()
    history, diagnostics = soak(seconds, _print_each_minute)
    silent = sum(second.received == 0 for second in history)
    growth = _memory(history[-30:]) / _memory(history[60:90]) - 1
    print(", ".join(f"{key} {value}" for key, value in diagnostics.items() if key.startswith("frames_")))
    print(f"{silent} seconds without output; memory changed by {growth:+.1%} after the first minute")
    if silent or growth > _MOST_GROWTH:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
