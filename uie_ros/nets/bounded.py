"""The bounded grid head: it predicts an exposure, a veil and a cast, and builds each cell's matrix from them.

With `luma` a pixel's luminance and `cast` the water's colour at unit luminance, a cell maps a pixel x to

    exposure * (tint * (luma + dehaze * (luma - veil)) + chroma @ (x - luma * cast))

The form rules out the usual faults. The offset is never positive, so black stays black. Whatever has the water's
hue comes out in one tint, however dark it is. Every channel is built on luminance, so a dead one is rebuilt from
the others. The network chooses only how much of each step to take, and each amount has a limit.
"""

import torch
from torch import Tensor, nn

from uie_ros.nets.grid import CellFeatures, Prediction, Standardised, cell_blur, pooled
from uie_ros.settings import GRID_CELLS, LUMA, MAX_DARK_GAIN

_AMOUNTS = (6, 1, 1, 3, 3, 9)  # shares, log exposure, log dehaze, tint, the veil's colour, the chroma matrix
_MID_GREY, _DARK_PICTURE = 0.45, 0.22
_USUAL_DETAIL = 0.03  # the spread of luminance within a cell of a clear picture
_DARK = 0.02  # added to a level before dividing by it
_SURROUND_CELLS = 1.2  # the standard deviation of the blur that gives a cell's background
_DEAD_GAIN = 1.2  # the most that a channel is amplified where the background has none of it


