"""Where a live stream comes from or goes. `ros2 launch` imports this, so it needs nothing from pip."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from uie_ros.errors import InputError
from uie_ros.video.bitstream import H264, HEVC

# BlueOS writes udp:// and udp265:// for RTP.
_RTP_CODECS = {"rtp": H264, "udp": H264, "udp265": HEVC}
_RTSP = ("rtsp", "rtsps")
_FORMS = "udp://HOST:PORT, udp265://HOST:PORT, rtp://HOST:PORT, rtsp://HOST/PATH"


@dataclass(frozen=True)
class Address:
    """It prints without the user, password, path and query, since cameras take passwords in all of those."""

    kind: str  # "rtp", "rtsp" or "sdp"
    shown: str
    secret: str = field(repr=False)  # the whole URL, or the file's path
    host: str = field(default="", repr=False)
    port: int = field(default=0, repr=False)
    codec: str = H264

    def __str__(self) -> str:
        return self.shown


def is_url(text: str) -> bool:
    return re.match(r"\s*[a-zA-Z][\w+]+:/", text) is not None


def is_live(text: str) -> bool:
    return is_url(text) or text.lower().endswith(".sdp")


def parse_address(text: str, name: str, sending: bool = False) -> Address:
    """`name` is the setting's. No error repeats the text."""
    if is_live(text) and not is_url(text) and not sending:
        return Address("sdp", text, text)
    text = text.strip()
    try:
        url = urlsplit(text)
        host, port = url.hostname, url.port
    except ValueError:
        raise InputError(f"{name} has a bad host or port; in a password, write / ? # as %2F %3F %23") from None
    if not host or url.scheme not in (*_RTP_CODECS, *_RTSP):
        raise InputError(f"{name} must be one of {_FORMS}{'' if sending else ', or an .sdp file'}")
    place = url.netloc.rpartition("@")[2]
    if url.scheme in _RTSP:
        # With an @ further on, what looks like the host may be the start of a password.
        place = "..." if "@" in url.path + url.query + url.fragment else place
        return Address("rtsp", f"{url.scheme}://{place}", url.scheme + text[len(url.scheme) :])
    if not port or url.path.strip("/") or url.query or url.fragment or url.username or url.password:
        raise InputError(f"{name} must be {url.scheme}://HOST:PORT, with nothing more")
    return Address("rtp", f"{url.scheme}://{place}", text, host, port, _RTP_CODECS[url.scheme])


def check_no_loop(source: Address, target: Address) -> None:
    local = target.host in ("localhost", "::1", "0.0.0.0", source.host) or target.host.startswith("127.")
    if source.kind == target.kind == "rtp" and local and target.port - source.port in (0, 1):
        raise InputError(f"reading {source} takes ports {source.port} and {source.port + 1}, so send to another")
