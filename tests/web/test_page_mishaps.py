"""The page under dropped requests, restarts, second tabs and hasty hands."""

import re

import pytest

from findspot.media.images import save_image
from tests.footage import write_video
from tests.search.indexes import SIDE_PX
from tests.search.pictures import SIZE_WH, scene
from tests.web.browsing import PHONE, LocalServer, boxes_in_address, button, drag_box, drop, intercept
from tests.web.conftest import late_flag

expect = pytest.importorskip("playwright.sync_api").expect
TOKEN = "0123456789abcdef"


def lesson_status(page):
    return page.evaluate("fetch('/api/lesson').then((answer) => answer.json())")["status"]


def test_a_lesson_survives_double_clicks_a_lost_connection_and_another_tabs_old_banner(visit, index):
    page = visit(f"/objects/{index.discover()[0].id}")
    button(page, "Teach a detector").dblclick()
    button(page, "Cancel").click()
    button(page, "Keep going").click()
    expect(page.locator(".toast.bad")).to_have_count(0)

    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_text("No connection to the server")).to_be_visible()
    expect(page.locator(".lesson")).to_have_attribute("data-status", "running", timeout=1)
    page.unroute("**/api/**")
    expect(page.get_by_text("No connection to the server")).to_be_hidden()
    assert lesson_status(page) == "running"

    button(page, "Cancel").click()
    button(page, "Stop").click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    page.route("**/api/status", lambda route: route.abort())  # This tab's banner grows old.
    other = visit(f"/objects/{index.discover()[1].id}")
    button(other, "Teach a detector").click()
    expect(other.locator(".lesson")).to_have_attribute("data-status", "running")
    with page.expect_response("**/api/lesson?*"):
        button(page, "Dismiss").click()
    assert lesson_status(other) == "running"


def test_a_restart_asks_for_the_token_tells_of_the_lesson_and_keeps_a_dropped_search(
    visit, index, collection
):
    def sign_in():
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")

    with LocalServer(index, token=TOKEN) as server:
        page = visit("/search", url=server.url)
        sign_in()
        expect(page.get_by_text("Search by example")).to_be_visible()
        drop(page, collection.folder / "thing2-200.jpg")
        expect(page.locator("h1")).to_have_text("thing2-200.jpg")
        drag_box(page, SIZE_WH, collection.boxes["thing2-200.jpg"])
        expect(page.locator(".hits:not([aria-busy]) .name").nth(4)).to_contain_text("thing2")
        bookmark = page.url
        button(page, "Teach a detector").click()
        expect(page.locator(".lesson")).to_have_attribute("data-status", "running")

        server.restart()
        expect(page.get_by_text("restarted, which ended the lesson")).to_be_visible()
        sign_in()
        expect(page.locator(".lesson")).to_contain_text("The server stopped before the lesson had finished")
        page.goto(bookmark)
        expect(page.locator(".hits:not([aria-busy]) .name").nth(4)).to_contain_text("thing2")
        expect(page.locator(".sheet img")).to_have_js_property("naturalWidth", SIZE_WH[0])


def test_back_undoes_a_nudge_and_a_typed_name_outlasts_another_picture(visit, id_of):
    page = visit(f"/search?at={id_of('thing0-0')}")
    expect(page.locator(".hits .card").first).to_be_visible()
    drag_box(page, SIZE_WH, (40, 40, 120, 100))
    drawn = boxes_in_address(page)
    page.keyboard.press("ArrowRight")
    assert boxes_in_address(page) != drawn
    page.go_back()
    assert boxes_in_address(page) == drawn

    page.get_by_label("Name of the detector").fill("kite")
    button(page, "Another picture").click()
    page.locator(".picker").get_by_label("thing0-1.jpg").click()
    expect(page.locator("h1")).to_have_text("thing0-1.jpg")
    expect(page.get_by_label("Name of the detector")).to_have_value("kite")


