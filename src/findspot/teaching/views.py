"""Views of boxes, many to one pass of the backbone: varied ones of the examples, and close-ups."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from PIL import Image

from findspot.backbones.backbone import Backbone
from findspot.boxes import areas, centres
from findspot.media.stills import Still
from findspot.runtime import usable_cores
from findspot.teaching.examples import ExampleBox
from findspot.teaching.features import VIEW_CELLS, BoxFeatures, DenseFeatures, dense_features

CLOSE_UP_CELLS, OBJECT_CELLS = 10, 4
"""The side of a close-up, and of the object in it."""

_MOSAIC_VIEW_CELLS = 14
_VIEW_TOKENS, _MOST_VIEWS = 20_000, 12
"""The examples of a class share so many tokens, in up to so many views each."""

_FURTHER, _NEARER, _STRETCH = 0.6, 0.48, 0.12
"""The range of a view's scale and aspect, as natural logarithms. People box the clearest appearances."""


@dataclass(frozen=True, eq=False)
class Patch:
    """RGB ``pixels`` and a ``box`` in them. Times ``scale`` plus ``origin``, it is in the whole picture."""

    pixels: np.ndarray
    box: np.ndarray
    origin: np.ndarray
    scale: np.ndarray

    def mirrored(self) -> Patch:
        """The same, from left to right."""
        x1, y1, x2, y2 = self.box
        side = self.pixels.shape[1]
        return replace(self, pixels=self.pixels[:, ::-1], box=np.array([side - x2, y1, side - x1, y2]))


def example_views(
    backbone: Backbone, examples: Sequence[ExampleBox], cell_px: Callable[[Sequence[int]], float]
) -> list[list[BoxFeatures]]:
    """Each example as the footage is seen: first as it is, then nearer, further, stretched and mirrored.

    The patches of a mosaic colour each other's tokens a little, so the first view is seen alone.
    """
    rng = np.random.default_rng(0)
    alone: list[tuple[int, int, Patch]] = []
    patches: list[tuple[int, int, Patch]] = []
    for at, (example, image) in enumerate(with_images(examples)):
        size, whole = example.box[2:] - example.box[:2], np.array(image.shape[1::-1])
        px = cell_px(whole.tolist())
        cells = _MOSAIC_VIEW_CELLS if size.max() / px <= _MOSAIC_VIEW_CELLS - 4 else VIEW_CELLS - 4
        for number in range(_views_each(len(examples), cells)):
            zoom = rng.uniform(-_FURTHER, _NEARER) + rng.uniform(-_STRETCH, _STRETCH) * np.array([1, -1])
            per_px = np.exp(zoom * bool(number)) / px
            per_px *= np.clip(1, 1.2 / np.sqrt((size * per_px).prod()), (cells - 3) / (size * per_px).max())
            is_alone = not number or cells > _MOSAIC_VIEW_CELLS
            extent = np.minimum((VIEW_CELLS - 4) / per_px, whole) if is_alone else cells / per_px
            # Tokens know their position. Were every box in the middle, the middle is what would be learnt.
            corner = example.box[:2] - rng.uniform(0.15, 0.85, 2) * (extent - size)
            corner = np.clip(corner, np.minimum(whole - extent, 0), np.maximum(whole - extent, 0))
            size_px = np.maximum(np.rint(extent * per_px), 1).astype(int) * backbone.stride_px
            patch = _cut(image, example.box, corner, extent, size_px)
            (alone if is_alone else patches).append((number, at, patch.mirrored() if number % 2 else patch))

    def seen(patch: Patch) -> BoxFeatures:
        return BoxFeatures(dense_features(backbone, patch.pixels, backbone.stride_px), patch.box)

    patches.sort()  # So that a mosaic holds several examples.
    with ThreadPoolExecutor(usable_cores()) as pool:
        views = list(pool.map(seen, [row[2] for row in alone]))
    views += patch_features(backbone, [row[2] for row in patches]) if patches else []
    owners = list(zip((row[1] for row in alone + patches), views, strict=True))
    return [[view for owner, view in owners if owner == at] for at in range(len(examples))]


