"""Rebuilds and scores the ``crowds`` model: ``python -m benchmarks.crowds build``, then ``score [MODEL]``.

``choose`` repeats only the build's last step, which sets the threshold and the least area.
docs/figures/crowds.md has its card, and the public source of each site in FINDSPOT_LARGE_DATA/ground-sites.
"""

import sys
import tempfile
import zlib
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks import DATA, LARGE_DATA
from findspot import Spotter, read_dataset, train
from findspot.boxes import centres
from findspot.evaluation.detection import CROWD_HEADS, WINDOW_PX, area_truth
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import load_image
from findspot.spotting.decoding import find_areas
from findspot.spotting.metadata import with_classes
from findspot.spotting.model import Model
from findspot.spotting.scaling.resizing import resized

SHIPPED = Path(__file__).parents[1] / "noncommercial/findspot_noncommercial/crowds.onnx"
SITES = LARGE_DATA / "ground-sites"
TRAINING_SITES = {
    LARGE_DATA / "open-ground/caliterra": 25,
    LARGE_DATA / "open-ground/seneca": 25,
    SITES / "lewis": 25,
}
"""With the number of photos taken from each: neighbouring ones show the same ground."""
VALIDATION_SITE = SITES / "garfield"
TEST_SITES = {
    "Park": (LARGE_DATA / "survey", DATA / "drone-photos"),
    "Dunes and scrub": (SITES / "copr",),
    "Village and fields": (SITES / "boruszyn",),
}
SETTINGS = {"steps": 7000, "colour_jitter": 0.8}
MOST_ALARMS = 0.025
"""Of validation pictures without a crowd: half of the 5% that is allowed on unseen sites."""
VIEW_PX = 768
DENSE_WINDOWS = 4
"""A VisDrone frame with this many crowd windows counts as one with a crowd."""
TRAINING_WINDOWS = 40
"""Sparser frames are not trained on as crowds: they teach that any street is one."""


def photos(folder, count=None):
    """Pictures without a crowd, evenly spread through a folder."""
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".jpg")
    return paths[:: len(paths) // count][:count] if count else paths


def visdrone():
    """The training and validation frames, with a point at the centre of each person."""
    dataset = read_dataset(LARGE_DATA / "visdrone-det", classes={"person": ["pedestrian", "people"]})

    def pointed(sample):
        people = sample.boxes.get("person", np.zeros((0, 4), np.float32))
        return replace(sample, boxes={}, points={"crowd": centres(people)})

    return list(map(pointed, dataset.train)), list(map(pointed, dataset.val))


def people(sample):
    return len(sample.points.get("crowd", ()))


def flight(sample):
    return sample.path.name.partition("_")[0]


def crowd_windows(sample, truth=1):
    """x and y of the centre of each window that is crowd (or with 0, empty), on the grid of ``findspot eval``."""
    x, y = (np.arange(WINDOW_PX / 2, side - WINDOW_PX / 2 + 1, 32) for side in sample.size_wh)
    rows, columns = np.nonzero(area_truth(sample, "crowd", x, y) == truth)
    return x[columns], y[rows]


def is_dense(sample):
    return len(crowd_windows(sample)[0]) >= DENSE_WINDOWS


def covered(areas, sample, truth=1):
    """For each of those windows, whether its centre is in one of the reported areas."""
    reported = shapely.union_all([shapely.make_valid(shapely.Polygon(area.polygon)) for area in areas])
    return shapely.intersects_xy(reported, *crowd_windows(sample, truth))


def view(picture, scale, rng):
    """A square of empty ground at ``scale``, turned, and at times stretched in contrast or grey."""
    side = min(VIEW_PX / scale, *picture.size)
    left, top = rng.uniform(0, np.subtract(picture.size, side))
    part = picture.resize(
        (round(side * scale),) * 2, box=(left, top, left + side, top + side), reducing_gap=2
    )
    part = part.rotate(90 * rng.integers(4))
    if rng.random() < 0.5:
        part = ImageOps.autocontrast(part, 1, preserve_tone=rng.random() < 0.5)
    return part.convert("L") if rng.random() < 0.1 else part


def clutter(ground, rng):
    """``ground`` strewn with clumps of blobs and strokes, so that unfamiliar busy texture is not taken for people."""
    picture = ground.convert("RGB")
    draw = ImageDraw.Draw(picture)
    for _ in range(rng.integers(4, 16)):
        centre, spread, size = rng.uniform(0, picture.size), rng.uniform(30, 160), 2 ** rng.uniform(0.5, 3.5)
        palette = rng.uniform(0, 255, (rng.integers(2, 6), 1)) + rng.normal(0, rng.uniform(5, 60), (1, 3))
        palette += rng.normal(0, rng.uniform(0, 40), palette.shape)
        is_strokes, shadow = rng.random() < 0.3, rng.normal(0, size / 3, 2)
        count = int(min(rng.uniform(0.3, 3) * (spread / size) ** 2, 3000))
        places, reaches = (
            rng.normal(centre, spread / 2, (count, 2)),
            size * rng.lognormal(-0.4, 0.4, (count, 2)),
        )
        colours = (rng.choice(palette, count) * rng.uniform(0.6, 1.2, (count, 1))).clip(0, 255).astype(int)
        for xy, reach, colour in zip(places, reaches, colours, strict=True):
            for at, fill in ((xy + shadow, colour // 4), (xy, colour)):
                if is_strokes:
                    end = at + 3 * (reach - reach.mean()) + reach * np.sign(xy % 2 - 1)
                    draw.line([*at, *end], tuple(fill), int(size / 4) + 1)
                else:
                    draw.ellipse([*(at - reach), *(at + reach)], tuple(fill))
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.5)))


