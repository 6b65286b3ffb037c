import os
import pickle
import subprocess
import sys

import cv2
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from uie_ros import Enhancer
from uie_ros.errors import InputError, ModelError
from uie_ros.training.learner import Learner
from uie_ros.training.recipe import load_recipe
from uie_ros.training.run import Hardware, train
from uie_ros.training.weights import load_weights

CPU = Hardware("cpu")


def final_state(folder):
    return torch.load(folder / "last.ckpt", weights_only=True)["state_dict"]


def score(model, pairs):
    result = Enhancer(model, contrast=0)(cv2.imread(str(pairs / "raw-890" / "0.JPG")))
    return cv2.PSNR(result, cv2.imread(str(pairs / "reference-890" / "0.png")))


def test_fine_tuning_a_shipped_model_improves_it_on_the_users_pairs(uie, pairs, tmp_path):
    changes = ["--set=epochs=15", "--set=batch=4", "--set=validate_every=5", "--set=optimiser.rate=0.001"]
    printed = uie("train", "fine-tune", "--data", pairs, "--out", tmp_path / "run", *changes)
    model = tmp_path / "run" / "model.onnx"
    assert str(model) in printed
    assert score(model, pairs) > score("kln", pairs) + 2
    assert "LSUI" in Enhancer(model).model.card["started_from"]["recipe"]["data"]["credit"]

    events = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload().Tags()
    assert {"loss", "validation_psnr"} <= set(events["scalars"])
    assert events["images"]

    uie("export", tmp_path / "run" / "best.safetensors", tmp_path / "again.onnx")
    assert score(tmp_path / "again.onnx", pairs) == score(model, pairs)
    with pytest.raises(SystemExit, match="--overwrite"):
        uie("export", "kln", model)


@pytest.mark.parametrize(("seconds_between_saves", "killed_at"), [(0, 6), (0, 8), (60, 6)])
def test_a_killed_run_ends_exactly_as_an_unbroken_one(
    recipe_file, tmp_path, monkeypatch, seconds_between_saves, killed_at
):
    monkeypatch.setattr("uie_ros.training.checkpoint._SECONDS_BETWEEN_SAVES", seconds_between_saves)
    recipe, steps, step = load_recipe(str(recipe_file)), [], Learner.training_step
    unbroken = train(recipe, tmp_path, tmp_path / "unbroken", CPU)

    def dying_once(self, batch):
        steps.append(self.global_step)
        if len(steps) == killed_at + 1:
            raise SystemError
        return step(self, batch)

    monkeypatch.setattr(Learner, "training_step", dying_once)
    with pytest.raises(SystemError):
        train(recipe, tmp_path, tmp_path / "broken", CPU)
    for _ in range(2):  # a finished run is left as it is
        assert train(recipe, tmp_path, tmp_path / "broken", CPU).card == unbroken.card
    assert steps[killed_at + 1 :] == [*range(4 if seconds_between_saves else killed_at, 12)]
    torch.testing.assert_close(final_state(tmp_path / "broken"), final_state(tmp_path / "unbroken"), rtol=0, atol=0)

    with pytest.raises(InputError, match="another recipe"):
        train(load_recipe(str(recipe_file), ["seed=1"]), tmp_path, tmp_path / "broken", CPU)


def test_the_vehicle_recipe_runs_from_the_plain_grid_model(uie, pairs, tmp_path):
    singles = "[{folder: raw-890}]"
    changes = [f"data={{train: [{{folder: .}}], air: {singles}, unpaired: {singles}}}", "epochs=4", "batch=6"]
    uie("train", "kln-base", "--data", pairs, "--out", tmp_path / "run", *(f"--set={each}" for each in changes))
    enhancer = Enhancer(tmp_path / "run" / "model.onnx")
    assert (enhancer.model.bounded, enhancer.contrast) == (True, 0)
    assert enhancer.model.card["started_from"] == load_weights("kln-lsui").card
    with pytest.raises(SystemExit, match="leave network out"):
        uie(
            "train",
            "kln-base",
            "--data",
            pairs,
            "--out",
            tmp_path / "wide",
            "--set",
            changes[0],
            "--set=network.width=8",
        )


def test_a_fine_tuning_run_of_format_1_resumes_with_its_own_head(pairs, tmp_path, monkeypatch):
    changes, step = ["epochs=4", "batch=4"], Learner.training_step
    as_released = load_recipe("fine-tune", [*changes, "start_from=kln-lsui"])  # it was called kln then
    train(as_released, pairs, tmp_path / "unbroken", CPU)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Learner, "training_step", lambda self, batch: step(self, batch) * (1 / (self.global_step < 5)))
        train(as_released, pairs, tmp_path / "run", CPU)
    checkpoint, recipe = tmp_path / "run" / "last.ckpt", tmp_path / "run" / "recipe.yaml"
    stored = torch.load(checkpoint, weights_only=True)
    del stored["format"]
    torch.save(stored, checkpoint)
    recipe.write_text(recipe.read_text().replace("kln-lsui", "kln"))
    assert not train(load_recipe("fine-tune", changes), pairs, tmp_path / "run", CPU).config.bounded
    torch.testing.assert_close(final_state(tmp_path / "run"), final_state(tmp_path / "unbroken"), rtol=0, atol=0)