def close_up(image: np.ndarray, box: np.ndarray, stride_px: int, around: np.ndarray | None = None) -> Patch:
    """``box`` in a patch in whose middle it, or the box ``around``, spans ``OBJECT_CELLS``."""
    around = box if around is None else around
    extent = np.full(2, max(math.sqrt(areas(around)) * CLOSE_UP_CELLS / OBJECT_CELLS, 4))
    return _cut(image, box, centres(around) - extent / 2, extent, np.full(2, CLOSE_UP_CELLS * stride_px))


def example_close_ups(backbone: Backbone, examples: Sequence[ExampleBox]) -> list[BoxFeatures]:
    """Close-ups that are as far off as a first guess at a box is; some mirrored, and some blurred as by distance."""
    rng, patches = np.random.default_rng(0), []
    for at, (example, image) in enumerate(with_images(examples)):
        for number in range(_views_each(2 * len(examples), CLOSE_UP_CELLS)):
            side = math.sqrt(areas(example.box))
            middle = centres(example.box) + rng.uniform(-0.25, 0.25, 2) * side
            reach = side * math.exp(rng.uniform(-0.4, 0.45)) / 2
            patch = close_up(image, example.box, backbone.stride_px, np.r_[middle - reach, middle + reach])
            if number % 3 == 2:
                picture = Image.fromarray(patch.pixels)
                small = max(int(picture.width * patch.scale[0] * rng.uniform(0.4, 0.7)), 12)
                patch = replace(patch, pixels=np.asarray(picture.resize((small, small)).resize(picture.size)))
            patches.append((number, at, patch.mirrored() if number % 2 else patch))
    return patch_features(backbone, [row[2] for row in sorted(patches)])


def patch_features(backbone: Backbone, patches: Sequence[Patch]) -> list[BoxFeatures]:
    """The tokens of square patches of one size. They are seen as mosaics, as large as the footage's tiles."""
    side = len(patches[0].pixels)
    cells = side // backbone.stride_px
    across = VIEW_CELLS // cells

    def mosaic(first: int) -> list[BoxFeatures]:
        own = patches[first : first + across**2]
        rows = [[own[(y * across + x) % len(own)].pixels for x in range(across)] for y in range(across)]
        grid = dense_features(backbone, np.vstack(list(map(np.hstack, rows))), backbone.stride_px).cells
        parts = (
            grid.reshape(across, cells, across, cells, -1).swapaxes(1, 2).reshape(across**2, cells, cells, -1)
        )
        return [
            BoxFeatures(DenseFeatures(parts[at], (side, side)), patch.box) for at, patch in enumerate(own)
        ]

    with ThreadPoolExecutor(usable_cores()) as pool:
        return [one for some in pool.map(mosaic, range(0, len(patches), across**2)) for one in some]


def _views_each(examples: int, cells: int) -> int:
    return min(max(_VIEW_TOKENS // (cells**2 * examples), 2), _MOST_VIEWS)


def with_images(examples: Sequence[ExampleBox]) -> Iterator[tuple[ExampleBox, np.ndarray]]:
    """One picture is held at a time, and ten boxes in it decode it once."""
    load = lru_cache(maxsize=1)(Still.load)
    for example in examples:
        yield example, load(example.picture) if isinstance(example.picture, Still) else example.picture


def _cut(
    image: np.ndarray, box: np.ndarray, corner: np.ndarray, extent: np.ndarray, size_px: np.ndarray
) -> Patch:
    """A window of the picture, whose edge pixels go on where the window is outside it."""
    origin, size = np.rint(corner).astype(int), np.maximum(np.rint(extent), 1).astype(int)
    columns, rows = (
        np.arange(origin[i], origin[i] + size[i]).clip(0, image.shape[1 - i] - 1) for i in (0, 1)
    )
    window = Image.fromarray(image[rows[:, None], columns])
    origin, scale = np.tile(origin, 2), np.tile(size / size_px, 2)
    return Patch(np.asarray(window.resize(size_px.tolist())), (box - origin) / scale, origin, scale)
