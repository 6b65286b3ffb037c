"""KLN: a K-layer encoder and decoder, with a wavelet decomposition of the input joined in at each layer."""

import torch
from torch import Tensor, nn

from uie_ros.errors import InputError
from uie_ros.nets.grid import STATISTICS, modulated
from uie_ros.nets.network import GRID_HEADS, Network
from uie_ros.nets.wavelet import WaveletLevel
from uie_ros.wavelets import named_wavelet

_BANDS = 12  # four bands of three colours


class KLN(Network):
    """Layer k of `levels` has `width` x 2^(k-1) channels. The defaults are the paper's size."""

    def __init__(self, width: int = 128, levels: int = 4, wavelet: str = "bcs-sw", head: str = "image") -> None:
        super().__init__(head, multiple=2**levels)
        # The grid head reads features at an eighth of the size, so its decoder stops there, and is half as wide.
        self.skipped, narrowing = (3, 2) if self.gives_grid else (0, 1)
        if width < 1 or levels < max(self.skipped, 1):
            raise InputError(f"KLN with the {head} head cannot have width {width} and {levels} levels")
        self.wavelet = WaveletLevel(named_wavelet(wavelet), small=self.gives_grid)
        widths = [width * 2**level for level in range(levels)]
        self.encoder = nn.ModuleList(
            _normalised(nn.Conv2d(before, after, 4, 2, 1), nn.Conv2d(after, after, 3, padding=1))
            for before, after in zip([3, *widths], widths, strict=False)
        )
        self.decoder = nn.ModuleList()
        decoded = 0
        for encoded in reversed(widths[self.skipped :]):
            joined, decoded = decoded + encoded + _BANDS, encoded // narrowing
            refine = (nn.Conv2d(decoded, decoded, 3, padding=1) for _ in range(2))
            self.decoder.append(_normalised(nn.ConvTranspose2d(joined, decoded, 2, 2), *refine))
        if self.gives_grid:
            self.grid_head = GRID_HEADS[head](decoded + widths[2] + _BANDS, widths[-1])
            # What a feature means depends on the water, so its colours adjust the first encoder layers.
            self.adjusted = [2 * each for each in widths[: self.skipped]]
            self.adjust = nn.Sequential(nn.Linear(STATISTICS, 64), nn.ReLU(), nn.Linear(64, sum(self.adjusted)))
            for parameter in self.adjust[-1].parameters():
                nn.init.zeros_(parameter)
        else:
            self.image_head = nn.Conv2d(decoded, 3, 1)

    def restore(self, image: Tensor) -> Tensor:
        return self.image_head(self.features(image)[0])

    def features(self, image: Tensor, statistics: Tensor | None = None) -> tuple[Tensor, Tensor]:
        skips = []
        encoded = approximation = image
        adjustments = [] if statistics is None else list(self.adjust(statistics).split(self.adjusted, 1))
        for layer in self.encoder:
            for place, step in enumerate(layer.children()):
                encoded = step(encoded)
                if adjustments and place == 1:  # after the first normalisation
                    encoded = modulated(encoded, adjustments.pop(0))
            bands = self.wavelet(approximation) / 2  # undoes the gain of 2 per level
            approximation = bands[:, :3]
            skips.append([encoded, bands.to(encoded.dtype)])
        decoded: list[Tensor] = []
        for layer in self.decoder:
            decoded = [layer(torch.cat(decoded + skips.pop(), 1))]
        return (torch.cat(decoded + skips.pop(), 1) if skips else decoded[0]), encoded


def _normalised(*convolutions: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(
        *(layer for conv in convolutions for layer in (conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU()))
    )