def test_two_processes_learn_what_one_does(recipe_file, tmp_path):
    # Without batch normalisation, sharing a batch out changes nothing but rounding.
    changes = [
        "network={architecture: dbfnet, width: 4, modules: 1, without: dardm}",
        "optimiser={rate: 0.001}",
    ]
    command = [
        sys.executable,
        "-m",
        "uie_ros",
        "train",
        recipe_file,
        "--out",
        tmp_path / "two",
        "--devices=2",
    ]
    local = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [*command, "--accelerator=cpu", *(f"--set={each}" for each in changes)],
        check=True,
        env=local,
        timeout=300,
    )
    train(load_recipe(str(recipe_file), changes), tmp_path, tmp_path / "one", CPU)
    torch.testing.assert_close(final_state(tmp_path / "two"), final_state(tmp_path / "one"), rtol=0, atol=1e-3)
    assert Enhancer(tmp_path / "two" / "model.onnx").model.card["hardware"].startswith("2 x")


def test_a_sweep_makes_one_run_for_each_value_in_mixed_precision(uie, recipe_file, tmp_path):
    changes = ["--set=epochs=1", "--set=precision=bf16-mixed", "--sweep=loss.l1=0,0.5"]
    uie("train", recipe_file, "--out", tmp_path, *changes)
    for weight in (0, 0.5):
        card = Enhancer(tmp_path / f"loss.l1={weight}" / "model.onnx").model.card
        assert card["recipe"]["loss"].get("l1", 0) == weight


def test_bad_pairs_are_named_before_anything_is_written(uie, recipe_file, pairs, tmp_path):
    (pairs / "raw-890" / "3.JPG").write_text("not a picture")
    with pytest.raises(SystemExit, match=r"3\.JPG"):
        uie("train", recipe_file, "--out", tmp_path / "run")
    (pairs / "reference-890" / "7.png").unlink()
    with pytest.raises(SystemExit, match=r"no partner .*7\.JPG"):
        uie("train", recipe_file, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_resumes_on_moved_pairs_but_not_on_other_ones(recipe_file, pairs, tmp_path):
    recipe = load_recipe(str(recipe_file), ["epochs=1", "data.train.0.folder=."])
    first = train(recipe, pairs, tmp_path / "run", CPU)
    moved = pairs.rename(tmp_path / "moved")
    assert train(recipe, moved, tmp_path / "run", CPU).card == first.card
    (moved / "reference-890" / "0.png").write_bytes((moved / "reference-890" / "1.png").read_bytes())
    with pytest.raises(InputError, match="other pairs"):
        train(recipe, moved, tmp_path / "run", CPU)


def test_the_users_own_files_are_not_replaced(uie, recipe_file, tmp_path):
    own = recipe_file.rename(tmp_path / "recipe.yaml")
    written = own.read_bytes()
    with pytest.raises(SystemExit, match=r"would replace recipe\.yaml"):
        uie("train", own, "--out", tmp_path)
    with pytest.raises(SystemExit, match=r"must end in \.onnx"):
        uie("export", "kln", own, "--overwrite")
    assert own.read_bytes() == written


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--accelerator=cpus", "cannot train with --accelerator cpus"),
        ("--set=epochs=.inf", "epochs: .*finite"),
        ("--set=epochs=[", "the value in 'epochs="),
        ("--set=network.width=2.5", "cannot be built from .*2.5"),
        ("--set=network.wavelet=3", "cannot be built from"),
        ("--set=network.architecture=[kln]", "must be one of"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_written(uie, recipe_file, tmp_path, option, message):
    with pytest.raises(SystemExit, match=message):
        uie("train", recipe_file, "--out", tmp_path / "run", option)
    assert not (tmp_path / "run").exists()


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_no_file_of_weights_runs_code(recipe_file, tmp_path):
    recipe, trap = load_recipe(str(recipe_file), ["epochs=1"]), MakesAFolder(tmp_path / "ran")
    (tmp_path / "weights.safetensors").write_bytes(pickle.dumps(trap))
    with pytest.raises(ModelError, match="safetensors file from"):
        load_weights(tmp_path / "weights.safetensors")

    train(recipe, tmp_path, tmp_path / "run", CPU)
    torch.save(trap, tmp_path / "run" / "last.ckpt")
    with pytest.raises(ModelError, match=r"last\.ckpt"):
        train(recipe, tmp_path, tmp_path / "run", CPU)

    torch.save(trap, tmp_path / "vgg.pth")
    perceptual = load_recipe(str(recipe_file), ["loss.perceptual=1", f"loss.vgg={tmp_path / 'vgg.pth'}"])
    with pytest.raises(InputError, match="cannot load VGG-16"):
        train(perceptual, tmp_path, tmp_path / "other", CPU)
    assert not (tmp_path / "ran").exists()
