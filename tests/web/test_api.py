import io
import os
import re
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from findspot import Index
from findspot.media.images import load_image, save_image
from findspot.media.video import frame_at
from findspot.web import uploads
from findspot.web.playback import OpenVideo
from tests.footage import difference
from tests.search.indexes import SIDE_PX
from tests.search.pictures import scene


def picture(client, media, **values):
    answer = client.get(f"/api/media/{media}/picture", params=values)
    assert answer.headers["content-type"] == "image/jpeg", answer.text
    return load_image(io.BytesIO(answer.content))


def upload(client, file):
    return client.post("/api/uploads", params={"name": file.name}, content=file.read_bytes())


def test_pages_of_items_and_objects_add_up(client, index):
    for kind, key, everything in (
        ("items", "item_id", [item.item_id for item in index.items()]),
        ("objects", "id", [found.id for found in index.discover()]),
    ):
        pages = [client.get(f"/api/{kind}?limit=2&offset={n}").json() for n in range(0, len(everything), 2)]
        assert len(pages) > 1
        assert [one[key] for page in pages for one in page[kind]] == everything
        assert [page["more"] for page in pages] == [True] * (len(pages) - 1) + [False]


def test_pictures_are_scaled_cropped_and_tinted(client, item, collection):
    media, original = item("thing0-0")["media"], load_image(collection.folder / "thing0-0.jpg")
    assert difference(picture(client, media), original) < 4
    assert picture(client, media, side_px=112).shape == (84, 112, 3)
    assert difference(picture(client, media, box="40,20,140,90"), original[20:90, 40:140]) < 6
    x1, y1, x2, y2 = collection.boxes["thing0-0.jpg"]
    tint = np.abs(picture(client, media, saliency="object").astype(int) - original)
    assert tint[y1:y2, x1:x2].mean() > 1.5 * tint.mean()


def test_an_uploaded_search_equals_the_librarys(client, index, tmp_path):
    image, box = scene(999, 0)
    save_image(tmp_path / "query.png", image)
    examples = [{"media": upload(client, tmp_path / "query.png").json()["media"], "box": box}]
    answer = client.post("/api/search", json={"examples": examples, "top": 5}).json()
    expected = index.search(image, box=box, top=5)
    assert [(hit["path"], hit["box"]) for hit in answer["hits"]] == [(h.path, list(h.box)) for h in expected]
    assert answer["query"] == expected[0].query
    assert expected[0].path in client.post("/api/search.csv", json={"examples": examples}).text


def test_a_sideways_photo_is_shown_upright(client, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(scene(1, 0)[0])).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    media = upload(client, tmp_path / "turned.jpg").json()
    assert media["size_wh"] == [224, 168]
    assert difference(picture(client, media["media"]), scene(1, 0)[0]) < 6


def test_verdicts_and_names_are_kept_in_the_index(client, index, collection):
    object_id = index.discover()[0].id
    first = client.post("/api/search", json={"object_id": object_id}).json()
    liked, disliked = (
        {"query": first["query"], "item_id": h["item_id"], "box": h["box"]} for h in first["hits"][:2]
    )
    client.put("/api/verdicts", json=liked | {"accepted": True})
    client.put("/api/verdicts", json=disliked | {"accepted": False})
    client.put(f"/api/objects/{object_id}/name", json={"name": collection.markup})

    with Index.open(index.path) as again:
        assert again.object(object_id).name == collection.markup
        accepted = {hit.item_id: hit.accepted for hit in again.search(object_id=object_id)}
    assert accepted[liked["item_id"]] and disliked["item_id"] not in accepted

    def rejected():
        return [
            r["item_id"] for r in client.post("/api/search", json={"object_id": object_id}).json()["rejected"]
        ]

    assert rejected() == [disliked["item_id"]]
    client.put("/api/verdicts", json=disliked | {"accepted": None})
    assert rejected() == []


