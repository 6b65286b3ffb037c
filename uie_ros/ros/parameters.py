"""Shows the options as ROS parameters."""

from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from uie_ros.errors import InputError
from uie_ros.ros.options import ADDRESSES, RULES, Options, Rule


def declare_options(node: Node) -> Options:
    """Declare every option, and return the values that the node was started with."""
    values = {}
    for name, rule in RULES.items():
        default = getattr(Options, name)
        try:
            if name in ADDRESSES:
                values[name] = _declare_address(node, name, _descriptor(rule, default))
            else:
                values[name] = node.declare_parameter(name, default, _descriptor(rule, default)).value
        except ParameterException as error:
            raise InputError(str(error)) from error
    return Options().changed(values)


def _declare_address(node: Node, name: str, descriptor: ParameterDescriptor) -> str:
    """Anybody on the network can read a parameter, so it gets only the part of the URL that may be shown."""
    given = node._parameter_overrides.get(name)
    options = Options().changed({name: given.value} if given else {})
    text = getattr(options, name)
    node.declare_parameter(name, text and str(options.address(name)), descriptor, ignore_override=True)
    return text


def given_parameters(node: Node) -> list[str]:
    """The names that the command line and the parameter files set, whether or not the node has them."""
    return list(node._parameter_overrides)  # rclpy has no public way to list them


def unknown_parameters(node: Node) -> dict[str, str]:
    """Each name that was given and that the node does not have, with the option that it resembles, or ""."""
    unknown = (name for name in given_parameters(node) if not node.has_parameter(name))
    known = [*RULES, "use_sim_time"]
    return {name: "".join(get_close_matches(name.lower(), known, n=1, cutoff=0.75)) for name in unknown}


def _descriptor(rule: Rule, default: Any) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=rule.description,
        additional_constraints=f"One of: {', '.join(rule.choices)}" if rule.choices else "",
        read_only=rule.read_only,
        dynamic_typing=isinstance(default, float),  # so that 1 is as good as 1.0
    )
    if rule.limits:
        low, high = rule.limits
        if isinstance(default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
