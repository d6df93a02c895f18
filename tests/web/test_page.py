"""The page's main paths, in a real browser."""

import re

import pytest

from findspot import Spotter
from findspot.media.images import save_image
from tests.models import colour_scene
from tests.search.pictures import SIZE_WH
from tests.web.browsing import (
    IS_FIREFOX,
    TABLET,
    boxes_in_address,
    button,
    drag_box,
    drop,
    intercept,
    on_screen,
    serving,
)

expect = pytest.importorskip("playwright.sync_api").expect


def test_from_an_index_to_a_downloaded_model(visit, site, collection, start, tmp_path):
    ball = next(found for found in site.index.discover() if found.members[0].path.startswith("thing0"))
    name = f"ball {collection.markup}"
    page = visit("/")
    page.get_by_role("link", name=f"Object {ball.id},").click()
    page.get_by_label("Name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text(name)
    page.keyboard.press("s")
    expect(page.locator(".grid img").first).to_have_attribute("src", re.compile("saliency=object"))

    page.get_by_role("link", name="Find more").click()
    expect(page.locator("h1")).to_have_text(name)
    cards = page.locator(".hits > div > .grid .card")
    wrong = cards.filter(has_text="plain-").first
    wrong_name = wrong.locator(".name").inner_text()
    wrong.get_by_label("Reject").click()
    cards.first.locator(".face").press("a")
    page.keyboard.press("f")
    expect(page.get_by_text("1 rejected hit")).to_be_visible()
    expect(cards.filter(has_text=wrong_name)).to_have_count(0)
    assert sorted(verdict.accepted for verdict in site.index.verdicts(f"object:{ball.id}")) == [False, True]

    briefly = "steps: 4, epochs: 1, frames: 12"
    shortened = "{ ...options, body: JSON.stringify({ ...JSON.parse(options.body), " + briefly + " }) }"
    intercept(page, f"(url, options) => (url === '/api/lesson' && options.body ? {shortened} : options)")
    button(page, "Teach a detector").click()
    button(page, "Cancel").click()
    button(page, "Stop").click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    page.go_back()
    button(page, "Teach a detector").click()
    expect(page.locator(".steps")).to_contain_text(re.compile(r"\d+ of \d+"), timeout=600_000)
    expect(page.locator(".lesson")).not_to_have_attribute("data-status", "running", timeout=600_000)
    expect(page.locator(".lesson h2")).to_have_text(f"Taught {name}", timeout=1)
    page.route("**/api/lesson?*", lambda route: route.abort())  # The banner is not dismissed.
    button(page, "Try it").click()
    expect(page.locator(".tally")).to_contain_text("found")
    sheet = page.request.get(site.url + page.get_by_text("See what it learnt from").get_attribute("href"))
    assert sheet.ok and "sandbox" in sheet.headers["content-security-policy"]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download model").click()
    assert download.value.suggested_filename == "ball-img-src-x-onerror-alert-1.onnx"
    download.value.save_as(tmp_path / "ball.onnx")
    assert Spotter(tmp_path / "ball.onnx").classes == (name,)

    with start() as restarted:
        (kept,) = (one for one in restarted.get("/api/detectors").json()["detectors"] if one["name"] == name)
        assert (
            restarted.get(f"/api/detectors/{kept['id']}/model").content
            == (tmp_path / "ball.onnx").read_bytes()
        )

    page.get_by_label("Name").fill("kite")
    page.keyboard.press("Enter")
    expect(page.locator(".command")).to_contain_text("kite.onnx")
    assert Spotter(site.index.path / "models" / kept["id"] / "model.onnx").classes == ("kite",)
    expect(page.locator(".pill")).to_have_text("Ready")
    button(page, "Delete").click()
    button(page.locator("dialog"), "Delete").click()
    expect(page.locator("h1")).to_have_text("Detectors")
    expect(page.locator(".pill:visible, .lesson:visible")).to_have_count(0)


@pytest.mark.firefox
def test_a_dropped_picture_a_drawn_box_and_the_back_button(visit, collection):
    page = visit("/search")
    expect(page.get_by_text("Search by example")).to_be_visible()
    drop(page, collection.folder / "thing2-200.jpg")
    expect(page.locator("h1")).to_have_text("thing2-200.jpg")
    drag_box(page, SIZE_WH, collection.boxes["thing2-200.jpg"])
    assert boxes_in_address(page) == [pytest.approx(collection.boxes["thing2-200.jpg"], abs=1)]
    expect(page.locator(".hits:not([aria-busy]) .name").nth(4)).to_contain_text("thing2")

    first = page.locator(".hits .card").first
    picture, box = (first.locator(part).bounding_box() for part in ("img", ".box"))
    centre = [
        (box[at] + box[size] / 2 - picture[at]) / picture[size]
        for at, size in (("x", "width"), ("y", "height"))
    ]
    x1, y1, x2, y2 = collection.boxes[first.locator(".name").inner_text()]
    assert x1 < centre[0] * SIZE_WH[0] < x2 and y1 < centre[1] * SIZE_WH[1] < y2

    first.locator(".face").click()
    expect(page.locator(".viewer")).to_contain_text("1 of")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".viewer")).to_contain_text("2 of")
    page.go_back()
    expect(page.locator(".viewer")).to_have_count(0)
    page.go_back()
    expect(page.locator(".editor .box")).to_have_count(0)


