"""Class folders of patches become frames, so that every network trains and is scored the same way.

A lone patch would also let a dense network find "the object" by its distance from the border.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image

from findspot.errors import UnreadableFileError
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import load_image, save_image

_PER_SIDE = 8
_log = logging.getLogger(__name__)


def as_frames(dataset: Dataset, folder: Path) -> Dataset:
    """``dataset`` with its patches laid side by side in pictures, which are written to ``folder``."""
    samples = (*dataset.train, *dataset.val, *dataset.test)
    if samples[0].patch_of is None:
        return dataset
    width, height = np.median([sample.size_wh for sample in samples], axis=0).astype(int).tolist()
    train, val, test = (
        tuple(_mosaics(getattr(dataset, split), dataset.areas, (width, height), folder / split))
        for split in ("train", "val", "test")
    )
    return replace(dataset, train=train, val=val, test=test)


def _mosaics(
    patches: Sequence[Sample], areas: frozenset[str], size_wh: tuple[int, int], folder: Path
) -> Iterator[Sample]:
    order = np.random.default_rng(0).permutation(len(patches))
    for start in range(0, len(order), _PER_SIDE**2):
        chosen = [patches[at] for at in order[start : start + _PER_SIDE**2]]
        columns = math.ceil(math.sqrt(len(chosen)))
        rows = math.ceil(len(chosen) / columns)
        sheet = Image.new("RGB", (columns * size_wh[0], rows * size_wh[1]), "grey")
        tiles: dict[str | None, list[tuple[int, int, int, int]]] = {}
        for place, patch in zip_longest(range(columns * rows), chosen):
            x, y = place % columns * size_wh[0], place // columns * size_wh[1]
            shown = None  # A place that stays grey is no example of background.
            try:
                if patch:
                    sheet.paste(Image.fromarray(load_image(patch.path)).resize(size_wh), (x, y))
                    shown = patch.patch_of
            except UnreadableFileError as error:
                _log.warning("skipped %s", error)
            tiles.setdefault(shown, []).append((x, y, x + size_wh[0], y + size_wh[1]))
        boxes = {name: np.array(own, np.float32) for name, own in tiles.items() if name}
        corners = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
        path = folder / f"{start}.bmp"
        save_image(path, np.asarray(sheet))
        yield Sample(
            path,
            sheet.size,
            boxes={name: own for name, own in boxes.items() if name not in areas},
            polygons={name: tuple(own[:, corners]) for name, own in boxes.items() if name in areas},
            ignore=np.array(tiles.get(None, ()), np.float32).reshape(-1, 4),
            patch_wh=size_wh,
        )
