from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from uie_ros.stream.chain import Frame
from uie_ros.stream.synchroniser import Synchroniser


def frame_at(milliseconds):
    stamp = SimpleNamespace(sec=1_700_000_000, nanosec=milliseconds * 10**6)
    return Frame(SimpleNamespace(header=SimpleNamespace(stamp=stamp)))


def test_a_frame_whose_partner_is_missing_is_given_up_when_the_next_pair_forms():
    synchroniser = Synchroniser(depth=5)
    lone, right, left = map(frame_at, (100, 153, 150))
    assert synchroniser.add(0, lone, tolerance=0.01) == ([], [])
    assert synchroniser.add(1, right, tolerance=0.01) == ([], [])
    assert synchroniser.add(0, left, tolerance=0.01) == ([left, right], [lone])


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 20))))
def test_every_frame_comes_out_once_and_pairs_are_within_the_tolerance(arrivals):
    synchroniser, seen = Synchroniser(depth=3), []
    frames = {frame_at(stamp): (camera, stamp) for camera, stamp in arrivals}
    for frame, (camera, _) in frames.items():
        pair, unpaired = synchroniser.add(camera, frame, tolerance=0.002)
        seen += pair + unpaired
        if pair:
            (left_camera, left), (right_camera, right) = (frames[each] for each in pair)
            assert (left_camera, right_camera) == (0, 1)
            assert abs(left - right) <= 2
    assert sorted(seen + synchroniser.give_up(lambda _: True), key=id) == sorted(frames, key=id)
