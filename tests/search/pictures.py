"""Synthetic photos and clips in which known things recur on backgrounds that do not."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from findspot.media.images import save_image
from findspot.media.video_writer import VideoWriter

SIZE_WH = (224, 168)
THING_PX = 96


@cache
def thing(number):
    """An RGBA emblem: a striped ball, a chequered flag or a smiling face."""
    picture = Image.new("RGBA", (200, 200))
    pen = ImageDraw.Draw(picture)
    if number == 0:
        for step in range(12):
            pen.pieslice((0, 0, 199, 199), 30 * step, 30 * step + 30, ("red", "white", "blue")[step % 3])
    elif number == 1:
        for y, x in np.ndindex(5, 5):
            pen.rectangle((40 * x, 40 * y, 40 * x + 39, 40 * y + 39), "black" if (x + y) % 2 else "white")
    else:
        pen.ellipse((0, 0, 199, 199), "gold", "black", 6)
        pen.ellipse((55, 50, 80, 90), "black")
        pen.ellipse((120, 50, 145, 90), "black")
        pen.arc((40, 50, 160, 165), 20, 160, "black", 10)
    return picture


def background(seed, size_wh=SIZE_WH):
    """Soft colours with a few marks of their own."""
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(rng.integers(50, 200, (3, 4, 3), np.uint8)).resize(size_wh, Image.BICUBIC)
    pen = ImageDraw.Draw(picture)
    for _ in range(3):
        corners = rng.uniform(0, size_wh) + rng.normal(0, 0.15 * size_wh[0], (rng.integers(3, 6), 2))
        pen.polygon(corners.ravel().tolist(), tuple(rng.integers(30, 220, 3).tolist()))
    return np.asarray(picture)


def pasted(image, number, xy, side_px=THING_PX):
    """A copy of ``image`` with a thing at ``xy``."""
    picture, emblem = Image.fromarray(image), thing(number).resize((side_px, side_px), Image.LANCZOS)
    picture.paste(emblem, xy, emblem)
    return np.asarray(picture)


def scene(seed, number=None):
    """A picture, and the box of the thing in it."""
    if number is None:
        return background(seed), None
    rng = np.random.default_rng([seed, 1])
    side = int(rng.integers(THING_PX - 20, THING_PX + 10))
    x, y = (int(rng.integers(8, length - side - 8)) for length in SIZE_WH)
    return pasted(background(seed), number, (x, y), side), (x, y, x + side, y + side)


def write_photos(folder, seeds, number=None):
    """Save a scene for each seed, and give the box in each by its name."""
    boxes = {}
    for seed in seeds:
        name = f"{'plain' if number is None else f'thing{number}'}-{seed}.jpg"
        image, boxes[name] = scene(seed, number)
        save_image(folder / name, image)
    return boxes


def write_collection(folder, each=6):
    """Three things ``each`` times, and as many photos with none."""
    boxes = {}
    for place, number in enumerate((0, 1, 2, None)):
        boxes |= write_photos(folder, range(100 * place, 100 * place + each), number)
    return boxes


def write_clip(path, images, rate=5):
    with VideoWriter(path, threads=1) as writer:
        for number, image in enumerate(images):
            writer.write(image, number / rate)
