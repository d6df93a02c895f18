"""What a survey found. Shapes are Shapely's, in longitude and latitude."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from findspot.boxes import Box

if TYPE_CHECKING:
    from shapely import Geometry

    from findspot.surveys.sites import Site

PoseStatus = Literal["checked", "corrected", "unchecked", "map", "unplaced"]


@dataclass(frozen=True)
class Sighting:
    """An object in one picture. ``box`` is in that picture's pixels, and ``lon_lat`` where it puts it."""

    source: str
    class_name: str
    score: float
    box: Box
    lon_lat: tuple[float, float]

    def to_json(self) -> dict[str, Any]:
        """One of an object's ``sightings``."""
        return {
            "source": self.source,
            "class": self.class_name,
            "score": round(self.score, 3),
            "box": [round(value, 1) for value in self.box],
            "lon_lat": [round(value, 7) for value in self.lon_lat],
        }


@dataclass(frozen=True)
class SurveyObject:
    """One distinct object, or one connected area.

    Attributes:
        class_name: The class with the greatest sum of scores.
        sightings: By falling score, at most one for each picture unless it is an area.
        views: How many pictures show its place, whether or not it was found in them.
        spread_m: The greatest distance between two of its sightings; 0 for an area.
        checked: Whether it was seen in an orthomosaic, or in a photo whose pose other photos bear out.
        outline: An area's polygon.
        doubled: Whether its only sighting lies mostly on a stronger one, or around it, in the same picture.
    """

    class_name: str
    lon_lat: tuple[float, float]
    sightings: tuple[Sighting, ...]
    views: int
    spread_m: float
    checked: bool
    outline: Geometry | None = field(default=None, repr=False)
    doubled: bool = False

    @property
    def score(self) -> float:
        """Its best sighting's score."""
        return self.sightings[0].score

    @property
    def confirmed(self) -> bool:
        """False if it was found in one picture of three or more (of two, if ``doubled``), or in under a fifth."""
        found_in = len({one.source for one in self.sightings})
        return self.views < 3 - self.doubled or (found_in > 1 and 5 * found_in >= self.views)

    def to_json(self) -> dict[str, Any]:
        """The line that ``findspot survey --json`` prints."""
        return {
            "class": self.class_name,
            "lon_lat": [round(value, 7) for value in self.lon_lat],
            "score": round(self.score, 3),
            "views": self.views,
            "spread_m": round(self.spread_m, 2),
            "checked": self.checked,
            "confirmed": self.confirmed,
            "sightings": [one.to_json() for one in self.sightings],
        }


@dataclass(frozen=True)
class SurveyPicture:
    """One photo or orthomosaic, and what became of its pose.

    Attributes:
        note: What was corrected, or why it is unchecked or unplaced.
        seen: The ground in which objects were counted; None if it is unplaced.
        left_out: Its sightings that have no position, and so are in no total.
    """

    source: str
    status: PoseStatus
    note: str = ""
    seen: Geometry | None = field(default=None, repr=False)
    left_out: int = 0


@dataclass(frozen=True)
class Survey:
    """Every distinct object of a flight.

    Attributes:
        classes: The names that were looked for.
        objects: Those counted, in the order that they were first seen.
        unconfirmed: Those that most pictures of their place do not show: false, hidden or moving.
        sites: The geometry behind the map; one for each group of pictures within 30 km.

    >>> findspot.survey("aerial", "flight/").total["car"]
    """

    classes: tuple[str, ...]
    objects: list[SurveyObject]
    unconfirmed: list[SurveyObject]
    pictures: list[SurveyPicture]
    sites: list[Site] = field(default_factory=list, repr=False)

    @property
    def total(self) -> dict[str, int]:
        """How many of each class there are, zeros included."""
        return dict.fromkeys(self.classes, 0) | Counter(one.class_name for one in self.objects)

    @property
    def summary(self) -> str:
        """The total, and what became of the poses, in a sentence or two."""
        found = ", ".join(f"{count} {name}" for name, count in self.total.items() if count) or "nothing"
        statuses = Counter(one.status for one in self.pictures)
        poses = ", ".join(f"{count} {status}" for status, count in statuses.items())
        doubts = f" {len(self.unconfirmed)} more unconfirmed and not counted." if self.unconfirmed else ""
        return f"Total: {found}, in {len(self.pictures)} picture(s) ({poses}).{doubts}"
