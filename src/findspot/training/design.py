"""What a network is built from: its kind, its classes and its scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from findspot.errors import FindspotError
from findspot.evaluation.detection import CROWD_HEADS, WINDOW_PX, area_truth
from findspot.labels.dataset import Dataset, Sample
from findspot.spotting.metadata import ModelClass


@dataclass(frozen=True)
class Design:
    """All that is needed to rebuild a network. Model files hold these fields by name.

    Attributes:
        kind: The network's name in the registry.
        scale_px: A dense network's stride or the paper network's window, in the pixels that it sees.
        shrink: It sees pictures averaged over squares of this side.
        width: The paper network's share of feature maps.
        published_start: Whether it starts, and scales its pixels, as published, which the paper's SGD needs.
        relates: Whether a relation stage follows a two-stage network.
    """

    kind: str
    classes: tuple[ModelClass, ...]
    scale_px: int
    shrink: int = 1
    width: float = 1.0
    published_start: bool = False
    relates: bool = False


@dataclass(frozen=True)
class Census:
    """What the training splits hold.

    Attributes:
        sides_px: Per object class, the square root of each box's area.
    """

    samples: list[Sample]
    classes: tuple[ModelClass, ...]
    sides_px: list[np.ndarray]

    @property
    def has_areas(self) -> bool:
        """Whether any class is an area."""
        return len(self.sides_px) < len(self.classes)


def take_census(datasets: Sequence[Dataset]) -> Census:
    """The classes of ``datasets`` and their sizes. A class that cannot be learnt is refused."""
    samples = [sample for dataset in datasets for sample in dataset.train]
    area_names = {name for dataset in datasets for name in dataset.areas}
    classes, sides = [], []
    for name in dict.fromkeys(name for dataset in datasets for name in dataset.classes):
        marks = [
            kind[name] for s in samples for kind in (s.boxes, s.points, s.polygons) if len(kind.get(name, ()))
        ]
        if not marks:
            raise FindspotError(
                f"the class {name!r} has no label in the training split: leave it out with --class"
            )
        if name in area_names:
            _refuse_sparse(name, samples)
            classes.append(ModelClass(name, "area"))
            continue
        boxes = np.concatenate(marks)
        sizes = boxes[:, 2:] - boxes[:, :2]
        sides.append(np.sqrt(sizes.prod(1)))
        width, height = np.median(sizes, axis=0).tolist()
        small, large = np.percentile(sides[-1], [10, 90]).astype(float).round(1).tolist()
        typical = round(width, 1), round(height, 1)
        classes.append(ModelClass(name, "object", size_wh=typical, size_range_px=(small, large)))
    return Census(samples, tuple(classes), sides)


def _refuse_sparse(name: str, samples: Sequence[Sample]) -> None:
    """Points that nowhere make a crowd would train a model that finds nothing."""
    for sample in samples:
        if sample.polygons.get(name):
            return
        x, y = (np.arange(0, side, 8) for side in sample.size_wh)
        if len(sample.points.get(name, ())) >= CROWD_HEADS and (area_truth(sample, name, x, y) == 1).any():
            return
    raise FindspotError(
        f"the points of {name!r} are too sparse to be an area, which takes {CROWD_HEADS} within a {WINDOW_PX} px "
        "window: label single objects with boxes, or scale the pictures down"
    )
