"""Verdicts, saved objects, filters, the map, screen time and exports, in a real browser."""

import csv
import json
import re
import time
import zipfile

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

from findspot import Index
from findspot.media.images import save_image
from findspot.web.jobs import indexing
from tests.footage import write_drone_photo, write_video
from tests.search.indexes import SIDE_PX
from tests.search.pictures import SIZE_WH, scene, write_photos
from tests.web.browsing import LocalServer, boxes_in_address, button, drag_box, drop, intercept, on_screen
from tests.web.conftest import late_flag

expect = pytest.importorskip("playwright.sync_api").expect
HITS = ".hits > div > .grid .card"


def exported(page, label, file):
    button(page, "Export").click()
    with page.expect_download() as download:
        button(page, label).click()
    download.value.save_as(file)
    button(page, "Close").click()
    return file


def test_from_a_folder_through_words_and_a_box_to_screen_time_and_crops(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "CHECK_S", 0.2)
    folder = tmp_path / "photos"
    boxes = write_photos(folder, range(100, 104), 1) | write_photos(folder, range(4), 0)
    write_video(folder / "clip.mp4", late_flag(700), [n / 5 for n in range(30)])
    with (
        Index.open(tmp_path / "new.index", create=True) as index,
        FileLock(index.path / "writer.lock") as waiting,  # Or indexing could end before the page opens.
        LocalServer(index, folder=folder) as server,
    ):
        page = visit("/search", url=server.url)
        expect(page.get_by_text("can be searched when this has finished")).to_be_visible()
        waiting.release()
        page.get_by_label("Search by words").fill("a black and white checkerboard", timeout=240_000)
        page.keyboard.press("Enter")
        page.locator(HITS).filter(has_text="thing1").first.locator(".face").click()
        name = page.locator(".viewer h2").inner_text()
        page.get_by_role("link", name="Search from this").click()
        page.get_by_label("Remove box 1").click()
        drag_box(page, SIZE_WH, boxes[name])

        cards = page.locator(".hits:not([aria-busy]) > div > .grid .card[data-verdict]")
        cards.filter(has_text="thing0-0").get_by_label("Reject").click()
        cards.filter(has_text="clip.mp4").filter(has_text=re.compile(r"0:0(2\.[5-9]|3).*–")).get_by_label(  # noqa: RUF001
            "Accept"
        ).first.click()
        expect(page.locator(".saved")).to_contain_text("Saved as Object")
        page.get_by_label("Name of the detector").fill("flag")
        button(page, "Save").click()
        page.locator(".saved").get_by_text("flag").click()

        # The notice of catching up can come and go between two of the page's polls, so wait for its result.
        before, deadline = len(index), time.monotonic() + 120
        write_photos(folder, [110], 1)
        while len(index) == before:
            assert time.monotonic() < deadline, "the new photo was not indexed"
            page.wait_for_timeout(200)
        expect(page.locator("#notices")).to_be_empty(timeout=240_000)
        server.restart(folder=None)
        page.reload()
        expect(page.get_by_label("Name")).to_have_value("flag")
        expect(page.get_by_text("1 rejected appearance")).to_be_visible()

        page.get_by_role("link", name="Screen time").click()
        expect(page.locator(".timeline strong")).to_have_text(re.compile(r"^(1\.[5-9]|2\.[0-5]) s"))
        rows = list(
            csv.DictReader(exported(page, "Screen time", tmp_path / "t.csv").open(encoding="utf-8-sig"))
        )
        assert [row["path"] for row in rows] == ["clip.mp4"]
        with zipfile.ZipFile(exported(page, "Crops", tmp_path / "crops.zip")) as archive:
            crops = {
                one: Image.open(archive.open(one)).convert("HSV")
                for one in archive.namelist()
                if "csv" not in one
            }
        assert any("thing1-110" in one for one in crops) and not any("thing0" in one for one in crops)
        assert all(np.median(np.asarray(crop)[..., 1]) < 40 for crop in crops.values())  # Black and white.
        page.locator(".track a").first.click()
        expect(page.locator(".viewer .stage")).to_have_attribute("data-time", re.compile(r"^[23]"))


