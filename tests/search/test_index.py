import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from findspot import FindspotError, Index
from findspot.boxes import iou
from findspot.errors import UnreadableFileError
from findspot.media.images import load_image
from findspot.search.results import Example
from tests.search.pictures import background, pasted, scene, write_clip, write_photos


def showing(number):
    return {f"thing{number}-{100 * number + n}.jpg" for n in range(6)}


def object_of(index, number):
    return max(index.discover(), key=lambda found: len(showing(number) & {m.path for m in found.members}))


@pytest.mark.parametrize("number", range(3))
def test_a_boxed_query_finds_the_thing_and_where_it_is(indexed, number):
    image, box = scene(999, number)
    hits = indexed.index.search(image, box=box, top=6)
    assert {hit.path for hit in hits} == showing(number)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    overlaps = iou(np.array([hit.box for hit in hits]), np.array([indexed.boxes[hit.path] for hit in hits]))
    assert np.median(overlaps.diagonal()) > 0.4
    assert all((hit.root, hit.start_s, hit.end_s) == (str(indexed.folder), None, None) for hit in hits)
    assert {hit.path for hit in indexed.index.search(image, box=box, top=None)} == showing(number)


def test_examples_may_be_files_arrays_and_items_in_any_order(indexed):
    index = indexed.index
    item = next(item for item in index.items() if item.path == "thing2-201.jpg")
    examples = [
        Example(indexed.folder / "thing2-200.jpg", indexed.boxes["thing2-200.jpg"]),
        Example(*scene(999, 2)),
        Example(item.item_id, indexed.boxes[item.path]),
    ]
    hits = index.search(examples, top=6)
    assert {hit.path for hit in hits} == showing(2)
    assert index.search(examples[::-1])[0].query == hits[0].query != index.search(examples[:2])[0].query


def test_objects_and_items_can_be_searched_while_the_drive_is_away(indexed):
    index, found = indexed.index, object_of(indexed.index, 1)
    member = found.members[0]
    np.testing.assert_array_equal(index.picture(member.item_id), load_image(member.file))
    shutil.rmtree(indexed.folder)
    assert {hit.path for hit in index.search(object_id=found.id, top=6)} == showing(1)
    assert {hit.path for hit in index.search([Example(member.item_id, member.box)], top=6)} == showing(1)
    assert index.saliency(member.item_id).object.max() > 0
    with pytest.raises(UnreadableFileError):
        index.picture(member.item_id)


def test_verdicts_refine_their_own_search_and_are_kept(indexed):
    index, (image, box) = indexed.index, scene(999, 0)
    before = index.search(image, box=box, top=24)
    index.reject(before[0])
    index.accept(before[-1])
    write_photos(indexed.folder, [700])
    index.update(indexed.folder, prune=True)

    reopened = Index.open(index.path)
    after = {hit.path: hit for hit in reopened.search(image, box=box, top=None)}
    assert before[0].path not in after
    assert after[before[-1].path].accepted
    assert after[before[-1].path].rank < before[-1].rank
    assert before[0].path in {hit.path for hit in reopened.search(*scene(998, 0)[:1])}

    for hit in (before[0], before[-1]):
        index.judge(hit.query, hit.item_id, hit.box, accepted=None)
    assert index.verdicts(before[0].query) == []
    assert {hit.path for hit in index.search(image, box=box, top=6)} == showing(0)


def test_a_rejected_member_leaves_its_object(indexed):
    found = object_of(indexed.index, 0)
    hit = next(hit for hit in indexed.index.search(object_id=found.id) if hit.path == found.members[0].path)
    indexed.index.reject(hit)
    assert indexed.index.object(found.id).members == found.members[1:]


def test_objects_keep_their_ids_and_names_as_the_collection_grows(indexed):
    index = indexed.index
    ids = [object_of(index, number).id for number in range(3)]
    assert len(set(ids)) == 3
    index.name(ids[2], "  smiley\n")
    added = write_photos(indexed.folder, range(800, 808), 2)
    index.update(indexed.folder)
    assert [object_of(index, number).id for number in range(3)] == ids
    assert index.object(ids[2]).name == "smiley"
    assert {member.path for member in index.object(ids[2]).members} & set(added)
    scores = [found.score for found in index.discover()]
    assert scores == sorted(scores, reverse=True)


def test_names_and_verdicts_outlast_an_edit_of_the_photos_metadata(indexed):
    index, found = indexed.index, object_of(indexed.index, 0)
    index.name(found.id, "ball")
    (rejected,) = index.search(object_id=found.id, top=1)
    index.reject(rejected)
    for name in showing(0):
        content = (indexed.folder / name).read_bytes()
        (indexed.folder / name).write_bytes(content[:2] + b"\xff\xfe\x00\x08tagged" + content[2:])
    assert index.update(indexed.folder, prune=True).changed == 6
    assert (object_of(index, 0).id, object_of(index, 0).name) == (found.id, "ball")
    assert {hit.path for hit in index.search(object_id=found.id, top=None)} == showing(0) - {rejected.path}


