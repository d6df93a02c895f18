"""Synthetic scenes, composed from the public photographs that come with scikit-image."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from findspot.labels.dataset import Sample
from findspot.media.images import load_image, save_image

SIZE_WH = (960, 600)
COIN = "coin"

_Corners = tuple[int, int, int, int]
THINGS: dict[str, tuple[str, _Corners]] = {
    "cat": ("chelsea.png", (95, 10, 385, 300)),
    "motorcycle": ("motorcycle_left.png", (230, 60, 670, 500)),
    "cup": ("coffee.png", (90, 0, 480, 390)),
    "shuttle": ("astronaut.png", (320, 20, 512, 212)),
}
_COINS = (
    (305, 16, 365, 73),
    (131, 28, 179, 74),
    (192, 30, 240, 73),
    (315, 156, 380, 217),
    (18, 233, 75, 289),
)
_GROUNDS = ("grass.png", "gravel.png", "brick.png", "moon.png")
_LITTER = (
    "ihc.png",
    "rocket.jpg",
    "retina.jpg",
    "color.png",
    "hubble_deep_field.jpg",
)


def write_scenes(folder: Path, count: int, seed: int) -> list[Sample]:
    """Write scenes that each hold some litter, a few coins and one of ``THINGS`` in turn, and label them."""
    rng = np.random.default_rng(seed)
    samples = []
    for number in range(count):
        scene = _ground(rng)
        for _ in range(14):
            photo = _photo(str(rng.choice(_LITTER)))
            x, y = rng.integers(0, np.subtract(photo.size, 150)).tolist()
            _lay(scene, photo.crop((x, y, x + 150, y + 150)), rng.uniform(20, 70), 180, [], rng)
        name = list(THINGS)[number % len(THINGS)]
        photo_name, corners = THINGS[name]
        placed: list[_Corners] = []
        _lay(scene, _photo(photo_name).crop(corners), rng.uniform(220, 340), 25, placed, rng)
        for coin in rng.choice(_COINS, rng.integers(4, 10)):
            gilded = ImageOps.colorize(
                _photo("coins.png").crop(tuple(coin)).convert("L"), "#301800", "#ffe9a0"
            )
            _lay(scene, gilded, rng.uniform(28, 44), 180, placed, rng)
        path = folder / f"scene-{number:02}.jpg"
        save_image(path, np.asarray(scene))
        boxes = np.array(placed, np.float32)
        samples.append(Sample(path, SIZE_WH, {name: boxes[:1], COIN: boxes[1:]}))
    return samples


@cache
def _photo(name: str) -> Image.Image:
    return Image.fromarray(load_image(str(files("skimage") / "data" / name)))


def _ground(rng: np.random.Generator) -> Image.Image:
    texture = _photo(str(rng.choice(_GROUNDS))).convert("L").rotate(90 * int(rng.integers(4)))
    texture = ImageOps.fit(texture, SIZE_WH, bleed=rng.uniform(0, 0.15), centering=tuple(rng.random(2)))
    tint = rng.uniform((70, 90, 60), (150, 160, 130))
    return ImageOps.colorize(texture, tuple((0.35 * tint).astype(int)), tuple((1.5 * tint).astype(int)))


def _lay(
    scene: Image.Image,
    photo: Image.Image,
    side_px: float,
    turn_deg: float,
    placed: list[_Corners],
    rng: np.random.Generator,
) -> None:
    """Lay a round cut of ``photo`` clear of the boxes already ``placed``, and add its own to them."""
    side = round(side_px)
    while True:
        x, y = rng.integers(0, np.subtract(SIZE_WH, side)).tolist()
        if all(x > x2 or y > y2 or x + side < x1 or y + side < y1 for x1, y1, x2, y2 in placed):
            break
    cut = photo.rotate(rng.uniform(-turn_deg, turn_deg), Image.Resampling.BICUBIC).resize((side, side))
    mask = Image.new("L", cut.size)
    ImageDraw.Draw(mask).ellipse((1, 1, side - 2, side - 2), fill=255)
    lit = ImageEnhance.Brightness(cut).enhance(rng.uniform(0.85, 1.3))
    scene.paste(lit, (x, y), mask.filter(ImageFilter.GaussianBlur(0.8)))
    placed.append((x, y, x + side, y + side))
