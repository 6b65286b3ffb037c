import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uie_ros.correction.thumbnail import Sampler, _positions


@given(
    st.tuples(st.integers(1, 60), st.integers(1, 60)),
    st.sampled_from([(), (3,)]),
    st.sampled_from([np.uint8, np.uint16]),
    st.sampled_from([16, 17]),
)
def test_a_thumbnail_holds_its_taps_up_to_the_frames_last_sample(shape, channels, dtype, size):
    white = np.iinfo(dtype).max
    frame = np.random.default_rng(0).integers(0, white, shape + channels, dtype, endpoint=True)
    rows, columns = _positions(*shape, size)
    taps = np.atleast_3d(frame)[rows[:, None], np.tile(columns, (size, 1))] / np.full(3, white)
    thumbnail = Sampler(size)(frame)
    assert np.allclose(thumbnail.pixels, taps.reshape(size, 4, size, 4, 3).mean((1, 3)).transpose(2, 0, 1), atol=1e-6)
    y, x = np.ogrid[:size, :size]
    assert np.array_equal(thumbnail.samples, np.rint(255 * taps[4 * y + 1 + x % 2, 4 * x + 1 + y % 2]))
