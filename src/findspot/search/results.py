"""What an index takes and gives. Boxes are xyxy in upright pixels of the original photo or video frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from findspot.boxes import Box
from findspot.files import PathLike

Verdict = Literal["yes", "unsure", "no"]


@dataclass(frozen=True, eq=False)
class Example:
    """One view of the object to look for.

    Attributes:
        image: A picture or video file, an RGB uint8 array, or the id of an indexed item.
        box: Where the object is. None takes the whole picture.
        time_s: The moment, in a video file.
    """

    image: PathLike | np.ndarray | int
    box: Box | None = None
    time_s: float | None = None


@dataclass(frozen=True)
class Item:
    """An indexed photo, or one sampled frame of a video.

    Attributes:
        item_id: Stays the same while the content does, and is never reused. Identical files share it.
        root: The folder that was indexed.
        path: The file below ``root``, with forward slashes.
        size_wh: The upright size of the photo or frame.
        time_s: The timestamp of the frame. Like the span, None for a photo.
        start_s: Start of the stretch of video that this stands for.
        end_s: Its end.
        captured: When it was taken, by the camera's clock, if the file says so.
        lon_lat: Where the camera was, in degrees, if the file says so.
        copies: The other files with the same bytes that this entry stands for.
    """

    item_id: int
    root: str
    path: str
    size_wh: tuple[int, int]
    time_s: float | None
    start_s: float | None
    end_s: float | None
    captured: datetime | None = field(default=None, kw_only=True)
    lon_lat: tuple[float, float] | None = field(default=None, kw_only=True)
    copies: tuple[Path, ...] = field(default=(), kw_only=True)

    @property
    def file(self) -> Path:
        """The original file."""
        return Path(self.root, self.path)


@dataclass(frozen=True)
class Region(Item):
    """A box in an item. In a video, the span is the time for which the object stays in view."""

    box: Box
    score: float

    def record(self) -> dict[str, Any]:
        """The region as plain values, ready for JSON."""
        return {
            "root": self.root,
            "path": self.path,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "score": self.score,
            "box": list(self.box),
            "time_s": self.time_s,
            "size_wh": list(self.size_wh),
            "item_id": self.item_id,
            "captured": self.captured and self.captured.isoformat(),
            "lon_lat": self.lon_lat and list(self.lon_lat),
            "copies": list(map(str, self.copies)),
        }


@dataclass(frozen=True)
class Evidence:
    """What a hit's verdict rests on.

    Attributes:
        probability: That the hit shows the object, where the verifier is calibrated.
        example: Which of ``Index.query_crops`` the hit was compared with.
        points: Matched points, each as x, y in 0..1 of the example's box and then x, y in 0..1 of the hit's.
        note: Why no firmer verdict could be given.
    """

    probability: float | None = None
    example: int = 0
    points: tuple[tuple[float, float, float, float], ...] = ()
    note: str = ""

    def __str__(self) -> str:
        likely = "" if self.probability is None else f"probability {self.probability:.2f}"
        return ", ".join(
            filter(None, (likely, f"{len(self.points)} matched points" * bool(self.points), self.note))
        )

    def record(self) -> dict[str, Any]:
        """The evidence as plain values, ready for JSON."""
        return vars(self) | {"points": [[round(float(v), 4) for v in point] for point in self.points]}


@dataclass(frozen=True)
class Hit(Region):
    """One result of a search.

    Attributes:
        rank: Its place, from 1.
        query: Names the search, for ``Index.judge``. The same examples, words or object get the same name.
        accepted: Whether a person accepted it.
        verdict: Whether it shows the object. None only when the search was asked not to verify.
        evidence: What the verdict rests on.
        track: In a video, where the object is over the hit's span: rows of time, x1, y1, x2, y2, in order.
    """

    rank: int
    query: str
    accepted: bool
    verdict: Verdict | None = field(default=None, kw_only=True)
    evidence: Evidence | None = field(default=None, kw_only=True)
    track: tuple[tuple[float, float, float, float, float], ...] = field(default=(), kw_only=True)

    @property
    def match(self) -> bool:
        """Whether the verdict is yes."""
        return self.verdict == "yes"

    def record(self) -> dict[str, Any]:
        """The hit as plain values, ready for JSON."""
        judged = {"verdict": self.verdict, "match": self.match, "accepted": self.accepted}
        evidence = self.evidence and self.evidence.record()
        track = list(map(list, self.track))
        return {"rank": self.rank, **super().record(), **judged, "evidence": evidence, "track": track}

    def box_at(self, time_s: float) -> Box:
        """The box at a moment of the hit's span, interpolated along its ``track``."""
        return box_along(np.array(self.track), time_s) if self.track else self.box


def box_along(track: np.ndarray, time_s: float) -> Box:
    """The box at a moment of an N x 5 track."""
    x1, y1, x2, y2 = (round(float(np.interp(time_s, track[:, 0], edges)), 1) for edges in track.T[1:])
    return x1, y1, x2, y2


def tally(hits: Sequence[Hit]) -> str:
    """The verdicts of some hits, counted in words."""
    counts = Counter(hit.verdict for hit in hits)
    text = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in get_args(Verdict) if counts[verdict])
    return text if counts["yes"] else f"no sure hit{f'; the closest are {text}' * bool(text)}"


@dataclass(frozen=True)
class Member(Region):
    """One appearance of an object.

    Attributes:
        query: Names its object, for ``Index.judge``.
        accepted: Whether a person accepted it.
    """

    query: str
    accepted: bool

    def record(self) -> dict[str, Any]:
        """The member as plain values, ready for JSON."""
        return {**super().record(), "accepted": self.accepted}


@dataclass(frozen=True)
class DiscoveredObject:
    """Something that recurs in the collection, or that a person saved from a search.

    Attributes:
        id: Kept when the collection changes, and never given to another object.
        name: What a person called it.
        score: How strongly it recurs; 0 if discovery does not find it.
        members: Its appearances, most typical first. An object that people named or judged may have none.
        rejected: The regions that people rejected.
        saved: Whether it was saved from a search, or split from another object.
        text: The words that it was saved with.
    """

    id: int
    name: str | None
    score: float
    members: tuple[Member, ...]
    rejected: tuple[Member, ...] = ()
    saved: bool = False
    text: str | None = None

    @property
    def query(self) -> str:
        """Names it for ``Index.judge``."""
        return object_key(self.id)

    @property
    def label(self) -> str:
        """What to call it: its name, its words or its id."""
        return self.name or self.text or f"object {self.id}"

    def record(self) -> dict[str, Any]:
        """The object as plain values, ready for JSON."""
        regions = {name: [one.record() for one in getattr(self, name)] for name in ("members", "rejected")}
        return vars(self) | regions


def object_key(object_id: int) -> str:
    """The key under which the judgements on an object are kept."""
    return f"object:{object_id}"


class SaliencyMaps(NamedTuple):
    """An item's feature saliency (FS) and object saliency (OS): h x w, 0 to 1, covering the whole picture."""

    feature: np.ndarray
    object: np.ndarray
