"""What DBFNet and KLN share: one trunk under an image head or a grid head."""

from torch import Tensor, nn
from torch.nn import functional

from uie_ros.errors import InputError
from uie_ros.nets.bounded import BoundedGridHead
from uie_ros.nets.grid import GridHead, Prediction

GRID_HEADS: dict[str, type[GridHead] | type[BoundedGridHead]] = {"grid": GridHead, "bounded": BoundedGridHead}


class Network(nn.Module):
    """Maps (N, 3, H, W) to an unclamped image of that size, or to a grid (N, 3, 4, 16, 16)."""

    grid_head: GridHead | BoundedGridHead

    def __init__(self, head: str, multiple: int) -> None:
        super().__init__()
        if head not in ("image", *GRID_HEADS):
            raise InputError(f"head must be image, {' or '.join(GRID_HEADS)}, not {head!r}")
        self.gives_grid, self.bounded = head in GRID_HEADS, head == "bounded"
        self.multiple = multiple

    def forward(self, image: Tensor) -> Tensor:
        return self.predict(image).output

    def predict(self, image: Tensor) -> Prediction:
        if self.gives_grid:
            # The trunk's picture has no cast or veil, so what it learns of scenes holds in any water.
            seen = self.grid_head.standardise(image)
            return self.grid_head(image, *self.features(self._padded(seen.image), seen.statistics), seen)
        return Prediction(self.restore(self._padded(image))[..., : image.shape[2], : image.shape[3]])

    def restore(self, image: Tensor) -> Tensor:
        """The trunk and the paper's image head."""
        raise NotImplementedError

    def features(self, image: Tensor, statistics: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The trunk as far as the grid head needs it: a map of local features, and the deepest map.

        `statistics` describes the colours that were taken out of `image`. A trunk may ignore it.
        """
        raise NotImplementedError

    def _padded(self, image: Tensor) -> Tensor:
        step = self.multiple
        down, right = ((side + step - 1) // step * step - side for side in image.shape[2:])
        # An image head is exported for any size, so its padding must stay in the graph.
        if self.gives_grid and down == right == 0:
            return image
        return functional.pad(image, (0, right, 0, down), mode="replicate")
