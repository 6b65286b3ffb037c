"""Enhances a stereo pair with one correction for both cameras."""

from uie_ros.ros.process import run_node


def main() -> None:
    run_node("stereo_node", sides=("left", "right"))


if __name__ == "__main__":
    main()
