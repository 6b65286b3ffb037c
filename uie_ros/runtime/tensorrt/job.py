"""What an engine is built for."""

from dataclasses import dataclass, field
from typing import Literal

Shapes = tuple[tuple[str, tuple[int, ...]], ...]
PRECISIONS = ("fp16", "fp32")  # They are tried in this order.
NAN_WITNESS = "nan_witness"  # Image heads get this second output, because a picture of bytes cannot show a NaN.


@dataclass(frozen=True)
class Job:
    """One graph with its inputs' shapes fixed, which lets TensorRT fuse the most and CUDA replay it."""

    role: Literal["network", "apply"]
    shapes: Shapes
    graph: bytes = field(compare=False, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the picture that goes in."""
        shapes = dict(self.shapes)
        height, width = shapes["frame"][1:3] if "frame" in shapes else shapes["thumbnail"][2:]
        return width, height

    def __str__(self) -> str:
        return "{} {}x{}".format(self.role, *self.size)
