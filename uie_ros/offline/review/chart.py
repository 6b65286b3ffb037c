"""A score before and after, as an SVG line chart."""

import math

import numpy as np

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 506, 10, 180
_MOST_DOTS = 40  # a line with more points than this gets no dots


def chart(title: str, positions: np.ndarray, before: np.ndarray, after: np.ndarray, unit: str) -> str:
    x_ticks = _ticks(positions.min(), positions.max(), smallest_step=1 if unit == "photo" else 0.01)
    y_ticks = _ticks(min(before.min(), after.min()), max(before.max(), after.max()), smallest_step=0.01)

    def to_x(values: np.ndarray) -> np.ndarray:
        return np.interp(values, x_ticks[[0, -1]], (_LEFT, _RIGHT)).round(1)

    def to_y(values: np.ndarray) -> np.ndarray:
        return np.interp(values, y_ticks[[0, -1]], (_BOTTOM, _TOP)).round(1)

    shapes = [f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_BOTTOM + 34}" text-anchor="middle">{unit}</text>']
    for tick, x in zip(x_ticks, to_x(x_ticks), strict=True):
        shapes.append(f'<text x="{x}" y="{_BOTTOM + 18}" text-anchor="middle">{tick:g}</text>')
    for tick, y in zip(y_ticks, to_y(y_ticks), strict=True):
        shapes.append(f'<path class="rule" d="M{_LEFT} {y}H{_RIGHT}"/>')
        shapes.append(f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{tick:g}</text>')
    for side, values in (("input", before), ("output", after)):
        points = list(zip(to_x(positions), to_y(values), strict=True))
        shapes.append(f'<polyline class="{side}" points="{" ".join(f"{x},{y}" for x, y in points)}"/>')
        if len(points) <= _MOST_DOTS:
            shapes += [f'<circle class="{side}" cx="{x}" cy="{y}" r="2.5"/>' for x, y in points]
    return (
        f"<figure><figcaption><b>{title}</b>"
        f'<span>mean <span class="input">before {before.mean():.3f}</span>,'
        f' <span class="output">after {after.mean():.3f}</span></span></figcaption>'
        f'<svg viewBox="0 0 520 220" role="img" aria-label="{title} by {unit}">'
        f"{''.join(shapes)}</svg></figure>"
    )


def _ticks(low: float, high: float, smallest_step: float) -> np.ndarray:
    """Two to seven round numbers that span the range."""
    rough = max((high - low) / 5, smallest_step)
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough)
    first = math.floor(low / step)
    return step * np.arange(first, max(first + 1, math.ceil(high / step)) + 1)
