"""Scores enhancers on a set of still images, with the columns of the DBFNet and KLN papers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from uie_ros import metrics
from uie_ros.datasets.images import read_bgr
from uie_ros.datasets.pairs import find_pairs, find_unpaired, is_paired, pair_folders
from uie_ros.errors import InputError
from uie_ros.evaluation.baselines import grey_world_clahe, stretch
from uie_ros.evaluation.report import Row, ScoreSheet, means
from uie_ros.evaluation.sizes import Size, describe, resized
from uie_ros.evaluation.visibility import SIDE, visibility_scores

Method = Callable[[np.ndarray], np.ndarray]

RAW: dict[str, Method] = {"raw": np.asarray}
BASELINES: dict[str, Method] = {"grey world + CLAHE": grey_world_clahe, "stretch": stretch}


@dataclass(frozen=True)
class Sample:
    name: str
    input: Path
    reference: Path | None = None


def find_samples(source: Path, reference: Path | None = None, split: Path | None = None) -> list[Sample]:
    """`source` is an image, a folder of images or a paired folder; `reference` is its partner, if apart."""
    if source.is_file():
        return [Sample(source.stem, source, reference)]
    if reference is None and not is_paired(source):
        return [Sample(name, path) for name, path in find_unpaired(source, split).items()]
    pairs = find_pairs(source, split) if reference is None else pair_folders(source, reference, split)
    return [Sample(pair.name, pair.input, pair.reference) for pair in pairs]


def evaluate_stills(samples: Iterable[Sample], methods: Mapping[str, Method], size: Size) -> ScoreSheet:
    """Score each method on each sample. An image's group is the subfolder that it lies in."""
    rows = list(_score_samples(samples, methods, size))
    paired = "psnr" in rows[0]
    protocol: Row = {
        "images": len(rows) // len(methods),
        "size": describe(size),
        "scores": "8-bit RGB, averaged per image; "
        + ("PSNR, SSIM, MSE (0..255) and PCQI against the reference" if paired else "PCQI against the input"),
    }
    if not paired:
        protocol["visibility"] = f"lighting and coverage at {SIDE} pixels along the longer side"
    tables = {"means": means(rows, "method"), "groups": means(rows, "group", "method"), "images": rows}
    return ScoreSheet(protocol, tables)


def _score_samples(samples: Iterable[Sample], methods: Mapping[str, Method], size: Size) -> Iterator[Row]:
    with ThreadPoolExecutor() as pool:
        for sample in samples:
            picture = read_bgr(sample.input)
            raw = resized(picture, size)
            reference = None if sample.reference is None else resized(read_bgr(sample.reference), size)
            labels: Row = {"image": sample.name, "group": sample.name.rpartition("/")[0] or "."}
            try:
                scores = pool.map(partial(_scores, raw, reference), (method(raw) for method in methods.values()))
                visibility = visibility_scores(picture, methods) if reference is None else {}
                for name, row in zip(methods, scores, strict=True):
                    yield labels | {"method": name} | row | visibility.get(name, {})
            except InputError as error:
                raise InputError(f"{sample.input}: {error}") from error


def _scores(raw: np.ndarray, reference: np.ndarray | None, result: np.ndarray) -> Row:
    row: Row = {}
    if reference is not None:
        row = {score.__name__: score(reference, result) for score in (metrics.psnr, metrics.ssim, metrics.mse)}
    row["pcqi"] = metrics.pcqi(raw if reference is None else reference, result)
    parts = metrics.uiqm_parts(result)
    return row | parts._asdict() | {"uiqm": parts.uiqm, "uciqe": metrics.uciqe(result)}