def test_typing_in_the_filter_from_a_later_page(visit):
    page = visit("/collection?page=2")
    page.get_by_role("searchbox").press_sequentially("thing")
    expect(page.locator(".card").first).to_contain_text("thing")
    page.keyboard.type("2-201")
    expect(page.locator(".card")).to_have_text(["thing2-201.jpg"])
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_quick_verdicts_in_the_viewer_each_reach_their_own_hit(visit, index):
    found = index.discover()[0]
    page = visit(f"/search?object={found.id}")
    page.locator(".hits .face").first.click()
    expect(page.locator(".viewer .stage img[src]")).to_be_visible()
    # The next picture never comes.
    intercept(page, r"(url, options) => (/media.\d+$/.test(url) ? new Promise(() => {}) : options)")
    for key in ("r", "ArrowRight", "r"):
        page.keyboard.press(key)
    page.keyboard.press("Escape")
    button(page, "Refine").click()
    expect(page.get_by_text("2 rejected hits")).to_be_visible()
    assert [verdict.accepted for verdict in index.verdicts(f"object:{found.id}")] == [False, False]


@pytest.mark.firefox
def test_a_name_that_was_not_saved_says_so_and_enter_tries_again(visit, index):
    found = index.discover()[0]
    page = visit(f"/objects/{found.id}")
    page.route("**/name", lambda route: route.abort(), times=1)
    page.get_by_label("Name").fill("kite")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert index.object(found.id).name is None
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert index.object(found.id).name == "kite"


def test_a_double_click_deletes_a_detector_once_and_only_when_confirmed(visit, index):
    page = visit("/detectors/colours")
    button(page, "Delete").dblclick()
    expect(page.locator("dialog.confirm")).to_be_visible()
    assert (index.path / "models/colours").exists()
    button(page.locator("dialog"), "Delete").dblclick()
    expect(page.locator("h1")).to_have_text("Detectors")
    expect(page.locator(".toast")).to_have_text(["Deleted colours."])


def test_a_hit_in_a_video_whose_clock_starts_late_plays_its_own_scene(
    visit, index, id_of, collection, tmp_path
):
    (tmp_path / "late").mkdir()
    write_video(tmp_path / "late/late.mkv", late_flag(720), [5 + n / 5 for n in range(30)], codec="libvpx")
    index.update(tmp_path / "late", side_px=SIDE_PX)
    box = ",".join(map(str, collection.boxes["thing1-100.jpg"]))
    page = visit(f"/search?e={id_of('thing1-100')}~~{box}")
    page.locator(".hits .card", has_text="late.mkv").first.locator(".face").click()
    expect(page.locator(".viewer .stage")).to_have_attribute("data-time", re.compile(r"^[34]"))
    page.wait_for_timeout(200)
    page.keyboard.press("p")
    page.locator(".viewer .playing[data-time^='5']").wait_for()  # The server's frames play on from the hit.
    expect(page.locator("video:visible")).to_have_count(0)


def test_nothing_is_cut_off_at_phone_width(visit, site, index, id_of):
    found = index.discover()[0]
    index.name(found.id, "a rather long name for the red ball on the lawn")
    cut_off = """[...document.querySelectorAll("html, .top nav, .name, h1, .button, .choice")]
        .filter((node) => node.scrollWidth > node.clientWidth + 1 || node.getBoundingClientRect().right > innerWidth)
        .map((node) => node.outerHTML.slice(0, 200))"""
    page = visit("/detectors", viewport=PHONE)
    expect(page.locator("h1")).to_have_text("Detectors")
    searches = (f"/search?object={found.id}", f"/search?at={id_of('clip.mp4')}")
    for address in ("/objects", f"/objects/{found.id}", "/collection", *searches, "/detectors/colours"):
        page.locator("main").evaluate("(main, to) => (main.replaceChildren(), location.hash = to)", address)
        expect(page.locator("main .grid .face, main .legend li").first).to_be_attached()
        assert page.evaluate(cut_off) == [], address


def test_a_change_to_the_index_reaches_every_open_screen(visit, index, tmp_path):
    pages = [visit("/collection?containing=new"), visit(f"/search?object={index.discover()[0].id}")]
    expect(pages[0].get_by_text("No file name matches")).to_be_visible()
    expect(pages[1].locator(".hits .verdict").first).to_be_visible()
    save_image(tmp_path / "more/new.jpg", scene(50, 0)[0])
    index.update(tmp_path / "more")
    expect(pages[0].locator(".card")).to_have_text(["new.jpg"])
    expect(pages[0].get_by_text(f"{len(index)} pictures")).to_be_visible()
    expect(pages[1].get_by_text("The index has changed")).to_be_visible()
    button(pages[1], "Refresh").click()
    expect(pages[1].get_by_text("The index has changed")).to_be_hidden()
