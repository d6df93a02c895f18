from functools import cache

import numpy as np
import pytest

from findspot.boxes import iou
from findspot.discovery.blobs import bounding_box
from findspot.discovery.vectors import unit
from findspot.search.ranking import ranker as ranking
from findspot.search.ranking.caches import Caches, build, from_arrays, to_arrays
from findspot.search.ranking.inverted import InvertedLists, to_codes
from findspot.search.ranking.matching import Matcher
from findspot.search.ranking.published import PublishedRanker
from findspot.search.ranking.query import Query
from findspot.search.ranking.ranker import Ranker
from findspot.search.settings import METHODS, IndexSettings
from findspot.search.store.summary import decode, encode
from tests.discovery.maps import feature_map, parts_of

THINGS = [0] * 10 + [1] * 6 + [2] * 2 + [None] * 12


@cache
def summary(seed, thing, signed=True):
    return encode(parts_of(feature_map(seed, thing, signed=signed)[0]))


def ranker_of(summaries, sources=None, **settings):
    settings = IndexSettings(**settings)
    caches = build(summaries, np.arange(len(summaries)) if sources is None else sources, settings)
    kind = Ranker if settings.method == "parts" else PublishedRanker
    return kind(from_arrays(Caches, to_arrays(caches)), summaries, settings)


@cache
def ranker(signed=True, **settings):
    return ranker_of([summary(seed, thing, signed) for seed, thing in enumerate(THINGS)], **settings)


def example(thing, signed=True):
    cells, mask, _ = feature_map(999, thing, signed=signed)
    return Query.of([parts_of(cells[mask].reshape(4, 4, -1))])


def rows_of(thing):
    return {row for row, shown in enumerate(THINGS) if shown == thing}


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("diffusion", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_and_boxes_the_thing(method, diffusion, signed):
    found = ranker(signed, method=method, diffusion=diffusion).rank([example(1, signed)])
    assert sorted(found.rows) == list(range(len(THINGS)))
    assert (np.diff(found.scores) <= 0).all()
    places = np.flatnonzero(np.isin(found.rows, list(rows_of(1))))
    if not signed or method not in ("mac", "uniform"):
        assert places.max() == 5
    elif (
        not diffusion
    ):  # A mean over the whole picture is mostly clutter, and a graph of such means is noise.
        assert places.mean() < 10
    true_box = bounding_box(feature_map(found.rows[places[0]], 1)[1])
    assert iou(np.array([found.box(found.rows[places[0]])]), true_box[None]) > 0.9


def test_every_picture_retrieves_itself_first():
    assert [ranker().rank([ranker().query(row)]).rows[0] for row in range(len(THINGS))] == list(
        range(len(THINGS))
    )


def test_several_examples_find_what_any_of_them_shows():
    assert set(ranker().rank([example(1), example(2)]).rows[:8]) == rows_of(1) | rows_of(2)


@pytest.mark.parametrize("method", ["parts", "os-egm"])
def test_a_rejected_example_sends_its_like_down(method):
    both = np.hstack([example(0).crop.cells, example(1).crop.cells])
    asked = [Query.of([parts_of(both)])]
    for rejected, wanted in ((0, 1), (1, 0)):
        found = ranker(method=method).rank(asked, [example(rejected)])
        assert set(found.rows[: len(rows_of(wanted))]) == rows_of(wanted)


def test_rows_past_the_shortlist_follow_in_order(monkeypatch):
    monkeypatch.setattr(ranking, "_BATCH", 3)
    found = ranker().rank([example(0)])
    assert set(found.rows[:10]) == rows_of(0)
    assert (np.diff(found.scores) <= 0).all()


@pytest.mark.parametrize("method", ["parts", "os-egm"])
def test_a_filter_applies_before_the_shortlist(monkeypatch, method):
    monkeypatch.setattr(ranking, "_BATCH", 2)
    found = ranker(method=method).rank([example(0)], within=np.arange(8, 20))
    assert sorted(found.rows) == list(range(8, 20))
    assert set(found.rows[:2]) == {8, 9}


@pytest.mark.parametrize("method", ["parts", "os-egm-grid"])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_tiny_collections_in_which_nothing_repeats(count, method):
    small = ranker_of([summary(seed, seed) for seed in range(count)], method=method, diffusion=True)
    found = small.rank([example(0)])
    assert len(found.rows) == count
    assert max(range(count), key=lambda row: found.likeness(row).score) == 0
    assert small.objects() == []


def test_objects_come_strongest_first_with_their_boxes():
    objects = ranker().objects()
    assert [set(found.rows) for found in objects] == [rows_of(0), rows_of(1), rows_of(2)]
    for row, box in zip(objects[0].rows, objects[0].boxes, strict=True):
        assert iou(box[None], bounding_box(feature_map(row, 0)[1])[None]) > 0.9


def test_all_appearances_of_a_thing_that_fills_many_shortlists_come_first():
    common = ranker_of([summary(seed, 0 if seed < 300 else None) for seed in range(340)])
    found = common.rank([example(0)])
    assert set(found.rows[:300]) == set(range(300))


def test_a_folder_of_one_thing_is_one_object():
    (found,) = ranker_of([summary(seed, 0) for seed in range(10)]).objects()
    assert len(found.rows) == 10


def test_copies_and_frames_of_one_clip_are_members_but_not_repetition():
    copies, clip = [summary(0, 0)] * 30, [summary(seed, 1) for seed in range(10, 16)]
    sources = np.r_[np.arange(30), [99] * 6, 100, 101]
    assert ranker_of(copies + clip, sources[:36]).objects() == []
    (found,) = ranker_of([*copies, *clip, summary(1, 0), summary(2, 0)], sources).objects()
    assert set(found.rows) == {*range(30), 36, 37}


def test_matching_without_whitening_equals_matching_with_it():
    summaries = [summary(seed, seed % 2) for seed in range(6)]
    caches = build(summaries, np.arange(6), IndexSettings())
    whitening = caches.whitening
    matcher, query = Matcher(summaries, whitening, caches.part_scales), whitening(example(0).vectors)
    expected = [(whitening(decode(one).vectors) @ query.T).max(axis=0).clip(0) for one in summaries]
    np.testing.assert_allclose(
        matcher.similarities(matcher.partners(np.arange(6), query), query), expected, atol=3e-3
    )


def test_the_inverted_lists_find_the_nearest_segments_in_a_tenth_of_them():
    rng = np.random.default_rng(0)
    vectors = unit(
        rng.standard_normal((100, 32))[rng.integers(100, size=5000)] + 0.6 * rng.standard_normal((5000, 32))
    )
    lists, recalls = InvertedLists.of(to_codes(vectors), np.arange(5000), scanned=500), []
    for query in vectors[:50].astype(np.float32):
        rows, similarities = lists.scan(query, scanned=500)
        assert len(rows) < 1000
        np.testing.assert_allclose(similarities, vectors[rows] @ query, atol=0.02)
        recalls.append(np.isin(np.argsort(-vectors @ query)[:20], rows).mean())
    assert np.mean(recalls) > 0.95
