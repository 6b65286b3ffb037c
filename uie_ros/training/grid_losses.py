"""Losses on a grid itself, for faults that a difference from the reference hardly shows."""

import torch
from torch import Tensor
from torch.nn import functional

from uie_ros.settings import GRID_CELLS, LUMA, MAX_NOISE_GAIN

_CHROMA_SHARE = 0.8  # of the gain above 1 that luminance noise gets


def excess_gain(grid: Tensor) -> Tensor:
    """How far the grid's gains pass the limit for noise."""
    matrix = grid[:, :, :3]
    gain = torch.maximum((matrix.square().sum(2) + 1e-6).sqrt(), matrix.sum(2).abs())
    return (gain - MAX_NOISE_GAIN).relu().mean()


def excess_chroma_gain(grid: Tensor) -> Tensor:
    """How far noise grows more in chroma than it may, given how it grows in luminance."""

    def noise(matrix: Tensor) -> Tensor:
        luma = (matrix * matrix.new_tensor(LUMA[::-1])[:, None, None, None]).sum(1, keepdim=True)
        chroma = (matrix - luma)[:, ::2]
        return (torch.stack([luma.square().sum((1, 2)), chroma.square().sum((1, 2))]) + 1e-6).sqrt()

    luma_gain, chroma_gain = noise(grid[:, :, :3]) / noise(torch.eye(3, device=grid.device)[None, :, :, None, None])
    return (chroma_gain - 1 - _CHROMA_SHARE * (luma_gain - 1).relu()).relu().mean()


def overshoot(result: Tensor, reference: Tensor, pixels: Tensor) -> Tensor:
    """How far the result goes past grey into the opposite of the water's hue, where the reference does not."""
    water = pixels.mean((2, 3), keepdim=True)
    hue = water - water.mean(1, keepdim=True)
    hue = hue / (hue.norm(dim=1, keepdim=True) + 0.03)
    return ((reference * hue).sum(1).clamp(max=0) - (result * hue).sum(1)).relu().mean()


def disturbance(grid: Tensor, obstructed: Tensor, pixels: Tensor, clear: Tensor) -> Tensor:
    """How much an obstruction changes the colour and the contrast of the cells that it leaves clear."""
    colours, clear = (functional.adaptive_avg_pool2d(each, GRID_CELLS) for each in (pixels, clear))
    matrix, offset = (obstructed - grid).split(3, 2)
    colour = (matrix * colours[:, None]).sum(2) + offset[:, :, 0]
    return ((colour.abs() + 0.05 * matrix.sum(2).abs()) * clear).mean()
