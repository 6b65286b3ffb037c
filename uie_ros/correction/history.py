"""What a stream remembers between frames: its temporal filter, and whether that is fit to freeze."""

import numpy as np

from uie_ros.correction.estimator import Estimate
from uie_ros.correction.temporal_filter import TemporalFilter


class History:
    def __init__(self) -> None:
        self.describes_water = False
        self._filter: TemporalFilter | None = None

    def add(self, estimate: Estimate, stamp: float, smoothing: float, freeze: bool) -> np.ndarray:
        """The grids for the next frame. Under `freeze` they are one matrix, held from the first frame of water."""
        if self._filter is None or (freeze and not self.describes_water):
            self._filter = TemporalFilter(estimate.grids, estimate.thumbnail, stamp)
        elif not freeze:
            self._filter.follow(estimate.grids, estimate.thumbnail, stamp, smoothing)
        self.describes_water = (freeze and self.describes_water) or estimate.describes_water
        return np.broadcast_to(self._filter.whole, estimate.grids.shape) if freeze else self._filter.grids
