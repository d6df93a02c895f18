"""The one type that every label format is read into."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class Sample:
    """One picture and its labels by class name, in upright pixels. With no labels it is a negative.

    Attributes:
        path: The picture.
        size_wh: Its upright size.
        boxes: N x 4 float32 xyxy per object class.
        points: N x 2 float32 xy per area class marked by heads.
        polygons: Outlines, each K x 2 float32 xy, per area class.
        ignore: N x 4 xyxy regions that count neither as an object nor as background.
        patch_of: For a patch from a class folder, the class that the whole picture shows;
            "" for a background patch, and None for a frame.
        patch_wh: For a mosaic of such patches, the size of each.
    """

    path: Path
    size_wh: tuple[int, int]
    boxes: Mapping[str, np.ndarray] = field(default_factory=dict)
    points: Mapping[str, np.ndarray] = field(default_factory=dict)
    polygons: Mapping[str, tuple[np.ndarray, ...]] = field(default_factory=dict)
    ignore: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    patch_of: str | None = None
    patch_wh: tuple[int, int] | None = None

    @property
    def classes(self) -> set[str]:
        """The classes that it shows; "" stands for a background patch."""
        if self.patch_of is not None:
            return {self.patch_of}
        return {name for kind in (self.boxes, self.points, self.polygons) for name in kind if len(kind[name])}


@dataclass(frozen=True)
class Dataset:
    """Labelled pictures from one source.

    Attributes:
        source: The folder or description file it was read from.
        classes: The classes its labellers looked for. Its pictures say nothing about any other class.
        areas: Those of ``classes`` that are areas rather than countable objects.
        notes: What was skipped or is doubtful, as sentences for the user.
    """

    source: Path
    classes: tuple[str, ...]
    areas: frozenset[str] = frozenset()
    train: tuple[Sample, ...] = ()
    val: tuple[Sample, ...] = ()
    test: tuple[Sample, ...] = ()
    notes: tuple[str, ...] = ()
