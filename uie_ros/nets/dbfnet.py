"""DBFNet: a colour branch and a wavelet branch, fused. Equation numbers are the paper's."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.errors import InputError
from uie_ros.nets.dbfnet_modules import DARDM, MSARDM, SelectiveFusion, SumFusion, activated, conv
from uie_ros.nets.network import GRID_HEADS, Network

ABLATIONS = ("wdlb", "tcslb", "dardm")
FUSIONS: dict[str, Callable[[int], nn.Module]] = {
    "dasfm": SelectiveFusion,
    "sum": lambda width: SumFusion(),
    "concat": lambda width: conv(2 * width, width, 1),
}


class DBFNet(Network):
    """The defaults are the paper's size. `without` picks an ablation of Table 4, `fusion` a column of Table 5.

    Under the grid head the trunk ends at half size, and its branches hand on features instead of pictures.
    """

    def __init__(
        self,
        width: int = 32,
        modules: int = 5,
        without: str | None = None,
        fusion: str = "dasfm",
        head: str = "image",
    ) -> None:
        super().__init__(head, multiple=16)
        if without not in (None, *ABLATIONS):
            raise InputError(f"without must be one of {', '.join(ABLATIONS)}, not {without!r}")
        if fusion not in FUSIONS:
            raise InputError(f"fusion must be one of {', '.join(FUSIONS)}, not {fusion!r}")
        if width < 1 or modules < 1:
            raise InputError(f"DBFNet cannot have width {width} and {modules} modules")
        pictures = not self.gives_grid
        self.colour = self.wavelet = None
        entries: list[nn.Module] = []
        if without != "tcslb":
            self.colour = ColourBranch(width, modules, pictures)
            entries.append(conv(3, width) if pictures else conv(3 * width, width, 1))
        if without != "wdlb":
            self.wavelet = WaveletBranch(width, modules, pictures, with_dardm=without != "dardm")
            entries.append(conv(3, width) if pictures else nn.Identity())
        self.entries = nn.ModuleList(entries)
        self.fuse = FUSIONS[fusion](width) if len(entries) == 2 else nn.Identity()
        if pictures:
            self.image_head = conv(width, 3)
        else:
            self.grid_head = GRID_HEADS[head](width, 3 * width if self.wavelet is None else 4 * width)

    def restore(self, image: Tensor) -> Tensor:
        return self.image_head(self.features(image)[0])

    def features(self, image: Tensor, statistics: Tensor | None = None) -> tuple[Tensor, Tensor]:
        branches = []
        if self.colour is not None:
            deepest = self.colour(image)
            branches.append(deepest)
        if self.wavelet is not None:
            decoded, deepest = self.wavelet(image)
            branches.append(decoded)
        entered = [entry(branch) for entry, branch in zip(self.entries, branches, strict=True)]
        return self.fuse(torch.cat(entered, 1)), deepest


class ColourBranch(nn.Module):
    """TCSLB: red, green and blue each pass through their own MSARDMs (Eqs. 2 to 4)."""

    def __init__(self, width: int, modules: int, pictures: bool) -> None:
        super().__init__()
        self.pictures = pictures
        self.paths = nn.ModuleList(
            nn.Sequential(
                activated(conv(1, width)),
                _Skip(*(MSARDM(width) for _ in range(modules))),
                conv(width, 1) if pictures else nn.Identity(),
            )
            for _ in range(3)
        )

    def forward(self, image: Tensor) -> Tensor:
        planes = (image if self.pictures else functional.avg_pool2d(image, 2)).split(1, 1)
        result = torch.cat([path(plane) for path, plane in zip(self.paths, planes, strict=True)], 1)
        return result + image if self.pictures else result


class WaveletBranch(nn.Module):
    """WDLB: an encoder and decoder of DARDMs (Eqs. 8 and 9). Gives its result and its bottleneck."""

    def __init__(self, width: int, modules: int, pictures: bool, with_dardm: bool) -> None:
        super().__init__()
        module = DARDM if with_dardm else nn.Identity
        stages = [(3, width), (width, 2 * width), (2 * width, 4 * width)]
        self.encoder = nn.ModuleList(
            nn.Sequential(activated(conv(outer, inner, stride=2)), module(inner)) for outer, inner in stages
        )
        self.bottleneck = nn.Sequential(*(module(4 * width) for _ in range(modules)))
        self.decoder = nn.ModuleList(
            nn.Sequential(module(inner), activated(nn.ConvTranspose2d(inner, outer, 4, 2, 1)))
            for outer, inner in reversed(stages if pictures else stages[1:])
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        skips = [image]
        for stage in self.encoder:
            skips.append(stage(skips[-1]))
        decoded = deepest = self.bottleneck(skips.pop())
        for stage in self.decoder:
            decoded = stage(decoded) + skips.pop()
        return decoded, deepest


class _Skip(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + input