def test_verdicts_hold_when_the_folder_is_unplugged(client, index, item, tmp_path):
    image, box = scene(50, 0)
    save_image(tmp_path / "drive/new.jpg", image)
    index.update(tmp_path / "drive")
    search = {"examples": [{"media": item("new.jpg")["media"], "box": box}]}
    first = client.post("/api/search", json=search).json()
    wrong = {key: first["hits"][2][key] for key in ("item_id", "box")}
    client.put("/api/verdicts", json=wrong | {"query": first["query"], "accepted": False})
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    again = client.post("/api/search", json=search).json()
    assert [region["item_id"] for region in again["rejected"]] == [wrong["item_id"]]
    assert wrong["item_id"] not in [hit["item_id"] for hit in again["hits"]]


def test_filters_narrow_the_collection_and_a_search(client, index):
    videos = client.get("/api/items", params={"kind": "video"}).json()["items"]
    assert {one["path"] for one in videos} == {"clip.mp4", "clip.mkv"}
    assert client.get("/api/items", params={"near": [10, 50, 100]}).json()["items"] == []
    search = {"object_id": index.discover()[0].id, "where": {"kind": "video"}, "verify": False}
    hits = client.post("/api/search", json=search).json()["hits"]
    assert {(hit["path"], hit["verdict"]) for hit in hits} == {("clip.mp4", None), ("clip.mkv", None)}
    assert "not a date" in client.get("/api/items?since=yesterday").json()["error"]


@pytest.mark.parametrize(
    ("kind", "member"),
    [
        ("originals", r"thing1-100\.jpg"),
        ("clips", r"clip-\d+-.*\.mp4"),
        ("dataset", r"data/thing1-100-\d+\.jpg"),
    ],
)
def test_an_export_is_a_zip_that_is_fetched_once(client, index, item, collection, kind, member):
    where = {"folders": ["thing1-100.jpg", "clip.mp4"]}
    search = {"examples": [{"media": item("thing1-100")["media"]}], "where": where}
    found = client.post("/api/search", json=search | {"top": 2, "verify": False}).json()
    for hit in found["hits"]:
        verdict = {"item_id": hit["item_id"], "box": hit["box"], "span_s": [hit["start_s"], hit["end_s"]]}
        client.put("/api/verdicts", json=verdict | {"query": found["query"], "accepted": True})
    export = client.post("/api/exports", json=search | {"kind": kind}).json()
    archive = zipfile.ZipFile(io.BytesIO(client.get(export["url"]).content))
    name = next(name for name in archive.namelist() if re.fullmatch(member, name))
    assert archive.testzip() is None and export["left_out"] == 0
    assert (archive.read(name) == (collection.folder / "thing1-100.jpg").read_bytes()) == (
        kind == "originals"
    )
    assert client.get(export["url"]).status_code == 404
    assert [path.name for path in index.path.glob(".serve-*/*")] == ["lock"]


def test_bad_requests_get_one_line(client):
    for method, path, body, status, words in (
        ("POST", "/search", {}, 400, "either examples or object_id"),
        ("POST", "/search", {"object_id": 1, "tpo": 3}, 400, "tpo"),
        ("POST", "/search", {"examples": [{"media": 1, "box": [900, 900, 990, 990]}]}, 400, "224 x 168"),
        ("POST", "/search", {"examples": [{"media": "u00"}]}, 404, "no such picture"),
        ("POST", "/lesson", {"object_id": 10**30}, 404, "no object"),
        ("PUT", "/objects/1/name", {"name": "x" * 999}, 400, "at most 200"),
        ("GET", "/items?limit=100000", None, 400, "limit"),
        ("GET", "/media/1/picture?time_s=nan", None, 400, "time_s"),
        ("GET", "/media/1/picture?box=5,5,5,5", None, 400, "box"),
    ):
        answer = client.request(method, f"/api{path}", json=body)
        assert (answer.status_code, words in answer.json()["error"]) == (status, True), answer.text


@pytest.mark.parametrize("name", ["notes.jpg", "notes.mp4", "../notes"])
def test_a_bad_upload_is_named_and_not_kept(client, index, name):
    answer = client.post("/api/uploads", params={"name": name}, content=b"just some text")
    assert answer.status_code == 422 and answer.json()["error"].startswith(f"{name}: ")
    assert [file.name for file in index.path.glob(".serve-*/*")] == ["lock"]


