from xml.etree import ElementTree

import pytest

from uie_ros.resources import share_path
from uie_ros.ros.dds import loss_advice, node_profile_variables, profile_variables


@pytest.mark.parametrize(
    ("environment", "profile"),
    [
        ({}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "0", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastdds_localhost.xml"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, "fastdds_localhost.xml"),
    ],
)
def test_the_profile_never_opens_a_confined_host_to_the_network(environment, profile):
    assert set(profile_variables(environment).values()) == {str(share_path("config", profile))}


def test_the_user_s_own_set_up_is_left_alone(tmp_path, monkeypatch):
    for name in (
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "FASTDDS_BUILTIN_TRANSPORTS",
    ):
        assert profile_variables({name: "theirs"}) == {}
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert profile_variables({}) == {}


@pytest.mark.parametrize(
    ("limit", "profile"),
    [("212992", "fastdds_node.xml"), ("4194304", "fastdds_node_udp.xml"), (None, "fastdds_node.xml")],
)
def test_a_node_reads_over_udp_only_if_a_frame_fits_the_receive_buffer(monkeypatch, tmp_path, limit, profile):
    monkeypatch.setattr("uie_ros.ros.dds.RECEIVE_BUFFER_LIMIT", tmp_path / "rmem_max")
    if limit:
        (tmp_path / "rmem_max").write_text(limit)
    assert set(node_profile_variables({}).values()) == {str(share_path("config", profile))}


def test_the_profiles_agree_on_the_transports_that_they_share():
    def transports(name):
        descriptors = ElementTree.parse(share_path("config", name)).findall(".//{*}transport_descriptor")
        return {each.findtext("{*}type"): [(item.tag, item.text) for item in each] for each in descriptors}

    node = transports("fastdds_node.xml")
    assert node == transports("fastdds_node_udp.xml")
    assert transports("fastdds_localhost.xml") == {"SHM": node["SHM"]}
    assert transports("fastdds.xml")["SHM"] == node["SHM"]


@pytest.mark.parametrize(
    ("middleware", "named"),
    [
        ("rmw_fastrtps_cpp", "config/fastdds"),
        ("rmw_cyclonedds_cpp", "CYCLONEDDS_URI"),
        ("rmw_zenoh_cpp", "rmw_zenoh_cpp"),
    ],
)
def test_advice_is_for_the_middleware_in_use(middleware, named):
    advice = loss_advice(middleware, reliable=False)
    assert named in advice
    assert ("fastdds" in advice) == (middleware == "rmw_fastrtps_cpp")