class BoundedGridHead(CellFeatures):
    luma: Tensor
    identity: Tensor
    surround: Tensor

    def __init__(self, local_width: int, deep_width: int, width: int = 48, context: int = 256) -> None:
        super().__init__(local_width, deep_width, width, context)
        self.whole = nn.Linear(context, sum(_AMOUNTS) + 1)
        self.local = nn.Conv2d(width, sum(_AMOUNTS), 1)
        self.hints = nn.Conv2d(width, 12, 1)
        self.details = nn.Conv2d(4, 12, 1)
        self.background = nn.Conv2d(12, 1, 1)
        for parameter in (*self.whole.parameters(), *self.local.parameters()):
            nn.init.zeros_(parameter)
        self.register_buffer("luma", torch.tensor(LUMA[::-1]).reshape(1, 3, 1, 1), persistent=False)
        self.register_buffer("identity", torch.eye(3, 4)[..., None, None], persistent=False)
        self.register_buffer("surround", cell_blur(GRID_CELLS, _SURROUND_CELLS), persistent=False)

    @staticmethod
    def standardise(image: Tensor) -> Standardised:
        """Statistics favour the middle of the picture and pass over outliers, such as an arm or a lamp."""
        small = pooled(image, 2 * GRID_CELLS)
        window = _window(small)
        distance = (small - _mean(small, window)).abs().sum(1, keepdim=True)
        outlying = (distance / (3 * _mean(distance, window) + 3 * _DARK)).square()
        weights = window / (1 + outlying * outlying)
        weights = weights / weights.sum((2, 3), keepdim=True)
        mean = _mean(small, weights)
        spread = (_mean((small - mean).square(), weights) + _DARK**2).sqrt()
        standard, squashed = 3 * ((image - mean) / (3 * spread)).tanh(), ((small - mean) / (3 * spread)).tanh()
        square = squashed * squashed
        statistics = [
            (mean - _MID_GREY) * 5,
            (spread / 0.12).log() * 2,
            (mean + _DARK).log() + 1,
            _mean(square, window) * 20 - 2,
            _mean(square * squashed, window) * 30,
            _mean(squashed * squashed.roll(-1, 1), weights) * 20 - 1,
        ]
        return Standardised(standard, mean, spread, torch.cat(statistics, 1).flatten(1))

    def forward(self, image: Tensor, local: Tensor, deep: Tensor, seen: Standardised) -> Prediction:
        context, hidden = self.describe(local, _mean(deep, _window(deep)).flatten(1), seen)
        whole, per_cell, hints = self.whole(context), self.local(hidden), self.hints(hidden)
        with torch.autocast(image.device.type, enabled=False):  # half precision would move colours by a level
            whole = 0.3 * whole.float()[..., None, None]
            amounts = whole[:, 1:] + 0.2 * self.spread(per_cell.float())
            grid = self._grid(amounts, self._detail(image), *self._backgrounds(image, seen, hints.float()))
            # A picture taken in air is passed on exactly. The darker it is, the less doubt it must leave, since a dark
            # seabed can look much like it, and brightening a night on deck does no harm.
            in_air = 3 * whole[:, 0, 0, 0] - 2
            darkness = (_DARK_PICTURE - self._luma(seen.mean).flatten()).relu()
            share = (1.4 - 2 * (in_air - 60 * darkness).sigmoid()).clamp(0, 1).reshape(-1, 1, 1, 1, 1)
            return Prediction(self.identity + share * (grid - self.identity), in_air)

    def _backgrounds(self, image: Tensor, seen: Standardised, hints: Tensor) -> tuple[Tensor, Tensor]:
        """The colour behind the whole picture and around each cell. Objects are left out, or they would get halos."""
        colours, standard = pooled(image, GRID_CELLS), pooled(seen.image, GRID_CELLS)
        details = self.details(torch.cat([standard, standard.square().mean(1, keepdim=True)], 1))
        weights = self.background((details + self.spread(hints)).relu()).sigmoid().square() + 1e-4
        weighted = torch.cat([colours * weights, weights], 1)
        whole, around = _mean(weighted, _window(weighted)), self.surround @ weighted @ self.surround.T
        return whole[:, :3] / whole[:, 3:], around[:, :3] / around[:, 3:]

    def _detail(self, image: Tensor) -> Tensor:
        """How much luminance varies around each cell. One strong edge counts for less than texture all over."""
        luma = self._luma(image)
        variance = pooled(luma * luma, GRID_CELLS) - pooled(luma, GRID_CELLS).square()
        return (self.surround @ (variance.relu() + 1e-5).log() @ self.surround.T / 2).exp()

    def _grid(self, amounts: Tensor, detail: Tensor, whole: Tensor, around: Tensor) -> Tensor:
        shares, exposure, dehaze, tint, veil_colour, chroma = amounts.split(_AMOUNTS, 1)
        to_mid_grey, levelling, equalising, veil_is_local, cast_is_local, cast_kept = shares.sigmoid().split(1, 1)
        level, local_level = self._luma(whole), self._luma(around)

        exposure = exposure - to_mid_grey * ((level + _DARK) / _MID_GREY).log()
        exposure = (exposure + 1.2 * levelling * ((level + _DARK) / (local_level + _DARK)).log()).exp()
        exposure = exposure.clamp(max=MAX_DARK_GAIN)
        room = (MAX_DARK_GAIN - exposure) / exposure
        dehaze = (2 * dehaze - 0.7 - equalising * (exposure * detail / _USUAL_DETAIL + 1 / 8).log()).exp()
        dehaze = dehaze * room / (dehaze + room + 1e-4)
        veil = level + veil_is_local * (local_level - level)

        cast, local_cast = (whole + _DARK / 4) / (level + _DARK / 4), (around + _DARK / 4) / (local_level + _DARK / 4)
        cast = cast + cast_is_local * (local_cast - cast)
        tint = (1 + cast_kept * (cast - 1)) * (1 + 0.3 * tint.tanh())
        dehaze = dehaze * (1 + 0.6 * veil_colour.tanh())

        chroma = self.identity[:, :3] + 2 * (chroma / 2).tanh().unflatten(1, (3, 3))
        of_luma = tint * (1 + dehaze) - (chroma * cast[:, None]).sum(2)
        matrix = exposure[:, None] * (chroma + of_luma[:, :, None] * self.luma[:, None])
        # A dead channel holds only a codec's blotches.
        limit = (_DEAD_GAIN + 20 * local_cast.square()).clamp(max=MAX_DARK_GAIN)[:, None]
        matrix = torch.maximum(torch.minimum(matrix, limit), -limit)
        return torch.cat([matrix, (-exposure * tint * dehaze * veil)[:, :, None]], 2)

    def _luma(self, colours: Tensor) -> Tensor:
        return (colours * self.luma).sum(1, keepdim=True)


def _window(maps: Tensor) -> Tensor:
    """Weights that fall from the middle of the picture to nothing at its edges, and add up to 1."""
    down, across = (
        (torch.pi * (torch.arange(side, device=maps.device) + 0.5) / side).sin().square()
        for side in map(int, maps.shape[2:])
    )
    return (down / down.sum())[:, None] * (across / across.sum())


def _mean(maps: Tensor, weights: Tensor) -> Tensor:
    return (maps * weights).sum((2, 3), keepdim=True)
