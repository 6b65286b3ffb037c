import csv
import io
import json

import cv2
import numpy as np
import pytest
from skimage import data

from uie_ros import Enhancer, metrics
from uie_ros.evaluation import stills
from uie_ros.evaluation.baselines import grey_world_clahe, stretch
from uie_ros.resources import share_path

CLEAN = np.ascontiguousarray(data.astronaut()[:256:4, :384:4, ::-1])
NO_REFERENCE = ["pcqi", "uicm", "uism", "uiconm", "uiqm", "uciqe"]
HAZES = {"I/=1+1": 0.8, "I/[bold]b": 0.6, "III/c": 0.3}


def hazy(share):
    return (CLEAN * share + np.array([200, 180, 40]) * (1 - share)).astype(np.uint8)


@pytest.fixture
def paired(tmp_path):
    for name, share in HAZES.items():
        for side, image in (("raw-3", hazy(share)), ("GT", CLEAN)):
            path = tmp_path / "set" / side / f"{name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), image)
    return tmp_path / "set"


def test_pairs_are_scored_per_image_per_group_and_in_all(uie, paired):
    report = json.loads(uie("evaluate", paired, "--format", "json", "--size", "native", "--contrast", 0))
    assert [row["method"] for row in report["means"]][:3] == ["raw", "grey world + CLAHE", "stretch"]
    assert list(report["means"][0]) == ["method", "psnr", "ssim", "mse", *NO_REFERENCE]
    assert (report["protocol"]["images"], report["protocol"]["size"]) == (3, "native")
    assert "contrast 0," in report["protocol"]["settings"]

    raw = [metrics.psnr(CLEAN, hazy(share)) for share in HAZES.values()]
    assert report["means"][0]["psnr"] == pytest.approx(np.mean(raw))
    by_group = {row["group"]: row["psnr"] for row in report["groups"] if row["method"] == "raw"}
    assert by_group == pytest.approx({"I": np.mean(raw[:2]), "III": raw[2]})
    with Enhancer(contrast=0) as enhancer:
        result = enhancer(hazy(0.3))
    last = report["images"][-1]
    assert (last["ssim"], last["pcqi"]) == pytest.approx((metrics.ssim(CLEAN, result), metrics.pcqi(CLEAN, result)))


def test_without_references_pcqi_is_against_the_input(uie, paired):
    report = json.loads(uie("evaluate", paired / "raw-3", "--format", "json"))
    assert list(report["means"][0]) == ["method", *NO_REFERENCE, "dark_share", "unevenness", "orb_coverage"]
    assert report["means"][0]["pcqi"] == pytest.approx(1)
    assert report["protocol"]["size"].startswith("256x256")


def test_several_models_on_a_split_with_references_kept_apart(uie, paired, tmp_path):
    (tmp_path / "split.txt").write_text("III/c.png\n")
    by_path = share_path("models", "kln.onnx")
    arguments = "--model", "kln", "--model", by_path, "--split", tmp_path / "split.txt", "--no-baselines"
    report = json.loads(uie("evaluate", paired / "raw-3", "--reference", paired / "GT", *arguments, "--format=json"))
    assert [(row["image"], row["method"]) for row in report["images"]] == [
        ("III/c", method) for method in ("raw", "kln", str(by_path))
    ]


def test_names_stay_text_in_tables_and_csv(uie, paired):
    table = uie("evaluate", paired, "--per-image", "--by-group")
    assert "I/[bold]b" in table
    assert "\ngroups\n" in table
    sheet = uie("evaluate", paired / "raw-3/I", "--format", "csv", "--size", "32x16")
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert {row["image"] for row in rows if row["table"] == "images"} == {"'=1+1", "[bold]b"}
    assert all(row["size"].startswith("32x16") and float(row["uciqe"]) > 0 for row in rows)


def test_faults_are_named(uie, paired):
    cv2.imwrite(str(paired / "GT/III/c.png"), CLEAN[1:])
    for arguments, message in [
        ((paired, "--size", "native"), r"c\.png: images of different sizes"),
        ((paired, "--size", "8"), "too small"),
        ((paired, "--size", "big"), "not 'big'"),
        ((paired.parent,), "holds a paired set further down"),
    ]:
        with pytest.raises(SystemExit, match=message):
            uie("evaluate", *arguments)


def test_the_baselines_reproduce_their_known_scores_on_lsui(data_dir):
    samples = stills.find_samples(data_dir / "lsui" / "test")
    scores = []
    for sample in samples:
        raw, reference = (stills.resized(stills.read_bgr(p), (256, 256)) for p in (sample.input, sample.reference))
        scores.append([metrics.psnr(reference, image) for image in (raw, grey_world_clahe(raw), stretch(raw))])
    assert np.mean(scores, axis=0) == pytest.approx([18.33, 16.89, 20.51], abs=0.04)


@pytest.mark.parametrize("baseline", [grey_world_clahe, stretch])
def test_the_baselines_leave_black_dark(baseline):
    assert baseline(np.zeros((256, 256, 3), np.uint8)).max() < 8
