"""One line of `uie bench`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """Our figure beside a yardstick's, in the same unit."""

    what: str
    ours: float
    against: str
    theirs: float
    unit: str = "ms"
    as_speedup: bool = False  # This shows theirs / ours rather than ours / theirs.

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.as_speedup else self.ours / self.theirs

    def __str__(self) -> str:
        verdict = f"{self.ratio:6.2f}x {'as fast as' if self.as_speedup else 'that of'}"
        return f"{self.what:<52}{self.ours:9.2f} {self.unit:<3}{verdict} {self.against} ({self.theirs:.2f} {self.unit})"
