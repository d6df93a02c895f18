"""How long the page takes to answer, in a real browser, from the user's action to painted pictures.

python -m benchmarks.web --index PATH          searches and every other action, on an index of `instances`
python -m benchmarks.web --index PATH --large  browsing alone, on any index

Without --index, `instances` is indexed first. Of a given index, only the `uploads` folder changes.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from benchmarks import DATA
from findspot import Index
from findspot.media.images import image_size
from tests.web.browsing import LAPTOP, drag_box, launched_browser, serving

CLIP = DATA / "video" / "football-1080p.mp4"
HITS, VERDICTS = ".hits .card", ".hits .verdict"
WORDS = ("a can of soft drink", "a red bicycle", "a dog on grass", "a wristwatch", "a stone tower")
REST_MS = 300
HITS_PER_PAGE, OBJECTS_PER_PAGE, ITEMS_PER_PAGE = 24, 60, 120

# The clock runs in the page: from the last input to the frame in which something new matches `selector`
# and every picture in the window has arrived.
STOPWATCH = """(selector) => {
    const name = selector;
    selector += ":not(.skeleton *)";
    const old = new Set(document.querySelectorAll(selector));
    let began;
    for (const kind of ["pointerup", "keydown", "popstate", "change"])
        addEventListener(kind, (event) => (began = event.timeStamp), {capture: true, once: true});
    const inWindow = (image) => image.offsetParent && image.getBoundingClientRect().top < innerHeight;
    const isDone = () => [...document.querySelectorAll(selector)].some((node) => !old.has(node))
        && !document.querySelector("[aria-busy]")
        && [...document.images].every((image) => (image.src && image.complete) || !inWindow(image));
    (window.elapsed ??= {})[name] = new Promise((resolve) => {
        const stop = () => resolve(performance.now() - began);
        const look = () => (isDone() ? setTimeout(stop) : requestAnimationFrame(look));
        requestAnimationFrame(look);
    });
}"""
FRAME_RATE = """() => new Promise((resolve) => {
    let frames = 0;
    new MutationObserver(() => frames++).observe(document.querySelector(".stage"), {attributeFilter: ["data-time"]});
    setTimeout(() => resolve(frames / 3), 3000);
})"""


class Visitor:
    """Uses the page, and keeps the milliseconds that each kind of action took."""

    def __init__(self, page: Any) -> None:
        self.page, self.times = page, defaultdict[str, list[float]](list)

    def do(self, name: str | None, action: Callable[[], object], selector: str) -> None:
        """Time ``action`` until ``selector`` appears and, for a search, until its verdicts do."""
        rows = {selector: name} | ({VERDICTS: name and f"{name}: verdicts"} if selector == HITS else {})
        for awaited in rows:
            self.page.evaluate(STOPWATCH, awaited)
        action()
        for awaited, row in rows.items():
            elapsed_ms = self.page.evaluate("(name) => window.elapsed[name]", awaited)
            if row:
                self.times[row].append(elapsed_ms)
        self.page.wait_for_timeout(150)  # Pictures below the window finish, as they do while a person looks.

    def go(self, name: str | None, address: str, selector: str) -> None:
        self.do(
            name,
            partial(self.page.evaluate, "(address) => void (location.hash = address)", address),
            selector,
        )

    def press(self, name: str | None, key: str, selector: str) -> None:
        self.do(name, partial(self.page.keyboard.press, key), selector)

    def open_file(self, name: str | None, file: Path, selector: str) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_label("Open a file").first.click()
        self.do(name, partial(chooser.value.set_files, file), selector)


def search(visitor: Visitor, index: Index, count: int) -> None:
    folder = DATA / "instances"
    for turn, query in enumerate(json.loads((folder / "truth.json").read_bytes())["queries"][:count]):
        file, box = folder / query["image"], query["box"]
        media = visitor.page.request.post("/api/uploads", data=file.read_bytes()).json()["media"]
        visitor.go(
            "Search from a link, hits not seen before", f"/search?e={media}~~{','.join(map(str, box))}", HITS
        )
        visitor.open_file("Open a photo, search with all of it", file, HITS)
        for rest_ms, inset in ((0, 0.02), (REST_MS, -0.02)):  # Boxes that the server has not seen.
            margins = inset * np.subtract(box[2:], box[:2])
            drawn = np.clip(box + np.r_[margins, -margins], 1, np.tile(image_size(file), 2) - 1)
            if rest_ms:
                visitor.press(None, "Delete", HITS)
            drag_box(visitor.page, image_size(file), drawn.tolist(), release=False)
            visitor.page.wait_for_timeout(rest_ms)
            visitor.do(f"Draw a box, let go after {rest_ms} ms", visitor.page.mouse.up, HITS)
        visitor.go("Search by words", f"/search?text={quote(WORDS[turn % len(WORDS)])}", HITS)
        for verify in (False, True):
            began = time.perf_counter()
            index.search(file, box=box, top=HITS_PER_PAGE, verify=verify)
            row = f"The boxed search by `Index.search`{': verdicts' * verify}"
            visitor.times[row].append(1000 * (time.perf_counter() - began))


def browse(visitor: Visitor, index: Index, count: int) -> None:
    pages = -(-len(index) // ITEMS_PER_PAGE)
    for turn, found in enumerate(index.discover(top=count)):
        if index.discover(top=1, offset=OBJECTS_PER_PAGE * turn):
            visitor.go("A page of objects", f"/objects?page={turn + 1}", ".card")
        visitor.go("An object's appearances", f"/objects/{found.id}", ".card")
        visitor.press("Their saliency", "s", ".card")
        visitor.go("Search for an object", f"/search?object={found.id}", HITS)
        visitor.do("Open a hit", visitor.page.locator(".hits .face").first.click, ".viewer img[src]")
        visitor.go("A page of the collection", f"/collection?page={max(pages - turn, 1)}", ".card")


def detect(visitor: Visitor) -> float:
    visitor.go(None, "/detectors/players", ".stage")
    for file in sorted((DATA / "players").rglob("*.jpg"))[:5]:
        visitor.open_file("Open a 1080p photo, see its heatmap", file, ".stage")
    visitor.open_file("Open a 1080p clip, see its heatmap", CLIP, ".stage")
    visitor.page.keyboard.press("p")
    return visitor.page.evaluate(FRAME_RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--index", type=Path)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--queries", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.index or Index.build(DATA / "instances" / "images", Path(scratch, "index")).path
        with Index.open(path) as index, serving(path) as server, launched_browser() as browser:
            visitor = Visitor(browser.new_page(viewport=LAPTOP, base_url=server.url))
            visitor.page.goto("/#/search")
            visitor.go(None, f"/search?at={index.items(limit=1)[0].item_id}", HITS)
            if not arguments.large:
                index.search(index.items(limit=1)[0].file)
                search(visitor, index, arguments.queries)
            browse(visitor, index, min(arguments.queries, 5))
            rate = None if arguments.large else detect(visitor)
            print(f"{len(index):,} pictures\n\n| Action | Median ms | Slowest ms |\n|---|---|---|")
    for name, times in visitor.times.items():
        print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |")
    if rate is not None:
        print(f"\nA 1080p clip plays under its heatmap at {rate:.0f} frames/s")


if __name__ == "__main__":
    main()
