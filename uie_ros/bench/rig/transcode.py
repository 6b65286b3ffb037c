"""The yardstick for live video: from one URL to another by the same decoder and encoder, with no enhancement."""

import signal
import sys

from uie_ros.memory import keep_freed_memory
from uie_ros.stream.pictures import as_video
from uie_ros.stream.receiver import Receiver
from uie_ros.stream.sender import Sender
from uie_ros.video.address import parse_address
from uie_ros.video.encoding import Encoding


def main(source: str, target: str) -> None:
    keep_freed_memory()
    sender = Sender(parse_address(target, "target", sending=True), Encoding())
    Receiver(parse_address(source, "source"), lambda decoded, stamp: sender.send(as_video(decoded.frame), stamp))
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