def test_a_named_object_outlasts_the_absence_of_its_pictures(indexed, tmp_path):
    index, found = indexed.index, object_of(indexed.index, 0)
    index.name(found.id, "ball")
    away = showing(0) - {found.members[0].path}
    for name in away:
        (indexed.folder / name).rename(tmp_path / name)
    index.update(indexed.folder)
    assert "ball" in [found.name for found in index.discover()]
    for name in away:
        (tmp_path / name).rename(indexed.folder / name)
    index.update(indexed.folder)
    assert (object_of(index, 0).id, object_of(index, 0).name) == (found.id, "ball")


def test_a_video_hit_spans_the_time_that_the_object_is_in_view(indexed):
    ground = background(60)
    frames = [
        pasted(ground, 1, (10 + 6 * (n % 20), 30), 90) if 10 <= n < 25 or n >= 35 else ground
        for n in range(40)
    ]
    write_clip(indexed.folder / "clip.mp4", frames)
    index = indexed.index
    assert index.update(indexed.folder).embedded > 4
    image, box = scene(999, 1)
    hits = [hit for hit in index.search(image, box=box, top=None) if hit.path == "clip.mp4"]
    assert sorted((hit.start_s, hit.end_s) for hit in hits) == [(2, 5), (7, 8)]
    for hit in hits:
        assert hit.start_s <= hit.time_s < hit.end_s
        assert np.abs(index.picture(hit.item_id) - frames[round(5 * hit.time_s)].astype(int)).mean() < 6
    index.reject(max(hits, key=lambda hit: hit.end_s - hit.start_s))
    assert not any(hit.start_s and 2 <= hit.start_s < 5 for hit in index.search(image, box=box, top=None))


def test_a_published_method_does_not_break_a_video_hit_into_frames(indexed):
    frames = [pasted(background(60 + n), 1, (10 + 15 * n, 30), 90) for n in range(6)]
    write_clip(indexed.folder / "clip.mp4", frames, rate=1)
    indexed.index.update(indexed.folder, method="mac", diffusion=True)
    image, box = scene(999, 1)
    hits = indexed.index.search(image, box=box, top=None)
    assert [(hit.start_s, hit.end_s) for hit in hits if hit.path == "clip.mp4"] == [(0, 6)]


def test_items_come_in_pages(indexed):
    pages = [indexed.index.items(offset=offset, limit=10) for offset in (0, 10, 20, 30)]
    assert [item.path for page in pages for item in page] == sorted(indexed.boxes)
    assert {item.path for item in indexed.index.items(containing="THING1-")} == showing(1)
    assert indexed.index.discover(offset=1, top=1) == indexed.index.discover()[1:2]
    assert indexed.index.item(pages[1][3].item_id) == pages[1][3]


def test_threads_search_while_another_updates(indexed):
    index, (image, box) = indexed.index, scene(999, 0)
    write_photos(indexed.folder, range(600, 606))
    with ThreadPoolExecutor(4) as pool:
        update = pool.submit(index.update, indexed.folder)
        answers = list(pool.map(lambda _: index.search(image, box=box, top=6), range(12)))
    assert update.result().added == 6
    assert all({hit.path for hit in hits} == showing(0) for hits in answers)
    assert len(index.search(image, top=100)) == 30


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search(), "either a picture or an object"),
        (lambda index: index.search(background(0), object_id=1), "not both"),
        (lambda index: index.search([]), "1 to 100 examples"),
        (lambda index: index.search(background(0), top=0), "at least 1"),
        (lambda index: index.search(background(0), box=(300, 0, 400, 50)), "224 x 168"),
        (lambda index: index.search(background(0), box=(50, 50, 10, float("nan"))), "not x1,y1,x2,y2"),
        (
            lambda index: index.search(background(0), box=(0.1, 0.2, 0.6, 0.7)),
            "0.1,0.2,0.6,0.7 is in fractions",
        ),
        (lambda index: index.search(background(0), box=np.array([90, 80, 30, 40])), "90,80,30,40 is not"),
        (lambda index: index.search("absent.jpg"), "absent.jpg"),
        (lambda index: index.search(object_id=10**30), "no object"),
        (lambda index: index.name(999, "kite"), "no object 999"),
        (lambda index: index.name(1, "x" * 201), "at most 200"),
        (lambda index: index.judge("kites", 1, (0, 0, 9, 9), accepted=True), "query of the hit"),
        (lambda index: index.picture(999), "no item 999"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(indexed, call, message):
    with pytest.raises(FindspotError, match=message):
        call(indexed.index)
