"""Names, remapping and quality of service."""

import time

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage

from uie_ros.bench.rig.probe import wait_until
from uie_ros.errors import UieError


def names(dive):
    """The node's camera inputs and outputs."""
    inputs = {each.topic_name for each in dive.node.subscriptions}
    return inputs, {each.topic_name for each in dive.node.publishers if "enhanced" in each.topic_name}


def test_outputs_sit_beside_the_remapped_input(dive):
    inputs, outputs = names(dive.start(remaps={"image": "/cam/image_raw"}))
    assert inputs == {"/cam/image_raw", "/cam/camera_info"}
    leaves = "image image/compressed camera_info quality preview/image/compressed preview/camera_info"
    assert outputs == {f"/cam/enhanced/{leaf}" for leaf in leaves.split()}


@pytest.mark.parametrize(
    ("remaps", "transport"),
    [
        ({"image": "/cam/image_raw"}, "compressed"),
        ({"image/compressed": "/cam/image_raw/compressed"}, "compressed"),
        ({"image": "/cam/image_raw/compressed"}, "compressed"),
        ({"image": "/cam/image_raw/compressed"}, "raw"),
    ],
)
def test_every_way_to_name_a_compressed_camera_works(dive, murky, remaps, transport):
    dive.start(remaps=remaps, image_transport=transport)
    viewer, camera = (
        dive.viewer("/cam/enhanced/image"),
        dive.camera("/cam/image_raw/compressed", CompressedImage),
    )
    assert dive.exchange(camera, viewer, murky).width == 320


def test_each_output_can_be_remapped_by_its_short_or_full_name(dive):
    remaps = {"image": "/cam/image_raw", "enhanced/image": "/enhanced/view", "/cam/enhanced/quality": "/enhanced/q"}
    _, outputs = names(dive.start(remaps=remaps))
    assert {
        "/enhanced/view",
        "/enhanced/view/compressed",
        "/enhanced/q",
        "/cam/enhanced/camera_info",
    } < outputs


def test_nodes_for_two_cameras_of_one_namespace_publish_apart(dive, murky):
    names = ("front", "down")
    for name in names:
        dive.start(remaps={"image": name, "__node": name})
    viewers = [dive.viewer(f"enhanced/{name}/image") for name in names]
    for name, viewer in zip(names, viewers, strict=True):
        dive.exchange(dive.camera(name), viewer, murky)
    assert [len(viewer) for viewer in viewers] == [1, 1]


def test_two_nodes_that_share_an_output_say_so(dive):
    dive.start(remaps={"image": "image_raw", "__node": "other"})
    dive.start(remaps={"image": "image_rect"}).report("Shared output: another node also publishes")


def test_two_cameras_in_one_namespace_do_not_collide(dive):
    _, outputs = names(dive.start(stereo=True, remaps={"left/image": "/cam/a", "right/image": "/cam/b"}))
    assert {"/cam/enhanced/a/image", "/cam/enhanced/b/image"} < outputs


@pytest.mark.parametrize(
    ("stereo", "remaps", "reason"),
    [
        (False, {"image": "/a", "enhanced/image": "/a"}, "would read its own output"),
        (False, {"enhanced/camera_info": "camera_info"}, "would read its own output"),
        (True, {"right/image": "left/enhanced/image"}, "would read its own output"),
        (True, {"left/image": "/a", "right/image": "/a"}, "both cameras"),
        (True, {"left/enhanced/image": "/a", "right/enhanced/image": "/a"}, "two outputs"),
    ],
)
def test_a_loop_or_a_collision_is_refused(dive, stereo, remaps, reason):
    with pytest.raises(UieError, match=reason):
        dive.start(stereo=stereo, remaps=remaps)


@pytest.mark.parametrize("replay", [False, True])
def test_cameras_and_viewers_of_either_reliability_in_any_order(dive, murky, replay):
    early = dive.camera(qos=qos_profile_sensor_data, matched=False)
    dive.start(replay=replay)
    viewers = dive.viewer(), dive.viewer(qos=qos_profile_sensor_data)
    wait_until(early.get_subscription_count, "the node")
    for camera in (early, dive.camera(), dive.camera(qos=qos_profile_sensor_data)):
        dive.exchange(camera, viewers[0], murky)
    wait_until(lambda: len(viewers[1]) == 3, "the best-effort viewer")


def test_the_subscription_follows_each_camera_in_turn_between_reports(dive, murky):
    def requested():
        return [each.qos_profile.reliability for each in dive.probe.node.get_subscriptions_info_by_topic(topic)]

    viewer, topic = dive.start(diagnostics_period=60).viewer(), dive.topic("image")
    for offer in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT) * 2:
        camera = dive.camera(qos=QoSProfile(depth=5, reliability=offer), matched=False)
        wait_until(lambda offer=offer: requested() == [offer], f"a {offer.short_key} subscription", 20)
        wait_until(camera.get_subscription_count, "the node")
        dive.exchange(camera, viewer, murky)
        dive.probe.between_callbacks(dive.probe.node.destroy_publisher, camera)


def test_an_override_of_the_reliability_is_kept(dive, murky):
    dive.start(**{f"qos_overrides.{dive.topic('image')}.subscription.reliability": "best_effort"}).enhance(murky)
    time.sleep(0.5)
    dive.report(input_reliability="best_effort")


def test_a_reliable_camera_that_started_first(dive, murky):
    camera = dive.camera(matched=False)
    viewer = dive.start().viewer()
    wait_until(camera.get_subscription_count, "the node")
    assert dive.exchange(camera, viewer, murky).height == 180


def test_qos_overrides_apply_and_a_mismatch_is_reported(dive):
    overrides = {
        f"qos_overrides.{dive.topic('image')}.subscription.reliability": "reliable",
        f"qos_overrides.{dive.topic('enhanced/image')}.publisher.reliability": "best_effort",
    }
    dive.start(**overrides)
    (offer,) = dive.probe.node.get_publishers_info_by_topic(dive.topic("enhanced/image"))
    assert offer.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    dive.camera(qos=qos_profile_sensor_data, matched=False)
    level, message, _ = dive.report("QoS mismatch")
    assert level == 2
    assert "Best effort publisher and reliable subscription" in message


def test_a_viewer_that_cannot_match_is_named(dive):
    dive.start().viewer(qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    _, message, _ = dive.report("uie_probe cannot read")
    assert "transient local" in message


def test_a_misspelt_qos_override_is_named(dive):
    with pytest.raises(UieError, match="sometimes"):
        dive.start(**{f"qos_overrides.{dive.topic('image')}.subscription.reliability": "sometimes"})
