import os
import shlex
import shutil
from types import SimpleNamespace

import pytest

from uie_ros.doctor import dds
from uie_ros.resources import share_path

FULL_HD, EIGHT_K = 1920 * 1080 * 3, 7680 * 4320 * 3
SHIPPED = share_path("config", "fastdds.xml")


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("FAST", "RMW_", "ROS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2**32))


@pytest.fixture
def limit_receive_buffer(monkeypatch, tmp_path):
    monkeypatch.setattr("uie_ros.ros.dds.RECEIVE_BUFFER_LIMIT", tmp_path / "rmem_max")
    return lambda limit: (tmp_path / "rmem_max").write_text(f"{limit}\n")


def levels(frame_bytes=FULL_HD):
    return [finding.level for finding in dds.check_dds(frame_bytes)]


def test_a_large_receive_buffer_serves_any_camera_whose_frames_fit(monkeypatch, limit_receive_buffer):
    limit_receive_buffer(4 << 20)
    assert (levels(), levels(EIGHT_K)) == (["ok"], ["note"])
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    assert levels() == ["note"]


def test_following_the_advice_serves_a_best_effort_camera(monkeypatch, limit_receive_buffer):
    limit_receive_buffer(212992)
    (finding,) = dds.check_dds(FULL_HD)
    assert finding.level == "note"
    for assignment in shlex.split(finding.text.partition("export ")[2]):
        monkeypatch.setenv(*assignment.split("=", 1))
    assert levels() == ["ok"]
    assert levels(EIGHT_K) == ["warn"]


@pytest.mark.parametrize(
    ("edit", "level"),
    [
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), "ok"),
        (lambda text: text.replace(' xmlns="', ' about="'), "ok"),
        (lambda text: text.replace(' is_default_profile="true"', ""), "warn"),
        (lambda text: text.replace("segment_size", "maxMessageSize"), "warn"),
        (lambda text: text[:-20], "fail"),
    ],
)
def test_a_users_own_profile_is_judged(monkeypatch, tmp_path, edit, level):
    profile = tmp_path / "my profile.xml"
    profile.write_bytes(edit(SHIPPED.read_text()).encode())
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))
    assert levels() == [level]


def test_a_profile_that_is_not_there_fails(monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "absent.xml")
    assert levels() == ["fail"]


@pytest.mark.parametrize(("distro", "level"), [("humble", "note"), ("jazzy", "note"), ("lyrical", "ok")])
def test_only_fast_dds_3_reads_the_new_variable(monkeypatch, limit_receive_buffer, distro, level):
    limit_receive_buffer(212992)
    monkeypatch.setenv("ROS_DISTRO", distro)
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", str(SHIPPED))
    assert levels() == [level]


def test_a_profile_in_the_working_folder_counts():
    shutil.copy(SHIPPED, "DEFAULT_FASTRTPS_PROFILES.xml")
    assert levels() == ["ok"]


def test_a_containers_small_shared_memory_is_noticed(monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(SHIPPED))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=64 * 2**20))
    assert "--shm-size" in list(dds.check_dds(FULL_HD))[-1].text


@pytest.mark.parametrize(("limit", "level"), [(212992, "warn"), (2**31 - 1, "note")])
def test_cyclone_needs_a_large_receive_buffer(monkeypatch, limit_receive_buffer, limit, level):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp")
    limit_receive_buffer(limit)
    assert levels() == [level]
