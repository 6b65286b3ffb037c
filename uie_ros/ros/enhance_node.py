"""Enhances one camera."""

from uie_ros.ros.process import run_node


def main() -> None:
    run_node("enhance_node", sides=("",))


if __name__ == "__main__":
    main()