def split():
    """VisDrone's frames and ShanghaiTech's photos to train on, and the validation pictures of both."""
    frames, test = visdrone()
    tested = set(map(flight, test))
    frames = [frame for frame in frames if flight(frame) not in tested]
    held = {name for name in map(flight, frames) if zlib.crc32(name.encode()) % 5 == 0}
    val = [it for it in frames if flight(it) in held and (people(it) < 5 or is_dense(it))]
    crowds = read_dataset(DATA / "crowds").train
    return (
        [frame for frame in frames if flight(frame) not in held],
        [photo for n, photo in enumerate(crowds) if n % 6],
        (*val, *crowds[::6]),
    )


def gather(folder):
    """The training and validation pictures. Views of empty ground are written to ``folder``."""
    rng, ground = np.random.default_rng(0), []

    def keep(picture):
        path = folder / f"{len(ground)}.jpg"
        picture.save(path, quality=int(rng.integers(60, 96)))
        ground.append(Sample(path, picture.size))

    for path in (path for site, count in TRAINING_SITES.items() for path in photos(site, count)):
        picture = Image.fromarray(load_image(path))
        for scale in (1.3, 0.6, 0.25):
            keep(view(picture, scale, rng))
        keep(clutter(view(picture, 0.5, rng), rng))
    frames, crowds, val = split()
    for frame in frames:
        if people(frame) < CROWD_HEADS and not len(frame.ignore):
            keep(view(Image.fromarray(load_image(frame.path)), 2 ** rng.uniform(-1, 0.5), rng))
    # An ignored region can hide people, so these stay whole. A third of them fits in memory with the rest.
    ground += [replace(frame, points={}) for frame in frames if people(frame) < 3 and len(frame.ignore)][::3]
    dense = [frame for frame in frames if len(crowd_windows(frame)[0]) >= TRAINING_WINDOWS]
    return Dataset(folder, ("crowd",), frozenset({"crowd"}), train=(*ground, *dense, *crowds), val=val)


def full_hd(image):
    """A photo as a video frame would show it, 1920 px long."""
    return resized(image, (1920, round(1920 * image.shape[0] / image.shape[1])))


