import pytest

from findspot.errors import FindspotError
from findspot.evaluation.truth import TrueQuery, Truth, read_truth
from findspot.search.scoring import score_index
from tests.search.pictures import write_photos
from tests.search.truths import write_truth

BALLS = [f"thing0-{seed}" for seed in range(6)]


def test_a_copy_of_the_pictures_is_scored_on_truth_json(indexed, tmp_path):
    scores = score_index(indexed.index, read_truth(write_truth(tmp_path / "set", indexed.boxes)))
    assert (scores.queries, scores.mean_ap, scores.precision_at_10, scores.cutoff_recall) == (3, 1, 1, 1)
    assert scores.box_hit_rate > 0.8


def test_oxfords_layout_with_junk_and_a_folder_of_distractors(indexed, tmp_path):
    lists = tmp_path / "gt"
    lists.mkdir()
    box = " ".join(map(str, indexed.boxes["thing0-0.jpg"]))
    for kind, lines in {
        "query": [f"oxc1_thing0-0 {box}"],
        "good": BALLS[:2],
        "ok": BALLS[2:4],
        "junk": BALLS[4:],
    }.items():
        (lists / f"ball_1_{kind}.txt").write_text("\n".join(lines))
    assert score_index(indexed.index, read_truth(lists)).cutoff_precision == 1
    write_photos(tmp_path / "distractors", [50, 51], 0)
    indexed.index.update(tmp_path / "distractors")
    assert score_index(indexed.index, read_truth(lists)).cutoff_precision == pytest.approx(4 / 6)


def test_positives_that_are_not_indexed_count_as_missed_until_most_are(indexed, caplog):
    def scored(*positives):
        query = TrueQuery(BALLS[0], indexed.boxes["thing0-0.jpg"], frozenset(positives))
        return score_index(indexed.index, Truth(indexed.folder, (query,)))

    assert scored(*BALLS, "lost", "gone").mean_ap == pytest.approx(6 / 8)
    assert "2 of the truth's 8 positives" in caplog.text
    with pytest.raises(FindspotError, match="is it the index of these pictures"):
        scored("lost", "gone")


def test_a_name_that_fits_two_files_is_refused(indexed, tmp_path):
    write_photos(tmp_path / "more", [0], 0)
    indexed.index.update(tmp_path / "more")
    with pytest.raises(FindspotError, match="could be"):
        score_index(indexed.index, Truth(tmp_path, (TrueQuery(BALLS[1], None, frozenset(BALLS)),)))


def test_a_name_in_another_folder_is_another_picture(indexed, tmp_path):
    positives = frozenset([*(f"photos/{name}" for name in BALLS[:3]), f"elsewhere/{BALLS[3]}"])
    query = TrueQuery(f"photos/{BALLS[0]}", indexed.boxes["thing0-0.jpg"], positives)
    assert score_index(indexed.index, Truth(tmp_path, (query,))).cutoff_recall == 3 / 4
