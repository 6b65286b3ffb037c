import pytest

from uie_ros.bench.soak import soak


@pytest.mark.usefixtures("probe")
def test_one_round_of_troubles_does_not_stop_the_output():
    history, diagnostics = soak(5, on_second=lambda _: None)
    assert history[-1].received
    assert diagnostics["frames_failed"] == "0"
    assert 1 <= int(diagnostics["frames_bad"]) <= 3
