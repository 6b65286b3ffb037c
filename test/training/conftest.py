import cv2
import numpy as np
import pytest
import yaml

from uie_ros.scene import scene


@pytest.fixture
def pairs(tmp_path):
    """Ten pairs laid out as UIEB is, whose references have more red and more contrast."""
    for folder in ("raw-890", "reference-890"):
        (tmp_path / "set" / folder).mkdir(parents=True)
    for seed in range(10):
        seen = scene(48, 40, seed)
        reference = (seen * np.array([1.5, 1.5, 3]) - [70, 80, 20]).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(tmp_path / "set" / "raw-890" / f"{seed}.JPG"), seen)
        cv2.imwrite(str(tmp_path / "set" / "reference-890" / f"{seed}.png"), reference)
    return tmp_path / "set"


@pytest.fixture
def recipe_file(tmp_path, pairs):
    recipe = {
        "network": {"architecture": "kln", "head": "grid", "width": 4, "levels": 3},
        "size": 32,
        "data": {"train": [{"folder": str(pairs)}], "load_size": 32, "held_out": 0.2},
        "augment": {"crop": 0.8, "flip": True, "rehaze": 0.2, "lamp": 0.1},
        "loss": {"log_l2": 1, "ssim": 1, "gain": 0.3},
        "optimiser": {"kind": "muon", "rate": 0.003, "schedule": "cosine", "average": 0.5},
        "batch": 4,
        "epochs": 6,
        "validate_every": 2,
    }
    path = tmp_path / "my recipe.yaml"
    path.write_text(yaml.safe_dump(recipe), encoding="utf-8-sig", newline="\r\n")
    return path
