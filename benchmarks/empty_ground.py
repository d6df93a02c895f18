"""Ground with nothing on it, where a detector that was trained on streets sees people anywhere.

``python -m benchmarks.empty_ground [MODEL]`` counts what a model finds at sites that it was not trained on.
"""

import sys
from collections import Counter

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from benchmarks import LARGE_DATA
from benchmarks.crowds import TEST_SITES, clutter, photos, view
from findspot import Spotter
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import load_image

SITES = {
    "open-ground/caliterra": 30,
    "open-ground/seneca": 15,
    "ground-sites/lewis": 30,
    "ground-sites/garfield": 14,
}
"""With the number of photos taken from each."""
SCALES = (1.5, 1, 0.7, 0.5, 0.35, 0.25)
LIKELY = 0.6
"""A few photos do show people and vehicles. What a model finds from this score up is left out of the loss."""


def rocks(ground, rng):
    """``ground`` strewn with faceted stones, singly and in heaps, lit from one side."""
    picture = ground.convert("RGB")
    draw, sun = ImageDraw.Draw(picture), rng.uniform(0, 2 * np.pi)
    shadow = -rng.uniform(0.2, 0.9) * np.array([np.cos(sun), np.sin(sun)])
    for _ in range(rng.integers(6, 20)):
        centre, size = rng.uniform(0, picture.size), 2 ** rng.uniform(1.5, 4)
        tint, spread = rng.uniform(80, 220) + rng.normal(0, 12, 3), size * rng.uniform(2, 12)
        for xy in rng.normal(centre, spread, (rng.choice([4, 20, 120]), 2)):
            angles, reach = (
                np.sort(rng.uniform(0, 2 * np.pi, rng.integers(5, 9))),
                size * rng.lognormal(-0.3, 0.4),
            )
            rim = xy + reach * rng.uniform(0.6, 1.2, 2) * np.column_stack([np.cos(angles), np.sin(angles)])
            draw.polygon((rim + reach * shadow).ravel().tolist(), tuple((tint // 5).astype(int)))
            top, colour = rim.mean(0) + rng.normal(0, reach / 5, 2), tint * rng.uniform(0.7, 1.15)
            for angle, start, end in zip(angles, rim, np.roll(rim, -1, 0), strict=True):
                lit = colour * (0.85 + 0.25 * np.cos(angle - sun))
                draw.polygon([*top, *start, *end], tuple(lit.clip(0, 255).astype(int)))
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.1)))


def grain(ground, rng):
    """``ground`` under random texture of one or two sizes, from faint to pure noise."""
    pixels = np.asarray(ground.convert("RGB"), np.float32)
    for size in 2 ** rng.uniform(0.5, 3.5, rng.integers(1, 3)):
        shape = np.divide(pixels.shape[:2], size * rng.uniform(0.8, 1.25, 2)).astype(int)
        noise = rng.normal(size=(*shape, 1)) + rng.uniform() ** 2 * 1.5 * rng.normal(size=(*shape, 3))
        texture = Image.fromarray((128 + 36 * noise).clip(0, 255).astype(np.uint8)).resize(ground.size)
        pixels += (np.asarray(texture) - 128.0) * rng.uniform(0.3, 1.8)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def grey_grain(classes, folder):
    """Texture and sensor noise with nothing in it, as background for a thermal detector of ``classes``."""
    rng, samples = np.random.default_rng(0), []
    for number in range(80):
        picture = grain(Image.new("L", (640, 512), int(rng.integers(30, 200))), rng).convert("L")
        picture.save(file := folder / f"grain-{number}.jpg", quality=int(rng.integers(70, 96)))
        samples.append(Sample(file, picture.size))
    return Dataset(folder, classes, train=tuple(samples[1:]), val=tuple(samples[:1]))


def varied_ground(model, folder):
    """Views at many scales, half of them with drawn scrub, rocks or grain, as background for all of ``model``."""
    rng, spotter, samples = np.random.default_rng(0), Spotter(model, scale=1, threshold=LIKELY), []
    for path in (path for site, count in SITES.items() for path in photos(LARGE_DATA / site, count)):
        photo = Image.fromarray(load_image(path))
        for scale in SCALES:
            picture = view(photo, scale, rng)
            likely = spotter.spot(np.asarray(picture.convert("RGB"))).objects.boxes
            if rng.random() < 0.55:
                picture = rng.choice([clutter, rocks, rocks, grain])(picture, rng)
            picture = ImageEnhance.Brightness(picture).enhance(min(rng.uniform(0.3, 1.6), 1))
            picture.save(file := folder / f"ground-{len(samples)}.jpg", quality=int(rng.integers(70, 96)))
            samples.append(Sample(file, picture.size, ignore=likely.astype(np.float32)))
    return Dataset(folder, spotter.classes, train=tuple(samples[1:]), val=tuple(samples[:1]))


if __name__ == "__main__":
    spotter = Spotter(sys.argv[1] if sys.argv[1:] else "aerial")
    for site, (folder, *_) in TEST_SITES.items():
        results = spotter.stream_files(photos(folder, 8))
        print(
            f"{site}, 8 photos:", dict(sum((Counter(one.counts) for one in results), Counter())), flush=True
        )