def choose(content):
    """Ship the model with the threshold and least area that find most on validation, within ``MOST_ALARMS``.

    The least area is at most one window, so that the smallest crowd can still be reported.
    """
    model, validation = Model(content), split()[2]
    empty = [model.run(load_image(sample.path)) for sample in validation if not is_dense(sample)]
    for image in map(load_image, photos(VALIDATION_SITE)):
        empty += [model.run(image), model.run(full_hd(image))]
    crowded = [(model.run(load_image(sample.path)), sample) for sample in filter(is_dense, validation)]
    rows = []
    print(f"Threshold, least side, alarms in {len(empty)}, windows found from the ground and from a drone")
    for threshold, side in product((0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8), (64, 96, WINDOW_PX)):
        (entry,) = model.info.classes
        info = replace(model.info, classes=(replace(entry, threshold=threshold, min_area_px=side**2),))
        alarms, found = sum(bool(find_areas(maps, info)) for maps in empty), {True: [], False: []}
        for maps, sample in crowded:
            found[sample.path.is_relative_to(DATA / "crowds")].extend(covered(find_areas(maps, info), sample))
        near, aerial = np.mean(found[True]), np.mean(found[False])
        print(f"{threshold} {side:3} {alarms:3} {near:.1%} {aerial:.1%}")
        rows.append(((-max(alarms / len(empty), MOST_ALARMS), near + aerial), info.classes[0]))
    chosen = max(rows, key=lambda row: row[0])[1]
    SHIPPED.write_bytes(with_classes(content, lambda _: chosen))
    print(chosen)


def build():
    with tempfile.TemporaryDirectory() as folder:
        choose(train(gather(Path(folder)), Path(folder, "crowds.onnx"), **SETTINGS).path.read_bytes())


def score(model=SHIPPED):
    """Whole pictures that neither training nor validation saw, as ``findspot spot`` reports them."""
    spotter, (_, frames) = Spotter(model), visdrone()
    sites = {name: [path for own in folders for path in photos(own)] for name, folders in TEST_SITES.items()}
    sites["City, under five people"] = [frame.path for frame in frames if people(frame) < 5]
    print("| No crowd | Photos | Alarms | Alarms at 1920 px |\n|---|---|---|---|")
    totals = np.zeros(3, int)
    for name, paths in sites.items():
        row = np.zeros(3, int)
        for image in map(load_image, paths):
            row += 1, bool(spotter.spot(image).areas), bool(spotter.spot(full_hd(image)).areas)
        print("", name, *row, "", sep=" | ")
        totals += row
    print("", "All", *totals, "", sep=" | ")
    print(
        "\n| Crowds | Photos | Alarms | Crowd windows | Found | Empty windows covered |\n|---|---|---|---|---|---|"
    )
    for name, samples in {
        "ShanghaiTech test photos": read_dataset(DATA / "crowds").test,
        f"VisDrone, {DENSE_WINDOWS} crowd windows or more": list(filter(is_dense, frames)),
        "VisDrone, the 10 with most crowd windows": sorted(frames, key=lambda it: len(crowd_windows(it)[0]))[
            -10:
        ],
        "VisDrone, 50 people or more": [frame for frame in frames if people(frame) >= 50],
    }.items():
        areas = [spotter.spot(sample.path).areas for sample in samples]
        found, spilt = (
            np.concatenate([covered(*pair, truth) for pair in zip(areas, samples, strict=True)])
            for truth in (1, 0)
        )
        shares = f"{found.mean():.1%}", f"{spilt.mean():.1%}"
        print("", name, len(samples), sum(map(bool, areas)), len(found), *shares, "", sep=" | ")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["build"]:
            build()
        case ["choose"]:
            choose(SHIPPED.read_bytes())
        case ["score", *model] if len(model) < 2:
            score(*model)
        case _:
            sys.exit(__doc__)
