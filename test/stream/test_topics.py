import pytest

from uie_ros.stream.topics import OutputTopics, camera_info_topic, output_topics


@pytest.mark.parametrize(
    ("topic", "shared", "folder", "info"),
    [
        ("/cam/image_raw", False, "/cam/enhanced", "/cam/camera_info"),
        ("/cam/image_raw/compressed", False, "/cam/enhanced", "/cam/camera_info"),
        ("/cam/front/compressed", True, "/cam/enhanced/front", "/cam/camera_info"),
        ("/cam/image_rect_color", False, "/cam/enhanced", "/cam/camera_info"),
        ("/cam/image_rect", True, "/cam/enhanced/image_rect", "/cam/camera_info"),
        ("/rov/front", False, "/rov/enhanced/front", "/rov/camera_info"),
        ("/rov/image_left", False, "/rov/enhanced/image_left", "/rov/camera_info"),
        ("/image", False, "/enhanced", "/camera_info"),
        ("image", False, "enhanced", "camera_info"),
        ("/compressed", False, "/enhanced/compressed", "/camera_info"),
    ],
)
def test_outputs_sit_beside_the_input(topic, shared, folder, info):
    assert output_topics(topic, shared) == OutputTopics(
        f"{folder}/image", f"{folder}/image/compressed", f"{folder}/camera_info", f"{folder}/quality"
    )
    assert camera_info_topic(topic) == info
