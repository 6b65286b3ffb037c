"""Reads packets from RTP and RTSP through FFmpeg."""

import io
import ipaddress
import socket
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from uie_ros.errors import InputError
from uie_ros.settings import MAX_PIXELS
from uie_ros.video.address import Address
from uie_ros.video.bitstream import H264, codec_named
from uie_ros.video.reading import ANY_TAGS

SILENCE_SECONDS = 2.0  # after which a camera is taken to have gone
_RTSP_OPEN_SECONDS = 5.0
_OPTIONS = {
    "probesize": "32",  # The decoder finds out the rest, so that no frames pile up meanwhile.
    "analyzeduration": "1",
    "fpsprobesize": "0",
    "max_pixels": str(MAX_PIXELS),
    "buffer_size": str(4 << 20),  # A key frame comes in one burst.
    # FFmpeg's queue waits for each lost packet, and rejects a restarted camera's packets as late.
    "reorder_queue_size": "0",
}


class Received(NamedTuple):
    codec: str
    data: bytes
    seconds: float | None  # by the camera's clock


def read_sdp(address: Address) -> bytes:
    try:
        text = Path(address.secret).expanduser().read_text("utf-8-sig", "replace")
    except OSError as error:
        raise InputError(f"cannot read {address}: {error.strerror}") from error
    if "m=video" not in text or not codec_named(text):
        raise InputError(f"{address} describes no H.264 or H.265 video")
    return text.encode()


def receive(address: Address) -> Generator[Received, None, None]:
    """The packets of one connection. When it fails or falls silent, the InputError says why."""
    try:
        with _open(address) as reader:
            streams = [each for each in reader.streams.video if each.codec_context and codec_named(each.name)]
            if not streams:
                raise InputError("it has no H.264 or H.265 video")
            stream = streams[0]
            headers = stream.codec_context.extradata or b""  # Some cameras give their parameter sets only in the SDP.
            for packet in reader.demux(stream):
                if packet.size:
                    seconds = None if packet.pts is None else float(packet.pts * packet.time_base)
                    yield Received(stream.name, headers + bytes(packet), seconds)
                    headers = b""
    except (av.FFmpegError, OSError) as error:
        silent = isinstance(error, av.ExitError | TimeoutError)
        raise InputError("no video arrives" if silent else error.strerror) from None  # FFmpeg's own text has the URL
    raise InputError("no video arrives")


def _open(address: Address) -> InputContainer:
    if address.kind == "rtsp":
        options = _OPTIONS | {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
        timeout = _RTSP_OPEN_SECONDS, SILENCE_SECONDS
        return av.open(address.secret, "r", "rtsp", options, timeout=timeout, **ANY_TAGS)
    options = _OPTIONS | {"protocol_whitelist": "rtp,udp"}
    if address.kind == "sdp":
        description = read_sdp(address)
    else:
        family, *_, place = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_DGRAM)[0]
        host = str(place[0])
        if not ipaddress.ip_address(host).is_multicast:
            options["localaddr"] = host
            _check_ports(family, host, address.port)
        description = (
            f"v=0\nc=IN IP{6 if family == socket.AF_INET6 else 4} {host}\nm=video {address.port} RTP/AVP 96\n"
            f"a=rtpmap:96 {'H264' if address.codec == H264 else 'H265'}/90000\n"
        ).encode()
    return av.open(io.BytesIO(description), "r", "sdp", options, timeout=SILENCE_SECONDS, **ANY_TAGS)


def _check_ports(family: int, host: str, first: int) -> None:
    """FFmpeg reports a port that it cannot take as invalid data. It takes the next port too, for RTCP."""
    for port in (first, min(first + 1, 65535)):
        with socket.socket(family, socket.SOCK_DGRAM) as trial:
            try:
                trial.bind((host, port))
            except OSError as error:
                raise InputError(f"cannot listen on port {port} of this computer's {host}: {error.strerror}") from None
