"""The message on a camera's quality topic."""

from typing import Any


def quality_message(types: Any, header: Any, topic: str, scores: dict[str, float]) -> Any:
    """`types` has the classes of diagnostic_msgs as attributes, whether they are rclpy's or rosbags'."""
    values = [types.KeyValue(key=key, value=f"{score:.6g}") for key, score in scores.items()]
    status = types.DiagnosticStatus(
        level=types.DiagnosticStatus.OK, name=topic, message="", hardware_id=header.frame_id, values=values
    )
    return types.DiagnosticArray(header=header, status=[status])