def test_ranked_hits_come_first_then_verdicts_with_their_evidence(visit, id_of, collection):
    page = visit("/search")
    page.evaluate("void (window.held = new Promise((resolve) => (window.release = resolve)))")
    intercept(page, "async (url, options) => (/crops/.test(options.body) && (await held), options)")
    box = ",".join(map(str, collection.boxes["thing2-200.jpg"]))
    page.evaluate("(to) => (location.hash = to)", f"/search?e={id_of('thing2-200')}~~{box}")
    expect(page.locator(HITS).nth(4)).to_contain_text("thing2")
    expect(page.locator(".hits [role=status]")).to_have_text("Checking the hits…")
    expect(page.locator(".verdict")).to_have_count(0)
    page.evaluate("release()")
    expect(page.locator(f"{HITS}[data-verdict=yes]").first).to_contain_text("thing2")
    assert all("thing2" in name for name in page.locator(f"{HITS}[data-verdict=yes] .name").all_inner_texts())
    expect(page.locator(".no-sure-hit")).to_be_hidden()
    page.locator(HITS).nth(1).locator(".face").click()
    expect(page.locator(".pair img")).to_have_count(2)
    expect(page.locator(".details")).to_contain_text(re.compile(r"\d+ matched points"))
    expect(page.locator(".pair .lines")).to_have_attribute("d", re.compile(r"^M[\d. ]+L"))


def test_a_box_is_ranked_while_it_rests_and_shown_only_once_it_is_let_go(visit, id_of, index, collection):
    page, size_wh = visit(f"/search?at={id_of('thing2-200')}"), index.item(id_of("thing2-200")).size_wh
    expect(page.locator(".verdict").first).to_be_visible()
    intercept(
        page, "(url, options) => (url === '/api/search' && (window.asked ??= []).push(options.body), options)"
    )
    x1, y1, x2, y2 = collection.boxes["thing2-200.jpg"]
    page.mouse.move(*on_screen(page, size_wh, x1, y1))
    page.mouse.down()
    with page.expect_response("**/api/search"):
        page.mouse.move(*on_screen(page, size_wh, x2, y2))
    expect(page.locator(".verdict").first).to_be_attached()
    assert boxes_in_address(page) == []
    with page.expect_response("**/api/search"):
        page.mouse.up()
    ranked = [body for body in map(json.loads, page.evaluate("asked")) if body.get("verify") is False]
    assert ranked[-2] == ranked[-1] and [ranked[-1]["examples"][0]["box"]] == boxes_in_address(page)


def test_an_absent_object_gets_no_sure_hit_and_nothing_to_export(visit, tmp_path):
    save_image(tmp_path / "grey.png", np.full((168, 224, 3), 128, np.uint8))
    page = visit("/search")
    drop(page, tmp_path / "grey.png")
    expect(page.locator(".no-sure-hit")).to_be_visible()
    expect(page.locator(HITS).first).to_be_visible()
    button(page, "Export").click()
    button(page, "Crops").click()
    expect(page.get_by_role("alert")).to_contain_text("no sure hit to export")


def test_an_object_whose_appearances_are_all_rejected_stays_and_can_be_restored(visit, index):
    found = index.discover()[0]
    index.name(found.id, "kite")
    for member in found.members[1:]:
        index.reject(member)
    page = visit(f"/objects/{found.id}")
    page.locator(".card").first.get_by_label("Reject").click()
    button(page, "Update the list").click()
    expect(page.get_by_text("No appearances", exact=True)).to_be_visible()
    page.get_by_role("link", name="Objects").first.click()
    page.get_by_label("Yours").check()
    page.get_by_role("link", name="kite, 0 appearances").click()
    page.locator(".rejected").get_by_label("Reject").first.click()
    button(page, "Update the list").click()
    expect(page.get_by_text("· 1 appearance")).to_be_visible()
    assert len(index.object("kite").members) == 1


