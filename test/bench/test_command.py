import cv2
import onnx
import pytest
from onnx import TensorProto, helper

from uie_ros.bench import enhancer
from uie_ros.render.vectors import NATIVE
from uie_ros.scene import scene


def peer(path, shape, element=TensorProto.FLOAT):
    picture, result = (helper.make_tensor_value_info(name, element, shape) for name in ("picture", "result"))
    graph = helper.make_graph([helper.make_node("Identity", ["picture"], ["result"])], "peer", [picture], [result])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def test_an_unknown_section_is_named_before_any_is_run(uie, capsys):
    with pytest.raises(SystemExit, match="no section speed; choose from enhancer"):
        uie("bench", "enhancer", "speed")
    assert not capsys.readouterr().out


@pytest.mark.parametrize("own_footage", [False, True])
def test_the_enhancer_is_timed_on_a_stream_on_stills_and_beside_a_copy(uie, tmp_path, monkeypatch, own_footage):
    results = []

    def run_twice(*jobs, seconds=1):
        results.extend(job() for job in jobs * 2)
        return [1.0, 4.0]

    monkeypatch.setattr(enhancer, "mean_ms", run_twice)
    monkeypatch.setattr(enhancer, "SIZES", [(64, 48)])
    monkeypatch.setattr(enhancer, "_FULL_HD", (96, 54))
    picture = scene(80, 60)
    picture[:, :40] = 0
    cv2.imwrite(str(tmp_path / "dive.png"), picture)
    printed = uie("bench", *(["--clip", tmp_path / "dive.png"] if own_footage else []))
    assert f"the kernel's {NATIVE.name} code" in printed
    for what in ("stream, 64x48", "stills, 64x48", "applying a grid, 64x48", "a memory copy", "stereo stream"):
        assert what in printed
    assert (results[0][:, :20].std((0, 1)).max() < 20 and results[0][:, :20].mean() < 40) == own_footage


def test_a_missing_peer_is_a_wrong_command_line(uie, tmp_path):
    with pytest.raises(SystemExit) as stop:
        uie("bench", "--peer", tmp_path / "absent.onnx")
    assert stop.value.code == 2


@pytest.mark.parametrize(
    ("shape", "element", "size"),
    [
        ([1, 3, 48, 64], TensorProto.FLOAT, "64x48"),
        (["batch", 48, 64, 3], TensorProto.FLOAT16, "64x48"),
        ([1, "height", "width", 3], TensorProto.UINT8, "1920x1080"),
    ],
)
def test_a_peer_is_compared_at_the_size_that_it_takes(uie, tmp_path, monkeypatch, shape, element, size):
    def run_once(*jobs):
        for job in jobs:
            job()
        return [1.0, 4.0]

    monkeypatch.setattr("uie_ros.bench.peer.mean_ms", run_once)
    (line,) = uie("bench", "--peer", peer(tmp_path / "theirs.onnx", shape, element)).splitlines()
    assert line.startswith(f"Enhancer, {size} ")
    assert "as fast as theirs.onnx" in line


@pytest.mark.parametrize(
    ("shape", "element", "message"),
    [
        ([1, 1000], TensorProto.FLOAT, "must take one picture"),
        ([1, 3, 48, 64], TensorProto.INT64, "must take one picture"),
        ([2, 3, 48, 64], TensorProto.FLOAT, "does not run on a 64x48 frame"),
    ],
)
def test_a_peer_that_takes_no_picture_is_refused(uie, tmp_path, shape, element, message):
    with pytest.raises(SystemExit, match=message):
        uie("bench", "--peer", peer(tmp_path / "theirs.onnx", shape, element))


def test_a_peer_that_is_not_onnx_is_refused(uie, tmp_path):
    (tmp_path / "weights.pth").write_text("not a model")
    with pytest.raises(SystemExit, match=r"cannot load .*weights\.pth"):
        uie("bench", "--peer", tmp_path / "weights.pth")
