"""The live video section runs, at a small size. Its figures are not judged here."""

from uie_ros.bench import video


def test_every_figure_is_measured():
    rows = list(video.measure(seconds=1.0, height=216))
    assert len(rows) == 7
    assert all(row.ours > 0 and row.theirs > 0 for row in rows), rows
    assert all(row.ours <= row.theirs for row in rows if row.what.endswith("delivered"))
