"""Floors for search, verdicts and discovery on 30 real photos, with default settings."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from benchmarks.finding.lookalikes import across_splits, close_view
from benchmarks.finding.quality import group_f1
from benchmarks.finding.verdicts import featureless
from findspot import Example, FindspotError, Index
from findspot.boxes import iou
from findspot.evaluation.retrieval import average_precision, positive_ranks
from findspot.evaluation.truth import read_truth
from findspot.media.images import load_image, save_image
from findspot.search.verification.verifier import SAME_KIND
from tests.search.pictures import background, pasted, scene, write_clip

PRESENT = ("Starbucks", "Fedex", "Porsche", "object01", "object09")
ABSENT = ("Adidas", "Google", "Sprite", "Unicef", "object04", "object10")
EACH = 6


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    folder, examples, photos, boxes = tmp_path_factory.mktemp("real"), {}, {}, {}
    for truth in (read_truth(data / "logos"), read_truth(data / "instances")):
        for query in reversed(truth.queries):
            examples[query.object] = [Example(truth.folder / query.image, query.box)]
            if query.object in PRESENT and query.object not in photos:
                names = {
                    f"{query.object}-{n}.jpg": name
                    for n, name in enumerate(sorted(query.positives & truth.boxes.keys())[::2][:EACH])
                }
                photos[query.object] = set(names)
                for new, name in names.items():
                    shutil.copy(truth.folder / name, folder / new)
                    boxes[new] = truth.boxes[name]
    save_image(folder / "blank.png", next(iter(featureless())))
    with Index.build(folder, tmp_path_factory.mktemp("index") / "real.index") as index:
        yield SimpleNamespace(index=index, folder=folder, examples=examples, photos=photos, boxes=boxes)


def precision_and_boxes(real, name, hits):
    ranks = positive_ranks([hit.path for hit in hits], real.photos[name])
    overlaps = [iou(np.array([hits[rank].box]), real.boxes[hits[rank].path]).max() for rank in ranks]
    return average_precision(ranks, EACH), np.mean(np.array(overlaps) >= 0.5)


def test_examples_rank_and_box_their_object(real):
    scores = [
        precision_and_boxes(real, name, real.index.search(real.examples[name], verify=False))
        for name in PRESENT
    ]
    assert (np.mean(scores, axis=0) > (0.95, 0.7)).all()


def test_words_rank_box_and_judge(real):
    texts = {"Starbucks": "the Starbucks logo", "Fedex": "the FedEx logo", "object01": "the Eiffel tower"}
    found = {name: real.index.search(text=text) for name, text in texts.items()}
    assert (np.mean([precision_and_boxes(real, *pair) for pair in found.items()], axis=0) > (0.9, 0.5)).all()
    for name, hits in found.items():
        assert set() < {hit.path for hit in hits if hit.match} <= real.photos[name]
    assert {hit.verdict for hit in real.index.search(text="a giraffe")} == {"no"}


def test_words_do_not_box_the_bars_of_a_letterboxed_picture(real, tmp_path):
    for name in sorted(real.photos["Starbucks"])[:3]:
        photo = np.asarray(Image.fromarray(load_image(real.folder / name)).resize((320, 360)))
        save_image(tmp_path / name, np.pad(photo, ((0, 0), (160, 160), (0, 0))))
    with Index.build(tmp_path, tmp_path / "bars.index", side_px=224) as index:
        boxes = np.array([hit.box for hit in index.search(text="the Starbucks logo", verify=False)])
    assert len(boxes) == 3 and (boxes[:, 0] >= 120).all() and (boxes[:, 2] <= 520).all()


def test_yes_is_right_and_shows_its_points(real):
    found = {name: real.index.search(real.examples[name], top=None) for name in PRESENT}
    assert all({hit.path for hit in hits} <= real.photos[name] for name, hits in found.items())
    yeses = [hit for hits in found.values() for hit in hits]
    assert sum(map(bool, found.values())) >= len(PRESENT) - 1
    assert len(yeses) >= 0.6 * EACH * len(PRESENT)
    points = np.array([point for hit in yeses for point in hit.evidence.points])
    assert len(points) > 5 * len(yeses)
    assert points.min() >= 0 and points.max() <= 1


def test_absent_objects_and_featureless_pictures_get_no_yes(real):
    for query in [*(real.examples[name] for name in ABSENT), *featureless()]:
        hits = real.index.search(query, top=5)
        assert len(hits) == 5
        assert not any(hit.match for hit in hits)


def test_another_of_an_ordinary_kind_is_unsure_and_the_same_one_is_yes(data, tmp_path):
    wanted, others = across_splits(data / "cyclists")
    image, box = close_view(*wanted[0])
    save_image(tmp_path / "same.jpg", image[20:, 30:])
    for number, other in enumerate(others[:3]):
        save_image(tmp_path / f"{number}.jpg", close_view(*other)[0])
    with Index.build(tmp_path, tmp_path / "riders.index") as index:
        hits = index.search(image, box=box)
    assert [hit.path for hit in hits if hit.match] == ["same.jpg"]
    assert ("unsure", SAME_KIND) in {(hit.verdict, hit.evidence.note) for hit in hits}


def test_a_verdict_does_not_depend_on_how_many_hits_are_asked_for(real):
    few, many = (real.index.search(real.examples["Fedex"], top=top) for top in (4, 30))
    assert few == many[:4]
    unverified = real.index.search(real.examples["Fedex"], top=4, verify=False)
    assert unverified == [replace(hit, verdict=None, evidence=None) for hit in few]


def test_without_originals_every_verdict_is_unsure(real):
    away = real.folder.rename(real.folder.with_name("away"))
    try:
        hits = real.index.search(real.examples["object01"]) + real.index.search(text="the Eiffel tower")
    finally:
        away.rename(real.folder)
    assert {(hit.verdict, hit.evidence.note) for hit in hits} == {("unsure", "the original is out of reach")}


def test_discovery_separates_the_objects(real):
    groups = [{member.path for member in found.members} for found in real.index.discover()]
    assert (
        sum(max(group_f1(group, photos) for group in groups) >= 0.8 for photos in real.photos.values()) >= 4
    )


def test_a_span_ends_at_the_cut_to_another_brand(real, tmp_path):
    slides = [real.examples["Porsche"][0].image, real.examples["Ferrari"][0].image] * 2
    frames = [np.asarray(Image.fromarray(load_image(slide)).resize((320, 240))) for slide in slides]
    write_clip(tmp_path / "slides.mp4", [frame for frame in frames for _ in range(10)])
    with Index.build(tmp_path, tmp_path / "slides.index", preset="fast") as index:
        assert index.timeline(real.examples["Porsche"])[0].spans == ((0, 2), (4, 6))


def test_an_index_without_siglip_names_the_remedy_for_words(indexed):
    with pytest.raises(FindspotError, match="--words"):
        indexed.index.search(text="a ball")


def test_a_backbone_that_was_not_calibrated_is_never_sure(indexed, monkeypatch):
    monkeypatch.setattr("findspot.backbones.thresholds._MEASURED", {})
    image, box = scene(999, 0)
    assert {hit.verdict for hit in indexed.index.search(image, box=box)} == {"unsure"}


def test_an_object_too_small_for_the_index_is_never_ruled_out(indexed):
    image, box = scene(999, 0)
    assert "no" in {hit.verdict for hit in indexed.index.search(image, box=box)}
    hits = indexed.index.search(pasted(background(5), 0, (50, 50), 20), box=(50, 50, 70, 70))
    assert "no" not in {hit.verdict for hit in hits}
    assert "--tile" in hits[-1].evidence.note
