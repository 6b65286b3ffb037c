"""The node under ROS's default settings, on a network of its own that has a second computer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from uie_ros.ros.dds import LARGE_RECEIVE_BUFFER, receive_buffer_limit, without_profile

HERE = Path(__file__).resolve().parent
OFFLINE = HERE.parents[1] / ".ci" / "offline"

if subprocess.run([OFFLINE, "tc", "qdisc", "show"], capture_output=True).returncode:
    pytest.skip("network namespaces or iproute2 are not available", allow_module_level=True)


def play(*scene):
    environment = {
        name: value
        for name, value in without_profile(os.environ).items()
        if name not in ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY")
    }
    command = [OFFLINE, sys.executable, HERE / "two_computers.py", *scene]
    return json.loads(subprocess.check_output(command, env=environment, timeout=300))


def test_the_profile_never_changes_who_is_discovered():
    seen = play("discovery")
    for environment, (without, with_profile) in seen.items():
        assert with_profile == without, environment
    assert seen["default"][1] == seen["ignored_variable"][1] == ["on_topside", "on_vehicle"]
    if os.environ.get("ROS_DISTRO") != "humble":  # which has neither variable
        assert seen["localhost"][1] == ["on_vehicle"]
        assert seen["localhost_and_peers"][1] == ["on_topside", "on_topside_confined", "on_vehicle"]


def test_full_hd_frames_of_a_reliable_stock_camera_arrive():
    assert play("stock_camera", "reliable")["percent"] >= 98


@pytest.mark.skipif(receive_buffer_limit() < LARGE_RECEIVE_BUFFER, reason="net.core.rmem_max is under 4 MiB")
def test_so_do_a_best_effort_camera_s_where_the_system_allows_a_large_receive_buffer():
    assert play("stock_camera", "best_effort")["percent"] >= 98


@pytest.mark.parametrize(("topic", "link"), [("/enhanced/image", "20mbit"), ("/enhanced/image/compressed", "8mbit")])
def test_a_viewer_behind_a_slow_link_starves_nobody_and_is_named(topic, link):
    result = play("slow_viewer", topic, link, "10", "both")
    assert result["local"]["percent"] >= 95
    assert result["message"].startswith("Slow viewer: the network cannot keep up with")
    assert f" on {topic}, so frames are lost there, but not on this computer" in result["message"]


def test_a_slow_viewer_that_is_the_only_one_gets_whole_frames():
    result = play("slow_viewer", "/enhanced/image/compressed", "8mbit", "10", "remote")
    assert result["remote_frames"] >= 4
    assert "Slow viewer" in result["message"]
    assert "Low" not in result["message"]


def test_a_link_that_keeps_up_is_not_blamed():
    result = play("slow_viewer", "/enhanced/preview/image/compressed", "80mbit", "10", "both")
    assert result["remote_frames"] >= 25
    assert "Slow viewer" not in result["message"]
