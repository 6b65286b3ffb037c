"""Live control and the lifecycle."""

import shutil
import threading

import cv2
import numpy as np
import pytest
import yaml
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from std_srvs.srv import SetBool

from uie_ros import Enhancer
from uie_ros.bench.rig.probe import wait_until
from uie_ros.errors import InputError
from uie_ros.resources import share_path
from uie_ros.ros.options import RULES, Options


def change_state(dive, label):
    return dive.probe.call(ChangeState, f"{dive.name}/change_state", transition=Transition(label=label)).success


def state(dive):
    return dive.probe.call(GetState, f"{dive.name}/get_state").current_state.label


def test_strength_and_contrast_act_on_the_next_frame(dive, murky):
    dive.start(smoothing=0)
    for settings in ({"strength": 0.5, "contrast": 0}, {"strength": 1, "contrast": 1.0}):
        assert dive.set(**settings).successful
        with Enhancer(**settings) as enhancer:
            assert np.abs(dive.enhance(murky).astype(int) - enhancer(murky)).max() <= 1


def test_freeze_holds_the_correction(dive, murky):
    dive.start(smoothing=0).enhance(murky)
    dive.set(freeze=True)
    changed = murky.copy()
    changed[:, 80:] //= 2
    assert np.array_equal(dive.enhance(murky)[:, :80], dive.enhance(changed)[:, :80])
    dive.set(freeze=False)
    assert not np.array_equal(dive.enhance(murky)[:, :80], dive.enhance(changed)[:, :80])


def test_freeze_at_the_start_waits_for_the_water_and_says_so(dive, murky):
    dive.start(freeze=True).enhance(np.zeros_like(murky))
    dive.report("freeze is waiting for a frame that shows the water", frames_processed=1)
    assert np.abs(dive.enhance(murky).astype(int) - murky).mean() > 5
    dive.report("Enhancing with a frozen correction")


