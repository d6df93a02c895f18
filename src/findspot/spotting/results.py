"""What was spotted in one picture. Coordinates are x, y in the upright picture's own pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from findspot.boxes import Box
from findspot.media.pose import REQUIRED

if TYPE_CHECKING:
    from findspot.spotting.ground import Ground
    from findspot.spotting.metadata import ModelInfo


@dataclass(frozen=True)
class Object:
    """One countable thing. ``track`` is None in photos, and ``lon_lat`` without a pose or out of range."""

    class_name: str
    score: float
    xy: tuple[float, float]
    box: Box
    track: int | None
    lon_lat: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Objects(Sequence[Object]):
    """N objects by falling score, as arrays. Index it for an ``Object``; slice or mask it for fewer.

    Attributes:
        classes: N class names.
        scores: N, 0 to 1.
        xy: N x 2 centres.
        boxes: N x 4 of x1, y1, x2, y2.
        tracks: N track numbers, or None for a photo.
        lon_lat: N x 2 degrees, NaN out of range; None without a pose.

    >>> people = result.objects[result.objects.classes == "person"]
    """

    classes: np.ndarray
    scores: np.ndarray
    xy: np.ndarray
    boxes: np.ndarray
    tracks: np.ndarray | None = None
    lon_lat: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, which: int) -> Object: ...
    @overload
    def __getitem__(self, which: slice | np.ndarray) -> Objects: ...
    def __getitem__(self, which: int | slice | np.ndarray) -> Object | Objects:
        if isinstance(which, int | np.integer):
            return next(iter(self[np.array([which])]))
        return Objects(*(None if column is None else column[which] for column in vars(self).values()))  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Object]:
        for name, score, xy, box, track, lon_lat in self._rows(self.scores, self.xy, self.boxes):
            yield Object(name, score, tuple(xy), tuple(box), track, lon_lat and tuple(lon_lat))

    def to_json(self) -> list[dict[str, Any]]:
        """The ``objects`` of a line of JSON."""
        rows = self._rows(_rounded(self.scores, 3), _rounded(self.xy, 1), _rounded(self.boxes, 1))
        return [
            {"class": name, "score": score, "xy": xy, "box": box, "track": track}
            | ({} if self.lon_lat is None else {"lon_lat": lon_lat})
            for name, score, xy, box, track, lon_lat in rows
        ]

    def _rows(self, *columns: np.ndarray) -> Iterator[tuple[Any, ...]]:
        tracks: list[Any] = [None] * len(self)
        places = tracks
        if self.tracks is not None:
            tracks = self.tracks.tolist()
        if self.lon_lat is not None:
            places = [None if math.isnan(place[0]) else place for place in self.lon_lat.round(7).tolist()]
        return zip(*(column.tolist() for column in (self.classes, *columns)), tracks, places, strict=True)


@dataclass(frozen=True, eq=False)
class Area:
    """One connected stretch of an area class, such as a crowd. ``polygon`` is its K x 2 outline."""

    class_name: str
    score: float
    polygon: np.ndarray

    def to_json(self) -> dict[str, Any]:
        """One of the ``areas`` of a line of JSON."""
        polygon = _rounded(self.polygon, 1).tolist()
        return {"class": self.class_name, "score": round(self.score, 3), "polygon": polygon}


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """One picture's findings, or a second of ``no_signal``, when all that depends on a picture is None.

    Attributes:
        source: The file, or the stream without its password; None for an array.
        frame: The frame's number from 0, dropped ones included.
        time_s: The frame's own timestamp; None for a photo.
        dropped: Frames of a live source passed over since the previous result.
        image: The upright RGB picture.
        classes: The names of every model's classes, in order.
        heatmaps: For each model, classes x h x w float32 from 0 to 1.
        models: For each model, where its cells lie: at ``offset_px + stride_px * (column, row)``.
        ground: The findings placed on the ground, if the whole pose is known.
        pose_missing: Otherwise, the parts of the pose that are not.
    """

    source: str | None = None
    frame: int | None = None
    time_s: float | None = None
    dropped: int = 0
    objects: Objects | None = None
    areas: list[Area] | None = None
    ground: Ground | None = None
    pose_missing: tuple[str, ...] = REQUIRED
    classes: tuple[str, ...] = ()
    image: np.ndarray | None = field(default=None, repr=False)
    heatmaps: tuple[np.ndarray, ...] = field(default=(), repr=False)
    models: tuple[ModelInfo, ...] = field(default=(), repr=False)

    @property
    def status(self) -> Literal["ok", "no_signal"]:
        """``no_signal`` means that nothing is known of the scene, not that it is clear."""
        return "no_signal" if self.objects is None else "ok"

    @property
    def size_wh(self) -> tuple[int, int] | None:
        """The picture's width and height."""
        return None if self.image is None else (self.image.shape[1], self.image.shape[0])

    @property
    def heatmap(self) -> np.ndarray | None:
        """The first model's map, classes x h x w."""
        return self.heatmaps[0] if self.heatmaps else None

    @property
    def counts(self) -> dict[str, int] | None:
        """How many of each object class there are, zeros included."""
        if self.objects is None:
            return None
        kinds = (entry.kind for model in self.models for entry in model.classes)
        found = self.objects.classes.tolist()
        return {
            name: found.count(name) for name, kind in zip(self.classes, kinds, strict=True) if kind != "area"
        }

    def to_json(self) -> dict[str, Any]:
        """The line that ``findspot spot --json`` prints."""
        line = {
            "source": self.source,
            "status": self.status,
            "frame": self.frame,
            "time_s": self.time_s,
            "dropped": self.dropped,
            "size_wh": self.size_wh and list(self.size_wh),
            "objects": None if self.objects is None else self.objects.to_json(),
            "areas": None if self.areas is None else [area.to_json() for area in self.areas],
            "counts": self.counts,
            "ground": self.ground and self.ground.to_json(),
        }
        partly_known = 0 < len(self.pose_missing) < len(REQUIRED)
        return line | {"pose_missing": list(self.pose_missing)} if partly_known else line


def _rounded(values: np.ndarray, decimals: int) -> np.ndarray:
    # A rounded float32 prints with a tail of stray digits.
    return values.astype(np.float64).round(decimals)
