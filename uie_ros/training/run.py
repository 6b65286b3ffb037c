"""A training run in its folder: start or resume, fit, and export the best weights."""

import platform
import warnings
from dataclasses import dataclass
from pathlib import Path

import lightning
import torch
import yaml
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from uie_ros.errors import InputError, ModelError
from uie_ros.training.checkpoint import KeepLatest
from uie_ros.training.dataset import PairDataset, choose_pairs, fingerprint
from uie_ros.training.learner import Learner, TrainingData
from uie_ros.training.progress import StepsBar
from uie_ros.training.recipe import Recipe, load_recipe
from uie_ros.training.weights import NetworkConfig, Weights, load_weights, write_whole

_FINGERPRINT = "pairs.sha256"


@dataclass(frozen=True)
class Hardware:
    """Where a run takes place. None of it changes what the recipe means."""

    accelerator: str = "auto"
    devices: int = 1
    nodes: int = 1
    workers: int = 0


def plan_runs(recipe: str, changes: list[str], sweep: str | None, folder: Path) -> dict[Path, Recipe]:
    """The recipe for `folder` or, given a sweep `KEY=A,B`, one for each value in a folder of its own."""
    if sweep is None:
        return {folder: load_recipe(recipe, changes)}
    key, equals, values = sweep.partition("=")
    if not equals:
        raise InputError(f"write a sweep as KEY=A,B,C, not {sweep!r}")
    settings = [f"{key}={value.strip()}" for value in values.split(",")]
    return {folder / each.replace("/", "_"): load_recipe(recipe, [*changes, each]) for each in settings}


def train(recipe: Recipe, data_root: Path, folder: Path, hardware: Hardware) -> Weights | None:
    """Train to the end, resuming if `folder` holds this run. Only the first process gets the best weights."""
    lightning.seed_everything(recipe.seed, verbose=False)
    start = _starting_weights(recipe)
    pairs = choose_pairs(recipe.data, data_root)
    data = TrainingData(
        PairDataset(pairs[0], recipe.data.load_size), PairDataset(pairs[1], recipe.data.load_size), hardware.workers
    )
    data_hash = fingerprint(pairs[0] + pairs[1])
    _check_folder(folder, recipe, data_hash)
    best, latest = folder / "best.safetensors", folder / "last.ckpt"
    learner = Learner(recipe, start, data, best)
    report_every = min(max(learner.total_steps // 200, 1), 20)
    try:
        trainer = lightning.Trainer(
            accelerator=hardware.accelerator,
            devices=hardware.devices,
            num_nodes=hardware.nodes,
            precision=recipe.precision,
            max_epochs=1,  # one pass over the numbered steps
            val_check_interval=learner.steps_per_validation,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            log_every_n_steps=report_every,
            logger=TensorBoardLogger(folder, name="", version="tensorboard", default_hp_metric=False),
            callbacks=[KeepLatest(latest), StepsBar(refresh_rate=report_every)],
            enable_model_summary=False,
        )
    except (MisconfigurationException, ValueError) as error:
        asked = f"--accelerator {hardware.accelerator} --devices {hardware.devices}"
        raise InputError(f"cannot train with {asked}: {error}") from error
    start.card["hardware"] = _describe(trainer)
    start.card["pairs"] = len(set(pairs[0]))
    if trainer.is_global_zero:
        write_whole(folder / _FINGERPRINT, data_hash.encode())
        write_whole(folder / "recipe.yaml", yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False).encode())
    with warnings.catch_warnings():
        # Numbered steps make resuming mid-epoch exact, and the pictures are in memory.
        warnings.filterwarnings(
            "ignore", ".*(resuming from a checkpoint that ended|does not have many workers|LeafSpec).*"
        )
        trainer.fit(learner, ckpt_path=latest if latest.exists() else None, weights_only=True)
    return load_weights(best) if trainer.is_global_zero else None


def _check_folder(folder: Path, recipe: Recipe, data_hash: str) -> None:
    earlier, earlier_hash = folder / "recipe.yaml", folder / _FINGERPRINT
    if not any((folder / name).exists() for name in ("last.ckpt", "best.safetensors")):
        for path in (earlier, folder / "model.onnx"):
            if path.exists() and not earlier_hash.exists():
                raise InputError(f"a run in {folder} would replace {path.name}; choose a new folder with --out")
        return
    if not earlier.exists() or load_recipe(str(earlier)) != recipe:
        raise InputError(f"{folder} holds a run of another recipe; choose a new folder with --out")
    if earlier_hash.exists() and earlier_hash.read_text() != data_hash:
        raise InputError(f"{folder} holds a run on other pairs; choose a new folder with --out")
    if (checkpoint := folder / "last.ckpt").exists():
        try:
            torch.load(checkpoint, "meta", weights_only=True)
        except Exception as error:  # pickle, zip and torch each have their own
            raise ModelError(f"{checkpoint} is damaged or holds more than tensors; cannot resume") from error


def _starting_weights(recipe: Recipe) -> Weights:
    card = {"recipe": recipe.model_dump(mode="json", exclude_defaults=True)}
    if recipe.start_from is None:
        config = NetworkConfig(recipe.network, recipe.size or 0)
        return Weights(config.build(), config, card)
    earlier = load_weights(recipe.start_from)
    if recipe.network and recipe.network != earlier.config.network:
        raise InputError(f"{recipe.start_from} is {earlier.config.network}; leave network out of the recipe")
    config = NetworkConfig(earlier.config.network, recipe.size or earlier.config.size)
    return Weights(earlier.network, config, {**card, "started_from": earlier.card})


def _describe(trainer: lightning.Trainer) -> str:
    device = trainer.strategy.root_device
    if device.type == "cuda":
        return f"{trainer.world_size} x {torch.cuda.get_device_name(device)}"
    return f"{trainer.world_size} x {platform.machine()} {device.type}, {torch.get_num_threads()} thread(s)"
