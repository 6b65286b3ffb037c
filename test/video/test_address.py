"""What is taken for a stream's address, and what is shown of it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_ros.errors import InputError
from uie_ros.video.address import check_no_loop, is_live, parse_address


@given(
    st.sampled_from(
        [
            "rtsp://admin:{}@cam:554/live",
            "rtsp://cam/user=admin&password={}&channel=1",
            "RTSP://cam/live?pass={}",
            "udp://admin:{}@cam:5600",
            "http://admin:{}@cam/",
            "rtsp:/admin:{}@cam/",
            "admin:{}@cam",
        ]
    ),
    st.lists(st.sampled_from([*"@:/?#[]% é", "77"]), max_size=4),
    st.sampled_from(["77", "77x"]),
)
def test_no_part_of_a_password_is_shown(form, middle, start):
    try:
        address = parse_address(form.format(start + "".join(middle) + "77"), "source")
        shown = f"{address} {address!r}"
    except InputError as error:
        shown = str(error)
    assert "77" not in shown


def test_the_forms():
    assert str(parse_address("rtsp://admin:pw@cam:8554/live", "source")) == "rtsp://cam:8554"
    address = parse_address("udp265://[::1]:5600", "source")
    assert (address.host, address.port, address.codec) == ("::1", 5600, "hevc")
    assert [is_live(text) for text in ("My Camera.SDP", "rtp://a:1", "dive.mp4", "12:30.mp4")] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("text", ["udp://cam", "udp://:5600", "udp://cam:99999", "5600", "a.sdp", "srt://cam:1"])
def test_a_bad_target_names_its_setting(text):
    with pytest.raises(InputError, match=r"^stream_to"):
        parse_address(text, "stream_to", sending=True)


def test_sending_to_one_s_own_input_is_refused():
    source = parse_address("udp://0.0.0.0:5600", "source")
    check_no_loop(source, parse_address("udp://192.168.2.1:5600", "stream_to"))
    for port in (5600, 5601):
        with pytest.raises(InputError, match="takes ports 5600 and 5601"):
            check_no_loop(source, parse_address(f"udp://127.0.0.1:{port}", "stream_to"))
