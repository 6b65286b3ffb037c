"""What a stream remembers between frames, and when it needs a new estimate."""

import math
from collections.abc import Sequence

from uie_ros.correction.estimator import Estimate, Estimator
from uie_ros.correction.grid import mean_of
from uie_ros.correction.temporal_filter import TemporalFilter
from uie_ros.correction.thumbnail import Thumbnail

_STALE_SECONDS = 0.095  # An estimate serves later frames for this long, unless the picture changes.
_USUAL_INTERVAL = 1 / 30  # Stands in when stamps do not advance.


class History:
    def __init__(self) -> None:
        self._filter: TemporalFilter
        self._latest: Estimate | None = None
        self._stamp = self._age = math.inf

    @property
    def describes_water(self) -> bool:
        return self._latest is not None and self._latest.describes_water

    def add(
        self, estimator: Estimator, thumbnails: Sequence[Thumbnail], stamp: float, smoothing: float, freeze: bool
    ) -> Estimate:
        """The estimate for the next frame. Under `freeze` it is one matrix, held from the first frame of water."""
        interval, self._stamp = stamp - self._stamp or _USUAL_INTERVAL, stamp
        self._age += interval if interval > 0 else math.inf  # Time runs backwards when a bag loops.
        if self._latest is None or not (freeze and self.describes_water):
            colours = mean_of([each.colours for each in thumbnails])
            starts_afresh = smoothing == 0 or self._age == math.inf
            if self._latest and not (starts_afresh or self._age > _STALE_SECONDS or self._filter.has_moved(colours)):
                return self._latest
            estimate = estimator.estimate(thumbnails)
            # What is frozen must hold nothing of the frames that showed no water.
            if self._latest is None or starts_afresh or (freeze and estimate.describes_water):
                self._filter = TemporalFilter(estimate.grids, colours)
            else:
                self._filter.follow(estimate.grids, colours, self._age, smoothing)
                lag = (self._latest.disparity - estimate.disparity) * math.exp(-self._age / smoothing)
                estimate = estimate._replace(disparity=estimate.disparity + lag)
            self._latest, self._age = estimate._replace(grids=self._filter.grids), 0.0
        is_frozen = freeze and self.describes_water
        return self._latest._replace(grids=self._filter.even_grids) if is_frozen else self._latest