@pytest.mark.firefox
def test_correcting_splitting_merging_and_deleting_with_another_tab_open(visit, index):
    found = next(one for one in index.discover() if one.members[0].path.startswith("thing0"))
    index.name(found.id, "ball")
    page, other = visit(f"/objects/{found.id}"), visit("/objects?kept=true")
    page.locator(".face").first.click()
    expect(page.locator(".viewer .stage img[src]")).to_be_visible()
    button(page, "Correct the box").click()
    with page.expect_response("**/api/verdicts"):
        drag_box(page, SIZE_WH, (2, 2, 200, 150))
    corrected = next(one for one in index.object("ball").members if one.item_id == found.members[0].item_id)
    assert corrected.accepted and corrected.box == pytest.approx((2, 2, 200, 150), abs=1)
    page.keyboard.press("Escape")

    for place in (1, 2):
        page.get_by_label("Select").nth(place).check()
    button(page, "Split off").click()
    expect(page.get_by_text("· 2 appearances")).to_be_visible()
    expect(other.locator(".card")).to_have_count(2)
    button(page, "Merge").click()
    page.locator(".picker").get_by_label("ball,").click()
    button(page.locator(".confirm"), "Merge").click()
    expect(page.get_by_text(f"· {len(found.members)} appearances")).to_be_visible()
    expect(page.get_by_label("Name")).to_have_value("ball")
    button(page, "Delete").click()
    button(page.locator(".confirm"), "Delete").click()
    expect(other.get_by_text("Nothing is saved yet")).to_be_visible()


def test_several_objects_are_timed_reviewed_exported_and_taught_together(visit, index, collection, tmp_path):
    for name, photo in (("flag", "thing1-100.jpg"), ("ball", "thing0-0.jpg")):
        index.save(collection.folder / photo, box=collection.boxes[photo], name=name)
    for hit in index.timeline(object_id="flag")[0].hits:
        if 3 <= hit.time_s < 5:
            index.accept(hit)
    page = visit("/objects?kept=true")
    page.get_by_role("link", name="Screen time").click()
    flag, ball = (page.locator(".timelines section", has_text=name) for name in ("flag", "ball"))
    expect(flag.locator("strong").first).to_have_text("2.0 s")
    expect(ball.locator(".timeline")).to_be_attached()
    expect(ball.locator("[data-verdict=yes]")).to_have_count(0)
    picture = exported(page, "Timeline", tmp_path / "t.svg").read_text()
    assert re.search(r"flag: [24]\.0 s.*ball: 0\.0 s", picture)

    before = index.timeline(object_id="flag")[0]
    flag.locator("[data-verdict=yes]").first.click()
    expect(button(page.locator(".viewer"), "Accept")).to_have_attribute("aria-pressed", "true")
    button(page.locator(".viewer"), "Reject").click()
    page.keyboard.press("Escape")
    button(page, "Refine").click()
    after = page.locator(".hits:not([aria-busy]) .timeline li", has_text=before.path).locator("strong")
    expect(after).to_have_text(re.compile(r"^[01]\."))

    page.get_by_role("link", name="Objects").first.click()
    for name in ("flag", "ball"):
        page.locator(".card", has_text=name).get_by_label("Select").check()
    with zipfile.ZipFile(exported(page, "Crops", tmp_path / "crops.zip")) as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {"flag", "ball"}
    button(page, "Teach a detector").click()
    expect(page.locator(".lesson h2")).to_have_text("Teaching flag, ball")


def test_filters_and_the_map(visit, index, id_of, tmp_path):
    (tmp_path / "flight").mkdir()
    for seed in (50, 51):
        write_drone_photo(tmp_path / f"flight/above-{seed}.jpg", scene(seed, 0)[0])
    index.update(tmp_path / "flight", side_px=SIDE_PX)
    page = visit(f"/search?at={id_of('thing0-0')}")
    button(page, "Filters").click()
    page.get_by_label("Near").fill("-70.25, -33.5, 100")
    page.keyboard.press("Enter")
    expect(page.locator(f"{HITS} .name")).to_have_text([re.compile("above")] * 2)
    page.get_by_label("Map").check()
    expect(page.locator(".marker")).to_have_text("2")
    expect(page.locator(".map")).to_contain_text(re.compile(r"70\.250+° W.*33\.50+° S"))
    page.locator(".marker").click()
    expect(page.locator(".viewer header")).to_contain_text("-70.25000, -33.50000")
    page.keyboard.press("Escape")
    page.get_by_title("Remove this filter").click()
    expect(page.get_by_text(re.compile(r"\d+ more have no position"))).to_be_visible()
