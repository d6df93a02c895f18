import numpy as np
import pytest
from PIL import Image

from findspot import Filters
from findspot.boxes import paired_iou
from findspot.media.images import save_image
from findspot.search.closeups.template import Template
from findspot.search.cropping import crop
from tests.search.pictures import background, pasted, write_clip

SIZE_WH, SIDE_PX, RATE = (640, 360), 20, 5
PASSES_S = ((1, 3.6), (8, 10.6))


def box_at(time_s):
    """Where the ball is as it crosses, twice; None in between."""
    for start_s, end_s in PASSES_S:
        if start_s <= time_s < end_s - 1e-6:
            x = 250 + round(45 * (time_s - start_s))
            return np.array([x, 200, x + SIDE_PX, 200 + SIDE_PX], float)
    return None


def crossing(number, time_s):
    ground, box = background(3, SIZE_WH), box_at(time_s)
    return ground if box is None else pasted(ground, number, (int(box[0]), 200), SIDE_PX)


@pytest.mark.parametrize(("side_px", "xy"), [(12, (5, 300)), (30, (411, 37)), (70, (570, 290))])
def test_a_template_is_found_at_another_size_on_other_ground(side_px, xy):
    example = crop(pasted(background(1), 2, (50, 50), side_px), (50, 50, 50 + side_px, 50 + side_px))
    smaller = round(0.8 * side_px)
    place, likeness = Template(example).best_place(pasted(background(2, SIZE_WH), 2, xy, smaller))
    assert paired_iou(place.box, np.r_[xy, np.add(xy, smaller)]) > 0.7
    assert 0.5 < likeness < 1


def test_likeness_is_one_for_the_same_pixels_and_none_for_blank_or_too_few():
    image = pasted(background(1), 0, (50, 60), 11)
    template = Template(crop(image, (50, 60, 61, 71)))
    place, likeness = template.best_place(image)
    assert place.box == pytest.approx([50, 60, 61, 71]) and likeness == pytest.approx(1, abs=0.01)
    assert template.best_place(np.full_like(image, 90))[1] == pytest.approx(0, abs=0.01)
    assert template.best_place(image[:3, :3])[1] == 0


def test_a_small_thing_that_crosses_a_still_scene_is_found_and_followed(tmp_path, build):
    folder, times_s = tmp_path / "footage", np.arange(12 * RATE) / RATE
    write_clip(folder / "ball.mp4", [crossing(0, time_s) for time_s in times_s], RATE)
    write_clip(folder / "flag.mp4", [crossing(1, time_s) for time_s in times_s[: 3 * RATE]], RATE)
    save_image(folder / "ball.png", pasted(background(3, SIZE_WH), 0, (300, 190), SIDE_PX))
    with build(folder) as index:
        query = {"image": folder / "ball.mp4", "at_s": 2.4, "box": tuple(box_at(2.4))}
        hits = index.search(**query)
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
        (photo,) = [hit for hit in hits if hit.match and hit.path == "ball.png"]
        assert paired_iou(np.array(photo.box), np.array([300, 190, 320, 210])) > 0.7 and not photo.track
        passes = sorted((hit for hit in hits if hit.match and hit != photo), key=lambda hit: hit.start_s)
        assert [hit.path for hit in passes] == ["ball.mp4"] * 2
        for hit, span_s in zip(passes, PASSES_S, strict=True):
            assert (hit.start_s, hit.end_s) == pytest.approx(span_s, abs=0.45)
            assert hit.box == hit.box_at(hit.time_s)
            assert all(paired_iou(np.array(box), box_at(time_s)) > 0.5 for time_s, *box in hit.track)

        (row,) = [row for row in index.timeline(**query) if row.seconds]
        assert row.spans == tuple((hit.start_s, hit.end_s) for hit in passes)
        assert not index.search(**query, top=None, where=Filters([folder / "flag.mp4"]))

        index.reject(passes[1])
        left = [hit for hit in index.search(**query, top=None) if hit.path == "ball.mp4"]
        assert [(hit.start_s, hit.end_s) for hit in left] == [(passes[0].start_s, passes[0].end_s)]

        blank = np.asarray(Image.new("RGB", SIZE_WH, "grey"))
        assert not index.search(blank, box=(10, 10, 30, 30), top=None)
        (folder / "ball.mp4").rename(tmp_path / "away.mp4")
        assert {hit.path for hit in index.search(crossing(0, 2), box=tuple(box_at(2)), top=None)} == {
            "ball.png"
        }
