"""Reruns Tables 2 and 3 of the KLN paper, which compare BCS-SW with other wavelets."""

import math
from collections.abc import Iterable

import numpy as np

from uie_ros.datasets.images import read_bgr
from uie_ros.errors import InputError
from uie_ros.evaluation.report import Row, ScoreSheet, means
from uie_ros.evaluation.stills import Sample
from uie_ros.metrics import psnr, ssim
from uie_ros.wavelets import named_wavelet
from uie_ros.wavelets.denoise import approximation, denoise

WAVELETS = ("haar", "bior3.5", "db2", "bcs-sw", "bcs-sw:table")
NOISE_SIGMA = math.sqrt(0.02)  # the paper's "intensity of 0.02" fits its scores only as a variance


def wavelet_tables(
    samples: Iterable[Sample],
    names: Iterable[str] = WAVELETS,
    sigma: float = NOISE_SIGMA,
    levels: int = 2,
    hard: bool = False,
    scale: float = 1.0,
) -> ScoreSheet:
    """Score each wavelet's first approximation (table 2), and its removal of added noise (table 3)."""
    wavelets = {name: named_wavelet(name) for name in names}
    random = np.random.default_rng(0)
    rows: dict[str, list[Row]] = {"table 2": [], "table 3": []}
    for sample in samples:
        clean = read_bgr(sample.input)
        noisy = (clean + random.normal(0, 255 * sigma, clean.shape)).round().clip(0, 255).astype(np.uint8)
        for name, wavelet in wavelets.items():
            results = approximation(clean, wavelet), denoise(noisy, wavelet, levels, sigma, hard, scale)
            for table, result in zip(rows.values(), results, strict=True):
                try:
                    scores = {"psnr": psnr(clean, result), "ssim": ssim(clean, result)}
                except InputError as error:
                    raise InputError(f"{sample.input}: {error}") from error
                table.append({"image": sample.name, "wavelet": name, **scores})
    protocol: Row = {
        "images": len(rows["table 2"]) // len(wavelets),
        "size": "native",
        "approximation": "table 2, rebuilt from the first level's low-frequency band alone",
        "denoising": f"table 3, after seeded, clipped Gaussian noise of variance {sigma**2:.3g}",
        "threshold": f"{'hard' if hard else 'soft'}, {scale:g} x the universal one, on {levels} levels",
    }
    by_image = {f"{title} by image": table for title, table in rows.items()}
    return ScoreSheet(protocol, by_image | {title: means(table, "wavelet") for title, table in rows.items()})
