import base64
from html.parser import HTMLParser

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from uie_ros.bench.offline import write_bag
from uie_ros.metrics import quality_scores
from uie_ros.offline.review.chart import chart
from uie_ros.offline.review.pictures import for_display
from uie_ros.offline.review.report import EvenSamples
from uie_ros.scene import scene

FRAME = scene(96, 64)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


def test_a_bags_report_and_side_by_side_video_show_what_was_done(run, enhancer, tmp_path):
    write_bag(tmp_path / "bag", [FRAME], 30)
    run(tmp_path / "bag", tmp_path / "out", report=tmp_path / "r.html", side_by_side=tmp_path / "both.mp4")
    page, after = Page(tmp_path / "r.html"), enhancer(FRAME)

    assert len(page.all("input")) == len(page.all("img")) / 2 == 8
    assert all(each.get("src", "data:").startswith("data:") and "href" not in each for _, each in page.tags)
    for image in page.all("img"):
        shown = cv2.imdecode(np.frombuffer(base64.b64decode(image["src"].partition(",")[2]), np.uint8), 1)
        assert cv2.absdiff(shown, {"before": FRAME, "after": after}[image["class"]]).mean() < 10
    assert [len(line["points"].split()) for line in page.all("polyline")] == [30] * 4
    scores = quality_scores(FRAME, after)
    assert f"before {scores['uiqm_input']:.3f}, after {scores['uiqm_output']:.3f}" in page.text

    with av.open(str(tmp_path / "both.mp4")) as video:
        frames = list(video.decode())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30, abs=0.001)
    assert cv2.absdiff(frames[0].to_ndarray(format="bgr24"), np.hstack([FRAME, after])).mean() < 10


def test_names_stay_text_and_photos_of_any_shape_fit(run, tmp_path):
    folder, name = tmp_path / "<i>leg", '<img src=x onerror="alert(1)">&amp;'
    folder.mkdir()
    cv2.imwrite(str(folder / f"{name}.png"), FRAME[:33, :47])
    cv2.imwrite(str(folder / "tall.png"), np.zeros((90, 5), np.uint16))
    (folder / "<u>.jpg").touch()
    run(folder, tmp_path / "out", report=tmp_path / "r.html", side_by_side=tmp_path / "both.mkv")
    page = Page(tmp_path / "r.html")
    assert all(text in page.text for text in (name, "<i>leg", "<u>.jpg"))
    assert (len(page.all("img")), page.all("i"), page.all("u")) == (4, [], [])
    with av.open(str(tmp_path / "both.mkv")) as video:
        assert [frame.time for frame in video.decode()] == [0, 1]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_shown_upright(orientation):
    picture = Image.fromarray(FRAME)
    picture.getexif()[Tag.Orientation] = orientation
    np.testing.assert_array_equal(for_display(FRAME, orientation, (99, 99)), ImageOps.exif_transpose(picture))


@given(st.integers(1, 3000), st.integers(2, 40))
def test_samples_are_bounded_evenly_spaced_and_span_the_stream(length, most):
    samples = EvenSamples(most)
    for number in range(length):
        samples.offer(lambda number=number: number)
    assert min(length, most / 2) <= len(samples.kept) <= most
    assert samples.kept == list(range(0, length, samples.kept[1] if length > 1 else 1))


@given(st.lists(st.floats(-5, 1e5), min_size=1, max_size=5))
def test_any_scores_can_be_charted(values):
    assert "nan" not in chart("UIQM", *[np.array(values)] * 3, "seconds")
