"""Sets DDS up through environment variables, which are read when a process creates its first node."""

import os
from collections.abc import Mapping
from pathlib import Path

from uie_ros.resources import share_path

LARGE_RECEIVE_BUFFER = 4 << 20  # Linux doubles it, which makes room for a 1080p colour frame
RECEIVE_BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # Fast DDS 2 and 3
_TRANSPORT_VARIABLES = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
_PROFILES_IN_WORKING_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI")


def profile_variables(environment: Mapping[str, str], profile: str = "fastdds.xml") -> dict[str, str]:
    """What to add to a process's environment so that it can send large frames, unless Fast DDS is set up already."""
    if any(map(environment.get, _TRANSPORT_VARIABLES)) or any(
        Path(name).exists() for name in _PROFILES_IN_WORKING_FOLDER
    ):
        return {}
    return dict.fromkeys(_PROFILE_VARIABLES, str(share_path("config", _suitable(profile, environment))))


def _suitable(profile: str, environment: Mapping[str, str]) -> str:
    """ROS does not restrict a profile's own network transport, so a confined process gets the profile with none."""
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1" or environment.get(_RANGE_VARIABLE) == "LOCALHOST"
    return "fastdds_localhost.xml" if confined else profile


def node_profile_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The same for a node, which must also receive large frames and serve viewers on other computers."""
    over_udp = receive_buffer_limit() >= LARGE_RECEIVE_BUFFER
    return profile_variables(environment, "fastdds_node_udp.xml" if over_udp else "fastdds_node.xml")


def is_node_profile(environment: Mapping[str, str]) -> bool:
    return Path(environment.get(_PROFILE_VARIABLES[0], "")).name in ("fastdds_node.xml", "fastdds_node_udp.xml")


def without_profile(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _TRANSPORT_VARIABLES}


def receive_buffer_limit() -> int:
    """The largest receive buffer that a socket may ask for, or 0 in a container that older kernels hide it from."""
    return int(RECEIVE_BUFFER_LIMIT.read_text()) if RECEIVE_BUFFER_LIMIT.exists() else 0


def loss_advice(middleware: str, reliable: bool) -> str:
    """What to do about large frames that a camera sends and the node does not receive."""
    raise_limit = f"raise net.core.rmem_max to {4 * LARGE_RECEIVE_BUFFER}"
    if "cyclonedds" in middleware:
        return f"for large frames, {raise_limit} and set SocketReceiveBufferSize in the file that CYCLONEDDS_URI names"
    if "fastrtps" not in middleware:
        return f"check the link, and the settings of {middleware} for large messages"
    profile = f"give the camera's process the DDS profile config/{_suitable('fastdds.xml', os.environ)}"
    if is_node_profile(os.environ) and receive_buffer_limit() < 4 * LARGE_RECEIVE_BUFFER:
        profile = f"{raise_limit} and restart the node"
    if reliable:
        return f"the processor or the link may be full; if not, {profile}"
    return f"large frames are easily lost from a best-effort camera, so make it reliable, or {profile}"


def confine_to_this_host() -> None:
    """Keep this process and its children off the network, and out of the domain that a vehicle may be on."""
    for name in (*_TRANSPORT_VARIABLES, *_PEER_VARIABLES):
        os.environ.pop(name, None)
    os.environ[_RANGE_VARIABLE] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"  # later distributions warn about this name
    free = [str(domain) for domain in range(1, 101) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = free[os.getpid() % len(free)]
    os.environ.update(profile_variables(os.environ))
