"""Labelled pictures, decoded at the network's scale and held within a memory budget."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from findspot.errors import FindspotError, UnreadableFileError
from findspot.evaluation.detection import area_truth
from findspot.labels.dataset import Dataset, Sample
from findspot.media.images import load_image
from findspot.runtime import usable_cores
from findspot.training.design import Design

AREA_STEP_PX = 4
BUDGET_BYTES = 2_000_000_000
_log = logging.getLogger(__name__)

Entry = tuple[Sample, tuple[str, ...]]
"""A picture, and the classes that were labelled in its dataset."""


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    """One picture and its labels.

    Attributes:
        number: Its place among all the split's pictures.
        original: The picture as the model is run on it while it trains; ``sample`` has its labels.
        pixels: The same, ``shrink`` times smaller, as the dense network sees it. ``boxes`` are in these.
        known: Per class, whether it was labelled here.
        boxes: N x 4, of all object classes; ``classes`` holds the class index of each.
        areas: ``area_truth`` every AREA_STEP_PX, by class index.
    """

    number: int
    original: np.ndarray
    sample: Sample
    shrink: int
    pixels: np.ndarray
    known: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray
    areas: dict[int, np.ndarray]


@dataclass(frozen=True)
class Mined:
    """What the network made of the training frames.

    Attributes:
        mistakes: Rows of frame number, x, y (in ``pixels``) and how wrong the score was there.
        proposals: By frame number, rows of x1, y1, x2, y2 (in ``original``) and score.
    """

    mistakes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    proposals: dict[int, np.ndarray] = field(default_factory=dict)


def entries(datasets: Sequence[Dataset], split: str) -> list[Entry]:
    """The pictures of one split of several datasets."""
    return [(sample, dataset.classes) for dataset in datasets for sample in getattr(dataset, split)]


def portions(pictures: Sequence[Entry], reduction: int, seed: int = 0) -> list[list[int]]:
    """The numbers of ``pictures``, shuffled into equal portions that each fit BUDGET_BYTES once decoded."""
    total = sum(3 * sample.size_wh[0] * sample.size_wh[1] for sample, _ in pictures) / reduction**2
    count = min(int(total // BUDGET_BYTES) + 1, len(pictures))
    order = np.random.default_rng(seed).permutation(len(pictures))
    return [sorted(order[start::count].tolist()) for start in range(count)]


def load_some(
    pictures: Sequence[Entry], design: Design, reduction: int, most: int | None = None
) -> list[LabelledFrame]:
    """As many of ``pictures`` as fit in memory, to validate on."""
    return load_frames(pictures, portions(pictures, reduction)[0][:most], design, reduction)


def readable_frames(
    pictures: Sequence[Entry], numbers: Sequence[int], design: Design, reduction: int
) -> list[LabelledFrame]:
    """Decode the numbered pictures, ``reduction`` times smaller. Unreadable ones are reported and left out."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        loaded = pool.map(lambda number: _load(number, *pictures[number], design, reduction), numbers)
        return [frame for frame in loaded if frame]


def load_frames(
    pictures: Sequence[Entry], numbers: Sequence[int], design: Design, reduction: int
) -> list[LabelledFrame]:
    """``readable_frames``, of which there must be one."""
    frames = readable_frames(pictures, numbers, design, reduction)
    if not frames:
        raise FindspotError(
            f"none of the labelled pictures can be read, such as {pictures[numbers[0]][0].path}"
        )
    return frames


def _load(
    number: int, sample: Sample, labelled: tuple[str, ...], design: Design, reduction: int
) -> LabelledFrame | None:
    try:
        original = load_image(sample.path)
    except UnreadableFileError as error:
        _log.warning("skipped %s", error)
        return None
    shrink = design.shrink // reduction
    if reduction > 1:
        # A second look picks single pixels of the full picture, so what it trains on must not be smoothed.
        picked = original[reduction // 2 :: reduction, reduction // 2 :: reduction]
        original = picked.copy() if shrink > 1 and picked.size else _averaged(original, reduction)
        sample = replace(
            sample,
            size_wh=(original.shape[1], original.shape[0]),
            boxes={name: boxes / reduction for name, boxes in sample.boxes.items()},
            ignore=sample.ignore / reduction,
        )
    known = np.array([entry.name in labelled for entry in design.classes])
    boxes = [sample.boxes.get(entry.name, np.zeros((0, 4), np.float32)) for entry in design.classes]
    x, y = (np.arange(0, side, AREA_STEP_PX) + AREA_STEP_PX / 2 for side in sample.size_wh)
    areas = {
        index: area_truth(sample, entry.name, x, y)
        for index, entry in enumerate(design.classes)
        if entry.is_area and known[index]
    }
    classes = np.repeat(np.arange(len(boxes)), list(map(len, boxes)))
    pixels = _averaged(original, shrink)
    return LabelledFrame(
        number, original, sample, shrink, pixels, known, np.concatenate(boxes) / shrink, classes, areas
    )


def _averaged(picture: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(Image.fromarray(picture).reduce(side)) if side > 1 else picture