@pytest.mark.parametrize("change", [{"threads": 2}, {"backend": "onnxruntime"}])
def test_a_frozen_correction_outlasts_a_reload(dive, murky, monkeypatch, change):
    dive.start(freeze=True).enhance(murky)
    other = np.ascontiguousarray(murky[..., [1, 0, 2]] // 2)
    expected = dive.enhance(other)
    closed, close = threading.Event(), Enhancer.close
    monkeypatch.setattr(Enhancer, "close", lambda self: closed.set() or close(self))
    assert dive.set(**change).successful
    assert closed.wait(60)
    dive.report("Enhancing with a frozen correction")
    assert np.abs(dive.enhance(other).astype(int) - expected).max() <= 1


def test_a_misspelt_parameter_is_named(dive, tmp_path, capfd):
    file = tmp_path / "dive.yaml"
    file.write_text("/**:\n  ros__parameters: {Smoothing: 2.0, thruster_gain: 3, contrast: 0.5}\n")
    dive.start(arguments=["--params-file", str(file)], strenght=0.3, **{"qos_overrides./imag.subscription.depth": 1})
    level, message, _ = dive.report("Misspelt parameter: strenght is ignored")
    assert level == 1
    assert "did you mean strength?" in message
    assert "did you mean smoothing?" in message
    assert "thruster_gain" not in message  # it may be another node's
    log = capfd.readouterr().err
    assert "thruster_gain is ignored" in log
    assert "qos_overrides./imag.subscription.depth is ignored" in log
    assert "contrast" not in log


def test_the_enable_service_sets_bypass_and_the_picture_goes_on(dive, murky):
    dive.start()
    assert dive.probe.call(SetBool, f"{dive.name}/enable", data=False).success
    assert dive.node.get_parameter("bypass").value
    assert np.array_equal(dive.enhance(murky), murky)
    dive.report("Bypassed")
    assert dive.probe.call(SetBool, f"{dive.name}/enable", data=True).message == "Enhancing"
    assert not np.array_equal(dive.enhance(murky), murky)


def test_a_bad_value_is_rejected_with_a_reason_and_changes_nothing(dive, murky):
    before = dive.start(smoothing=0).enhance(murky)
    for name, value, reason in (
        ("strength", 1.5, "range"),
        ("strength", 2, "between 0.0 and 1.0"),
        ("strength", float("nan"), "nan"),
        ("smoothing", "slow", "must be a number"),
        ("bypass", 1, "type"),
        ("backend", "cuda", "one of auto, onnxruntime, tensorrt"),
        ("model", "nope", "neither a file nor a shipped model"),
        ("significant_bits", 4, "8 to 16"),
        ("replay", True, "read-only"),
    ):
        result = dive.set(**{"contrast": 0.0, name: value})
        assert not result.successful
        assert reason in result.reason
    assert np.array_equal(dive.enhance(murky), before)


@pytest.mark.parametrize("bad", [{"strength": 7.0}, {"strength": 7}, {"freeze": "maybe"}, {"image_transport": "h264"}])
def test_a_bad_value_at_the_start_is_named(dive, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        dive.start(**bad)


def test_parameters_have_descriptions_and_numbers_have_ranges(dive):
    dive.start()
    for descriptor in dive.probe.call(
        DescribeParameters, f"{dive.name}/describe_parameters", names=list(RULES)
    ).descriptors:
        assert descriptor.description
        is_number = type(getattr(Options, descriptor.name)) in (int, float)
        assert bool(descriptor.floating_point_range or descriptor.integer_range) == is_number


def test_the_parameter_files_list_every_default():
    listed = {}
    for name in ("enhance_node.yaml", "stereo_node.yaml"):
        listed |= yaml.safe_load(share_path("config", name).read_text())["/**"]["ros__parameters"]
    assert listed == vars(Options())


def test_the_model_is_switched_with_no_gap(dive, murky, tmp_path, monkeypatch):
    expected = dive.start(smoothing=0).enhance(murky)
    other = shutil.copy(share_path("models", "kln.onnx"), tmp_path / "other model.onnx")
    loading, may_finish, initialise = threading.Event(), threading.Event(), Enhancer.__init__

    def load_slowly(self, **arguments):
        loading.set()
        may_finish.wait(20)
        initialise(self, **arguments)

    monkeypatch.setattr(Enhancer, "__init__", load_slowly)
    assert dive.set(model=str(other)).successful
    assert loading.wait(20)
    assert np.array_equal(dive.enhance(murky), expected)
    may_finish.set()
    for _ in range(20):
        assert np.array_equal(dive.enhance(murky), expected)
    dive.report("Enhancing", model="other model", frames_failed=0, frames_dropped=0)


def test_a_lifecycle_manager_can_run_it_twice_over(dive, murky):
    dive.start(autostart=False)
    assert state(dive) == "unconfigured"
    dive.report("Not active")
    viewer, camera = dive.viewer(), dive.camera(matched=False)
    for _ in range(2):
        assert change_state(dive, "configure")
        assert not camera.get_subscription_count()
        assert change_state(dive, "activate")
        wait_until(camera.get_subscription_count, "the node")
        dive.exchange(camera, viewer, murky)
        assert change_state(dive, "deactivate")
        wait_until(lambda: not camera.get_subscription_count(), "the node to let go")
        assert change_state(dive, "cleanup")
    assert change_state(dive, "shutdown")
    assert state(dive) == "finalized"


def test_it_activates_itself_and_survives_an_impossible_transition(dive, murky):
    dive.start()
    configure = Transition(id=Transition.TRANSITION_CONFIGURE)
    assert not dive.probe.call(ChangeState, f"{dive.name}/change_state", transition=configure).success
    assert state(dive) == "active"
    assert dive.enhance(murky).shape == murky.shape


def test_a_failed_configuration_is_reported_and_can_be_repaired(dive):
    dive.start(autostart=False, model="nope")
    assert not change_state(dive, "configure")
    level, *_ = dive.report("Cannot start: 'nope' is neither")
    assert level == 2
    assert dive.set(model="kln").successful
    assert change_state(dive, "configure")


def test_a_mask_is_checked_and_takes_effect_while_frames_flow(dive, murky, tmp_path):
    mask, covered = np.full((9, 16), 255, np.uint8), murky.copy()
    mask[3:, 6:], covered[64:, 124:] = 0, (15, 100, 240)
    cv2.imwrite(str(tmp_path / "arm mask.png"), mask)
    dive.start(smoothing=0)
    assert "cannot read mask absent.png" in dive.set(mask="absent.png").reason
    assert dive.set(mask=str(tmp_path / "arm mask.png")).successful
    expected = Enhancer(mask=mask)(covered)
    assert not np.array_equal(Enhancer()(covered), expected)
    wait_until(lambda: np.array_equal(dive.enhance(covered), expected), "the mask")


@pytest.mark.parametrize("model", ["kln", "kln-lsui"])
def test_contrast_defaults_to_the_model_s_own(dive, murky, model):
    assert np.array_equal(dive.start(model=model, smoothing=0).enhance(murky), Enhancer(model)(murky))
    assert "between 0 and 1" in dive.set(contrast=-0.5).reason
