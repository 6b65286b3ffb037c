"""A node's process: its environment, its start and a clean stop."""

import contextlib
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from uie_ros.errors import UieError, missing_package
from uie_ros.memory import keep_freed_memory
from uie_ros.ros.dds import node_profile_variables

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_TO_STOP = 3.0


def run_node(name: str, sides: tuple[str, ...]) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt_once)
    os.environ.update(node_profile_variables(os.environ))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more threads only slow such small matrices down
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # huge pages make memory use creep upwards
    keep_freed_memory()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            _serve(name, sides)
    except ModuleNotFoundError as error:
        sys.exit(f"{name}: {missing_package(error)}")
    except UieError as error:
        sys.exit(f"{name}: {error}")


def _interrupt_once(*_: object) -> None:
    # Under `ros2 launch`, Ctrl-C arrives twice. The second must not cut the clean-up short.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    # A frame in a large image-head model cannot be interrupted, and may take longer than launch will wait.
    deadline = threading.Timer(_SECONDS_TO_STOP, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _serve(name: str, sides: tuple[str, ...]) -> None:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from uie_ros.ros.node import EnhancerNode

    with contextlib.ExitStack() as stack:
        # rclpy's own handlers would end the context while a frame is being published.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        node = EnhancerNode(name, sides)
        stack.callback(node.destroy_node)
        node.start()

        # Python sees a signal only on the main thread, and not while that waits inside rclpy.
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        spinner = stack.enter_context(ThreadPoolExecutor(1, "executor"))
        stack.callback(executor.shutdown)
        spinner.submit(executor.spin).result()
