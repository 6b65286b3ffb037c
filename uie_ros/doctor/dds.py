"""Whether a camera driver started from this shell could deliver large frames to a node."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from uie_ros.doctor.finding import Finding
from uie_ros.ros.dds import node_profile_variables, profile_variables, receive_buffer_limit

_PROCESSES = 3  # a camera, the node and a viewer


def check_dds(frame_bytes: int) -> Iterator[Finding]:
    middleware = os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if "fastrtps" in middleware:
        yield from _check_fast_dds(frame_bytes)
    elif "cyclonedds" in middleware:
        yield _check_cyclone(frame_bytes)
    else:
        yield Finding("note", "DDS", f"{middleware} is not checked; watch the input rate in /diagnostics")


def _check_fast_dds(frame_bytes: int) -> Iterator[Finding]:
    ros_variables = {key: value for key, value in os.environ.items() if key.startswith("ROS_")}
    shipped = profile_variables(ros_variables)
    exports = " ".join(f"{name}={shlex.quote(path)}" for name, path in shipped.items())
    advice = f" Before starting the camera driver or bag player: export {exports}" if shipped else ""
    profile = _profile_in_use()
    if profile is None:
        over_udp = any(path.endswith("_udp.xml") for path in node_profile_variables(ros_variables).values())
        if over_udp and frame_bytes <= 2 * receive_buffer_limit():
            yield Finding("ok", "DDS", "a camera needs no profile, whether it is reliable or best effort")
        else:
            needs = "a reliable camera needs no profile, but a best-effort one loses most large frames without it"
            yield Finding("note", "DDS", f"{needs}.{advice}")
        return
    try:
        segment = _segment_size(profile)
    except (OSError, ValueError, ElementTree.ParseError) as error:
        yield Finding("fail", "DDS", f"the profile {profile} cannot be read: {error}.{advice}")
        return
    if segment < 2 * frame_bytes:
        needed = f"a shared-memory segment_size of at least {2 * frame_bytes}, which holds two frames"
        yield Finding("warn", "DDS", f"the default participant of {profile} lacks {needed}.{advice}")
        return
    yield Finding("ok", "DDS", f"{profile} holds {segment // frame_bytes} frames in shared memory")
    free, wanted = shutil.disk_usage("/dev/shm").free, _PROCESSES * segment
    if free < wanted:
        yield Finding(
            "warn",
            "DDS",
            f"/dev/shm has {free >> 20} MiB free, and a camera, the node and a viewer need {wanted >> 20}."
            " Start a container with --ipc=host or a larger --shm-size",
        )


def _profile_in_use() -> Path | None:
    # Fast DDS 3, which came with Kilted, renamed the variable and the file. Version 2 ignores the new names.
    is_version_3 = os.environ.get("ROS_DISTRO", "") >= "kilted"
    for product in ("FASTDDS", "FASTRTPS") if is_version_3 else ("FASTRTPS",):
        if chosen := os.environ.get(f"{product}_DEFAULT_PROFILES_FILE"):
            return Path(chosen)
        if (beside := Path(f"DEFAULT_{product}_PROFILES.xml")).exists():
            return beside
    return None


def _segment_size(profile: Path) -> int:
    """The largest shared-memory segment among the transports that the default participant uses."""
    root = ElementTree.parse(profile).getroot()
    transports = root.iterfind(".//{*}participant[@is_default_profile='true']//{*}userTransports/{*}transport_id")
    used = {transport.text for transport in transports}
    sizes = (
        int(descriptor.findtext("{*}segment_size", "0"))
        for descriptor in root.iterfind(".//{*}transport_descriptor")
        if descriptor.findtext("{*}transport_id") in used
    )
    return max(sizes, default=0)


def _check_cyclone(frame_bytes: int) -> Finding:
    limit, wanted = receive_buffer_limit(), 2 * frame_bytes
    setting = f"set SocketReceiveBufferSize to at least {wanted} in the file that CYCLONEDDS_URI names"
    if limit < wanted:
        raise_limit = f"sudo sysctl -w net.core.rmem_max={wanted}"
        return Finding("warn", "DDS", f"Cyclone DDS will lose large frames. Run {raise_limit}, and {setting}")
    return Finding("note", "DDS", f"net.core.rmem_max is large enough for Cyclone DDS; also {setting}")