def test_an_upload_never_fills_the_disk(client, collection, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert upload(client, collection.folder / "clip.mp4").status_code == 507


def test_only_a_killed_servers_uploads_are_cleared_away(client, start, index, collection):
    media = upload(client, collection.folder / "thing0-0.jpg").json()["media"]
    (index.path / ".serve-killed").mkdir()
    (index.path / ".serve-killed/lock").touch()
    with start():
        assert not (index.path / ".serve-killed").exists()
    assert picture(client, media).shape == (168, 224, 3)


def test_what_was_searched_with_outlasts_the_server(start, collection):
    with start() as client:
        photo, clip, unused = (
            upload(client, collection.folder / name).json()["media"]
            for name in ("thing0-0.jpg", "clip.mp4", "thing1-100.jpg")
        )
        search = {"examples": [{"media": photo}, {"media": clip, "time_s": 3.4, "box": [60, 30, 150, 120]}]}
        before = client.post("/api/search", json=search).json()
    with start() as client:
        assert client.post("/api/search", json=search).json() == before
        assert client.get(f"/api/media/{unused}").status_code == 404
        assert "open it again" in client.get(f"/api/media/{clip}/picture?time_s=1").json()["error"]
        assert upload(client, collection.folder / "clip.mp4").json()["media"] == clip
        assert picture(client, clip, time_s=1).shape == (168, 224, 3)


def test_kept_uploads_are_bounded(client, index, collection, monkeypatch):
    monkeypatch.setattr(uploads, "KEPT_BYTES", 1)
    for name in ("thing0-0.jpg", "thing1-100.jpg"):
        media = upload(client, collection.folder / name).json()["media"]
        client.post("/api/search", json={"examples": [{"media": media}], "top": 1})
    assert [folder.name for folder in index.path.glob("uploads/*")] == [media]


def test_a_clip_is_served_in_ranges_and_in_frames(client, collection):
    file = collection.folder / "clip.mp4"
    media = upload(client, file).json()["media"]
    assert client.get(f"/api/media/{media}").json()["duration_s"] == pytest.approx(6, abs=0.3)
    part = client.get(f"/api/media/{media}/video", headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, file.read_bytes()[10:20])
    assert difference(picture(client, media, time_s=3.5), frame_at(file, 3.5)) < 4


def test_stepping_through_an_open_video_equals_seeking(collection):
    videos = {
        file: OpenVideo(file) for file in (collection.folder / "clip.mp4", collection.folder / "clip.mkv")
    }
    for time_s in [*np.arange(2.5, 4.5, 0.13), 3.0, 3.2, 0, 99, *np.random.default_rng(0).uniform(0, 6, 8)]:
        for file, video in videos.items():
            assert np.array_equal(video.frame(time_s), frame_at(file, time_s)), time_s


def test_odd_file_names_and_an_absent_drive(client, index, item, tmp_path):
    save_image(tmp_path / "drive/a.jpg", scene(50, 0)[0])
    name = os.fsdecode(b"caf\xe9.jpg")
    (tmp_path / "drive/a.jpg").rename(tmp_path / "drive" / name)
    index.update(tmp_path / "drive", side_px=SIDE_PX)
    found = item("caf")
    assert found["path"] == name

    (tmp_path / "drive").rename(tmp_path / "unplugged")
    assert {"path": str(tmp_path / "drive"), "reachable": False} in client.get("/api/status").json()["roots"]
    assert client.get(f"/api/media/{found['media']}/picture").status_code == 422
    assert client.post("/api/search", json={"examples": [{"media": found["media"]}]}).json()["hits"]


def test_the_reference_lists_every_route(client):
    reference = (Path(__file__).parents[2] / "docs/web.md").read_text(encoding="utf-8")
    paths = client.get("/api/openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"^\| `([A-Z]+) (/api/\S+)`", reference, re.M)) == routes | {
        ("POST", "/api/session")
    }
