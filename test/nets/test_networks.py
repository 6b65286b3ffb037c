"""One set of tests for every architecture and option."""

import numpy as np
import onnxruntime
import pytest
import torch

from uie_ros.errors import InputError
from uie_ros.nets import KLN, DBFNet
from uie_ros.settings import MAX_DARK_GAIN
from uie_ros.training.export import model_graph

SMALL_DBFNET = {"width": 4, "modules": 1}
OPTIONS = [
    (KLN, {"width": 4}),
    (KLN, {"width": 4, "levels": 3, "wavelet": "haar"}),
    (KLN, {"width": 2, "levels": 5, "wavelet": "bcs-sw:table"}),
    (DBFNet, SMALL_DBFNET),
    (DBFNet, {"width": 3, "modules": 2, "without": "tcslb"}),
    (DBFNet, {**SMALL_DBFNET, "without": "wdlb"}),
    (DBFNet, {**SMALL_DBFNET, "without": "dardm"}),
    (DBFNet, {**SMALL_DBFNET, "fusion": "sum"}),
    (DBFNet, {**SMALL_DBFNET, "fusion": "concat"}),
]
CASES = [(kind, {**options, "head": head}) for kind, options in OPTIONS for head in ("image", "grid")]
CASES += [(kind, {**options, "head": "bounded"}) for kind, options in (OPTIONS[0], OPTIONS[3])]
CASES.append((KLN, {"width": 4, "levels": 1, "head": "image"}))


@pytest.fixture(params=CASES, ids=lambda case: "-".join([case[0].__name__, *map(str, case[1].values())]))
def network(request):
    torch.manual_seed(0)
    kind, options = request.param
    network = kind(**options)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if not parameter.any():  # a grid head starts at zero, which would hide its trunk
                parameter.normal_(0, 0.1)
            elif ".weigh.0.bias" in name:  # or a four-unit ReLU may start dead
                parameter.fill_(1)
        if not network.gives_grid:
            network.image_head.bias.fill_(0.5)  # clear of the clamp
    return network


@pytest.mark.parametrize("size", [(1, 1), (37, 50), (64, 17)])
def test_any_size_goes_in(network, size):
    with torch.no_grad():
        result = network.eval()(torch.rand(2, 3, *size))
    assert result.shape == ((2, 3, *size) if not network.gives_grid else (2, 3, 4, 16, 16))
    assert result.isfinite().all()


def test_gradients_reach_every_parameter(network):
    network.eval()(torch.rand(2, 3, 33, 47)).square().mean().backward()
    assert [name for name, each in network.named_parameters() if each.grad is None or not each.grad.any()] == []


@torch.no_grad()
def test_export_matches_torch(network):
    session = onnxruntime.InferenceSession(model_graph(network, 64))
    rng = np.random.default_rng(0)
    if network.gives_grid:
        bgr = rng.random((1, 3, 64, 64), np.float32)
        expected = network.eval()(torch.from_numpy(bgr).flip(1))[0].flip(0)[:, [2, 1, 0, 3]]
        np.testing.assert_allclose(session.run(None, {"thumbnail": bgr})[0], expected, atol=1e-4)
        return
    for size in [(1, 1), (32, 64), (45, 83)]:
        frame = rng.integers(0, 256, (1, *size, 3), np.uint8)
        result = network.eval()(torch.from_numpy(frame).permute(0, 3, 1, 2).flip(1) / 255)
        result = 255 * result.clamp(0, 1).flip(1).permute(0, 2, 3, 1).numpy()
        mix = np.float32([[1, 0, 0], [0.5, 0.25, 0], [0.5, 0, 0.1]])
        expected = result * mix[:, 0] + frame * mix[:, 1] + 255 * mix[:, 2]
        np.testing.assert_allclose(session.run(None, {"frame": frame, "mix": mix})[0], expected, atol=0.51)


@pytest.mark.parametrize("seed", range(10))
@torch.no_grad()
def test_whatever_its_weights_a_bounded_head_keeps_its_limits(seed):
    torch.manual_seed(seed)
    network = KLN(width=4, head="bounded").eval()
    for parameter in network.grid_head.parameters():
        parameter.normal_(0, 0.25)
    pictures = torch.rand(8, 3, 1, 1) ** 3 * torch.rand(8, 3, 64, 64)
    pictures[0], pictures[1], pictures[2:5, 0] = 0, 1, 0
    pictures[2:5, 1:] += 0.3
    grids = network(pictures)
    assert grids.isfinite().all()
    assert grids[:, :, 3].max() <= 0  # so black stays black
    assert grids[:, :, :3].abs().max() <= MAX_DARK_GAIN + 1e-4
    assert grids[2:5, :, 0].abs().max() < 1.25  # where red is dead


@pytest.mark.parametrize(("kind", "count"), [(KLN, 57_061_891), (DBFNet, 6_497_498)])
def test_defaults_are_the_papers_size(kind, count):
    with torch.device("meta"):
        assert sum(each.numel() for each in kind().parameters()) == count


@pytest.mark.parametrize(
    ("kind", "options"),
    [(KLN, {"head": "both"}), (KLN, {"levels": 0}), (DBFNet, {"without": "x"}), (DBFNet, {"fusion": "x"})],
)
def test_wrong_options_are_named(kind, options):
    with pytest.raises(InputError, match=next(iter(options))):
        kind(**options)
