"""A large index takes in a few pictures without discovery over all of them. Here a small one stands for it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from findspot.search.ranking import growth
from findspot.search.ranking.inverted import InvertedLists
from findspot.search.store import publishing
from tests.search.indexes import findings
from tests.search.pictures import scene, write_photos
from tests.search.test_index import object_of, showing


@pytest.fixture
def update(indexed, monkeypatch):
    """Updates the index, and gives the number of pictures that discovery went over."""
    monkeypatch.setattr(publishing, "GROWN_FROM_ROWS", 10)
    monkeypatch.setattr(publishing, "_MOST_DRIFT", 0.3)
    monkeypatch.setattr(growth, "NEIGHBOURS", 5)

    def run():
        steps = []
        indexed.index.update(indexed.folder, progress=steps.append)
        return max((step.total for step in steps if step.stage == "Finding regions"), default=0)

    return run


def test_new_pictures_join_their_object_until_the_index_has_drifted(indexed, update, build):
    index, face = indexed.index, object_of(indexed.index, 2)
    (indexed.folder / "thing2-200.jpg").unlink()
    assert update() == 0
    (added,) = write_photos(indexed.folder, [800], 2)
    assert update() == 6
    faces = showing(2) - {"thing2-200.jpg"} | {added}
    assert {member.path for member in index.object(face.id).members} == faces
    image, box = scene(999, 2)
    assert {hit.path for hit in index.search(image, box=box, top=6, verify=False)} == faces

    write_photos(indexed.folder, range(810, 819))
    assert update() == len(index) == 33
    assert findings(index) == findings(build(indexed.folder))


def test_an_object_that_only_new_pictures_show_is_discovered(indexed, update, monkeypatch, tmp_path):
    for name in showing(1):
        (indexed.folder / name).rename(tmp_path / name)
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "_MOST_DRIFT", 0)
        assert update() == 18
    added = write_photos(indexed.folder, range(820, 825), 1)
    assert update() < 23
    assert any({member.path for member in found.members} == set(added) for found in indexed.index.discover())


@given(st.integers(0, 99), st.integers(0, 30))
def test_spliced_lists_equal_lists_sorted_afresh(seed, count):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-127, 128, (60 + count, 4), np.int8)
    places = np.where(rng.random(60) < 0.2, -1, rng.permutation(60))
    old = InvertedLists.of(codes[:60], np.arange(60), scanned=10)
    lists = growth._joined(
        growth._renumbered(old, places), InvertedLists.of(codes[60:], np.arange(60, 60 + count))
    )
    found = [
        (row, number, *code)
        for number in range(len(lists.centres))
        for row, code in zip(
            *(part[lists.starts[number] : lists.starts[number + 1]] for part in (lists.rows, lists.codes)),
            strict=True,
        )
    ]
    rows = [*places, *range(60, 60 + count)]
    expected = [
        (row, (old.centres @ code).argmax(), *code) for row, code in zip(rows, codes, strict=True) if row >= 0
    ]
    assert sorted(found) == sorted(expected)
