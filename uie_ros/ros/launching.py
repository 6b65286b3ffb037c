"""What the launch files share. `ros2 launch` imports this on the system's Python, so it needs nothing from pip."""

import atexit
import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from uie_ros.errors import InputError, UieError
from uie_ros.resources import share_path
from uie_ros.ros.dds import profile_variables
from uie_ros.ros.launch_arguments import PARAMETERS, ParameterFile, parameter_values, typed, unknown_arguments

Declarations = dict[str, tuple[str | None, str]]  # Each argument has a default, or None, and a description.

_RESPAWN_DELAY = 1.0
# The player and the node must meet before the first frame, which can take a round of DDS announcements (3 s).
# By default the player reads 1000 messages ahead, which is up to 6 GB of raw 1080p.
_PLAYER_OPTIONS = ("--delay", "5", "--read-ahead-queue-size", "100", "--clock")


def live_description(executable: str, topics: dict[str, str], vehicle: str = "") -> LaunchDescription:
    """A node on live cameras. `topics` maps an argument to the name that it remaps.

    `vehicle` names a shipped parameter file, whose values hold unless the user's own file or arguments change them.
    """
    defaults = str(share_path("config", f"{vehicle or executable}.yaml"))

    def start(arguments: dict[str, str]) -> list[Any]:
        respawn = typed("respawn", arguments["respawn"], bool)
        return [
            _node(
                executable,
                topics,
                arguments,
                [defaults] if vehicle else [],
                respawn=respawn,
                respawn_delay=_RESPAWN_DELAY,
            )
        ]

    own: Declarations = {"respawn": ("false", "Start the node again whenever it ends.")}
    return _description(own | _node_declarations(executable, topics, vehicle), start)


def replay_description() -> LaunchDescription:
    """Play a bag once the node is active, and end when the node has finished the bag's last frame."""
    topics = {"image": "image"}

    def start(arguments: dict[str, str]) -> list[Any]:
        bag = Path(arguments["bag"]).expanduser()
        if not arguments["bag"] or not bag.exists():
            raise InputError(f"there is no bag at {arguments['bag']!r}")
        if not typed("rate", arguments["rate"], float) > 0:
            raise InputError(f"rate must be above 0, not {arguments['rate']}")
        arguments |= {name: arguments[name] or "true" for name in ("replay", "use_sim_time")}
        node = _node("enhance_node", topics, arguments, on_exit=_then("the node", Shutdown()))
        player = ["ros2", "bag", "play", str(bag), "--rate", arguments["rate"], *_PLAYER_OPTIONS]

        def play(_: LaunchContext) -> list[Any]:
            # The node's full name is known only once launch has applied any namespace that a parent pushed.
            name = node.node_name.removeprefix(Node.UNSPECIFIED_NODE_NAMESPACE)
            wait = [sys.executable, "-m", "uie_ros.ros.replay_wait", name]
            finish = _step("last_frame", [*wait, "finished"], Shutdown(reason="the bag has ended"))
            return [_step("node_start", [*wait, "active"], _step("player", player, finish))]

        return [node, OpaqueFunction(function=play)]

    own: Declarations = {"bag": (None, "The bag to play."), "rate": ("1.0", "The speed of playback.")}
    return _description(own | _node_declarations("enhance_node", topics), start)


def _node_declarations(executable: str, topics: dict[str, str], vehicle: str = "") -> Declarations:
    return {
        **{argument: (topic, "The camera's image topic.") for argument, topic in topics.items()},
        "namespace": ("", "The node's namespace."),
        "name": (executable, "The node's name."),
        "params_file": (str(share_path("config", f"{vehicle or executable}.yaml")), "A parameter file."),
        **{name: ("", f"{text} Overrides params_file.") for name, text in PARAMETERS.items()},
    }


def _description(declarations: Declarations, start: Callable[[dict[str, str]], list[Any]]) -> LaunchDescription:
    def read_and_start(context: LaunchContext) -> list[Any]:
        given = _own_arguments(context, declarations)
        if unknown := unknown_arguments(given, declarations):
            get_logger("uie_ros").warning(f"These are not arguments of this launch file: {', '.join(unknown)}")
        return start(given | {name: given.get(name) or default or "" for name, (default, _) in declarations.items()})

    declare = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in declarations.items()
    ]
    # The declarations serve --show-args. The group keeps their defaults out of a parent that uses the same names.
    return LaunchDescription([OpaqueFunction(function=read_and_start), GroupAction(declare)])


def _own_arguments(context: LaunchContext, known: Collection[str]) -> dict[str, str]:
    """The arguments of the command line or the include that started this file, and `use_sim_time` from anywhere.

    Launch keeps every file's arguments in one dictionary, where a parent's `model` or another camera's looks the same
    as ours. Only the include action knows which are meant for us, and only the call stack leads to that action.
    """
    everything, frame = context.launch_configurations, inspect.currentframe()
    while frame is not None and not isinstance(frame.f_locals.get("entity"), IncludeLaunchDescription):
        frame = frame.f_back
    if frame is None:
        return {name: everything[name] for name in known if name in everything}
    names = [
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in frame.f_locals["entity"].launch_arguments
    ]
    own = {name: everything[name] for name in (*names, "use_sim_time") if name in everything}
    if foreign := [name for name in known if name in everything and name not in own]:
        get_logger("uie_ros").info(f"Not passed to this include, so not used by its node: {', '.join(foreign)}")
    return own


def _node(
    executable: str,
    topics: dict[str, str],
    arguments: Mapping[str, str],
    defaults: Collection[str] = (),
    **node_arguments: Any,
) -> Node:
    values, file = parameter_values(arguments), ParameterFile(arguments["params_file"])
    if not file.addresses(arguments["name"]):
        get_logger("uie_ros").warning(f"{file.path} has no section for /** or for a node named {arguments['name']}")
    # In ROS a section that names the node can outrank a later override, so the node gets a copy without the rivals.
    path = str(file.path)
    if (text := file.without(values)) is not None:
        with tempfile.NamedTemporaryFile("w", prefix="launch_params_", suffix=".yaml", delete=False) as copy:
            copy.write(text)
        path = copy.name
        atexit.register(Path(path).unlink, missing_ok=True)  # It may hold a URL with a password.
    overrides = {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}
    return Node(
        package="uie_ros",
        executable=executable,
        name=arguments["name"],
        namespace=arguments["namespace"] or None,
        remappings=[(topic, arguments[argument]) for argument, topic in topics.items()],
        parameters=[*defaults, path, overrides],
        output="screen",
        **node_arguments,
    )


def _step(name: str, command: list[str], following: Any) -> ExecuteProcess:
    environment = profile_variables(os.environ)
    on_exit = _then(name, following)
    return ExecuteProcess(cmd=command, name=name, additional_env=environment, output="screen", on_exit=on_exit)


def _then(name: str, following: Any) -> Callable[..., list[Any]]:
    """What a process's exit leads to. A failure ends the launch, which then has a failing status too."""

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if context.is_shutdown:
            return []
        if event.returncode:
            raise UieError(f"the replay has stopped, because {name} ended with status {event.returncode}")
        return [following]

    return on_exit
