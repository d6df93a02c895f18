"""Train, spot, index and search on synthetic scenes, and show it all on one page."""

from __future__ import annotations

import time
from pathlib import Path
from statistics import median

import numpy as np

from findspot.demo.scenes import COIN, SIZE_WH, THINGS, write_scenes
from findspot.errors import FindspotError
from findspot.files import PathLike, claimed, write_whole
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import load_image
from findspot.progress import Progress, silent
from findspot.reports.pages import write_page
from findspot.reports.sheets import example_pictures, member_pictures, region_pictures
from findspot.search.index import Index
from findspot.search.results import Example
from findspot.spotting.overlay import draw_result
from findspot.spotting.spotter import Spotter
from findspot.training.train import train

_SCENES, _VALIDATION_SCENES = 32, 6
_SHOWN = 4
_MARKER = ".findspot-demo"


def run_demo(folder: PathLike, *, steps: int = 300, progress: Progress = silent) -> Path:
    """Write scenes, a model and an index into ``folder``, and return the page that shows them."""
    folder = Path(folder)
    if any(folder.glob("*")) and not (folder / _MARKER).is_file():
        raise FindspotError(f"{folder} holds other files, which the demo might replace: name an empty folder")
    with claimed(folder / "index.html") as page:
        write_whole(folder / _MARKER, "")
        _write_demo(folder, page, steps, progress)
    return page


def _write_demo(folder: Path, page: Path, steps: int, progress: Progress) -> None:
    scenes = write_scenes(folder / "scenes", _SCENES, seed=0)
    unseen = write_scenes(folder / "unseen", len(THINGS), seed=1)

    start = time.perf_counter()
    learn, check = tuple(scenes[_VALIDATION_SCENES:]), tuple(scenes[:_VALIDATION_SCENES])
    labels = Dataset(folder / "scenes", (COIN,), train=learn, val=check)
    trained = train(labels, folder / "coins.onnx", steps=steps, epochs=3, progress=progress)
    training_s = time.perf_counter() - start
    overlays, frame_s = _spot(Spotter(trained.path), unseen)

    with Index.build(folder / "scenes", folder / "findspot.index", progress=progress) as index:
        queries = [
            Example(sample.path, tuple(sample.boxes[name][0].tolist()))
            for sample, name in zip(unseen, THINGS, strict=True)
        ]
        searches = [
            (
                example_pictures(index, query),
                [(hit, region_pictures(index, hit)) for hit in index.search([query], top=_SHOWN)],
            )
            for query in queries[:2]
        ]
        objects = [(found, member_pictures(index, found.members[0])) for found in index.discover(top=6)]
    figures = {"scenes": _SCENES, "size_wh": SIZE_WH, "training_s": training_s, "frame_s": frame_s}
    write_page(
        page,
        "demo.html",
        score=trained.scores[0],
        overlays=overlays,
        searches=searches,
        objects=objects,
        **figures,
    )


def _spot(spotter: Spotter, samples: list[Sample]) -> tuple[list[np.ndarray], float]:
    """Pictures of what the model finds, and its time per frame."""
    images, times = [load_image(sample.path) for sample in samples], []
    for image in 5 * images:
        start = time.perf_counter()
        spotter.spot(image)
        times.append(time.perf_counter() - start)
    return [draw_result(spotter.spot(image)) for image in images[:3]], median(times)