def test_a_search_by_keyboard_alone(visit, collection):
    page = visit("/objects")
    expect(page.locator(".card").first).to_be_visible()
    page.keyboard.press("3")
    expect(page.get_by_text("Search by example")).to_be_visible()
    page.keyboard.press("c")
    expect(page.locator(".picker .face").first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"{collection.markup}.jpg")
    page.keyboard.press("n")
    ((x1, y1, x2, y2),) = boxes_in_address(page)
    with page.expect_navigation():
        page.keyboard.press("ArrowLeft")
    with page.expect_navigation():
        page.keyboard.press("Shift+ArrowDown")
    (moved,) = boxes_in_address(page)
    assert moved[0] < x1 and moved[2] - moved[0] == x2 - x1 and moved[1] == y1 and moved[3] > y2
    page.keyboard.press("Delete")
    assert boxes_in_address(page) == []


@pytest.mark.skipif(IS_FIREFOX, reason="touches are sent through Chromium's own protocol")
def test_boxes_by_touch_at_tablet_width(visit, site, id_of):
    page = visit(f"/search?at={id_of('thing0-0')}", viewport=TABLET, has_touch=True)
    screen = page.context.new_cdp_session(page)
    button(page, "Several boxes").tap()
    wanted = [(20, 20, 90, 80), (120, 60, 200, 150)]
    for box in wanted:
        for kind, corner in (("touchStart", box[:2]), ("touchMove", box[2:]), ("touchEnd", None)):
            points = [dict(zip("xy", on_screen(page, SIZE_WH, *corner), strict=True))] if corner else []
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator(".chips li")).to_have_count(2)
    assert boxes_in_address(page) == [pytest.approx(box, abs=1) for box in wanted]
    for address in ("/objects", "/objects/1", "/collection", "/detectors", "/detectors/colours"):
        page.goto(f"{site.url}/#{address}")
        expect(page.locator("main .face, main .tally").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("clip", ["clip.mp4", "clip.mkv"])
def test_a_video_hit_opens_at_its_time_and_plays(visit, id_of, collection, clip):
    box = ",".join(map(str, collection.boxes["thing1-100.jpg"]))
    page = visit(f"/search?e={id_of('thing1-100')}~~{box}")
    page.locator(".hits .card", has_text=clip).first.locator(".face").click()
    expect(page.locator(".viewer .stage")).to_have_attribute("data-time", re.compile(r"^[34]"))
    expect(page.locator(".viewer .box")).to_be_visible()
    assert page.locator(".viewer .stage img").evaluate("image => image.naturalWidth") == SIZE_WH[0]
    page.keyboard.press("p")
    expect(page.locator(".viewer .clock")).to_have_text(re.compile(r"0:0[56]"))
    if clip.endswith(".mkv"):
        assert page.locator("video").evaluate("video => video.videoWidth") == 0
        expect(page.locator(".viewer .stage")).to_have_attribute("data-time", re.compile(r"^[56]"))


def test_the_threshold_slider_on_an_opened_file(visit, tmp_path):
    image = colour_scene(objects=[(60, 60), (204, 148)])
    image[136:160, 192:216] = (160, 0, 0)
    save_image(tmp_path / "scene.png", image)
    page = visit("/detectors/colours")
    with page.expect_file_chooser() as chooser:
        expect(page.locator(".tally")).to_contain_text("found")
        page.keyboard.press("o")
    chooser.value.set_files(tmp_path / "scene.png")
    expect(page.get_by_title("scene.png")).to_be_visible()
    expect(page.locator(".tally")).to_have_text("2 found")
    opacity = "heat => heat.getContext('2d').getImageData(25, 18, 1, 1).data[3]"
    before = page.locator(".heat").evaluate(opacity)
    page.get_by_label("Threshold").fill("0.9")
    expect(page.locator(".tally")).to_have_text("1 found")
    assert page.locator(".heat").evaluate(opacity) < before
    expect(page.locator(".command")).to_have_text("findspot spot colours.onnx video.mp4 --threshold 0.9")
    button(page, "Use the model’s own").click()  # noqa: RUF001
    expect(page.locator(".tally")).to_have_text("2 found")
    expect(page.locator(".command")).to_have_text("findspot spot colours.onnx video.mp4")


def test_signing_in_and_losing_the_server(visit, index):
    with serving(index.path, "--token", "0123456789abcdef") as server:
        page = visit("/collection?containing=nothing", url=server.url)
        for token, words in (
            ("wrong", "That is not the token"),
            ("0123456789abcdef", "No file name matches"),
        ):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(words)).to_be_visible()
        page.get_by_role("searchbox").fill("thing2-201")
        expect(page.locator(".card img")).to_have_js_property("naturalWidth", SIZE_WH[0])
    page.get_by_role("link", name="Objects").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
