import shutil

import pytest
from playwright.sync_api import sync_playwright

from findspot.reports import sheets
from findspot.reports.pages import clock
from findspot.reports.sheets import write_contact_sheet, write_gallery
from findspot.search.results import Example
from tests.search.pictures import scene, write_photos

MARKUP = '"><img src=x onerror=alert(1)>{{ 7 }}'


@pytest.mark.parametrize(
    ("time_s", "text"), [(0, "0:00.0"), (8.5, "0:08.5"), (59.96, "1:00.0"), (3723, "1:02:03.0")]
)
def test_clock(time_s, text):
    assert clock(time_s) == text


def test_pages_show_every_picture_and_keep_names_as_text(indexed, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    index = indexed.index
    (indexed.folder / "thing0-0.jpg").rename(indexed.folder / f"{MARKUP}.jpg")
    (indexed.folder / "thing0-1.jpg").rename(indexed.folder / "latin-\udce9.jpg")
    index.update(indexed.folder)
    index.name(index.discover()[0].id, MARKUP)
    examples, objects = [Example(*scene(999, 0))], index.discover()
    write_contact_sheet(tmp_path / "hits.html", index, index.search(examples, top=10), examples)
    gallery = write_gallery(tmp_path / "gallery", index, objects)
    members = sum(len(found.members) for found in objects)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for file, selector, count in (
            (tmp_path / "hits.html", ".hit img", 10),
            (gallery, ".member img", 3 * members),
        ):
            page.goto(file.as_uri())
            assert page.locator(selector).count() == count
            assert MARKUP in page.inner_text("main")
            page.evaluate("Promise.all([...document.images].map(i => (i.loading = 'eager', i.decode())))")
            assert page.locator("img:not([src^='data:'])").count() == 0


def test_a_long_gallery_has_pages_and_needs_no_originals(indexed, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_OBJECTS_PER_PAGE", 2)
    shutil.rmtree(indexed.folder)
    objects = indexed.index.discover(top=3)
    first = write_gallery(tmp_path / "out", indexed.index, objects).read_text()
    assert 'href="objects-3.html"' in first
    assert "out of reach" in first
    assert f'id="object-{objects[2].id}"' in (tmp_path / "out/objects-3.html").read_text()


def test_nothing_repeats_is_a_page_too(tmp_path, build):
    write_photos(tmp_path / "photos", [0])
    index = build(tmp_path / "photos")
    assert "Nothing repeats" in write_gallery(tmp_path / "out", index, index.discover()).read_text()
