"""What an index takes and gives. Boxes are xyxy in upright pixels of the original photo or video frame."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from findspot.boxes import Box
from findspot.files import PathLike


@dataclass(frozen=True, eq=False)
class Example:
    """One view of the object to look for.

    Attributes:
        image: A picture file, an RGB uint8 array, or the id of an indexed item.
        box: Where the object is. None takes the whole picture.
    """

    image: PathLike | np.ndarray | int
    box: Box | None = None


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
    """

    item_id: int
    root: str
    path: str
    size_wh: tuple[int, int]
    time_s: float | None
    start_s: float | None
    end_s: float | None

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
        }


@dataclass(frozen=True)
class Hit(Region):
    """One result of a search.

    Attributes:
        rank: Its place, from 1.
        query: Names the search, for ``Index.judge``. The same examples or object always get the same name.
        match: Whether it is judged to be the object, rather than merely the next best.
        accepted: Whether a person accepted it.
    """

    rank: int
    query: str
    match: bool
    accepted: bool

    def record(self) -> dict[str, Any]:
        """The hit as plain values, ready for JSON."""
        return {"rank": self.rank, **super().record(), "match": self.match, "accepted": self.accepted}


@dataclass(frozen=True)
class DiscoveredObject:
    """Something that recurs in the collection.

    Attributes:
        id: Kept when the collection changes, and never given to another object.
        name: What a person called it.
        score: How strongly it recurs.
        members: Its appearances, most typical first.
    """

    id: int
    name: str | None
    score: float
    members: tuple[Region, ...]

    def record(self) -> dict[str, Any]:
        """The object as plain values, ready for JSON."""
        members = [member.record() for member in self.members]
        return {"id": self.id, "name": self.name, "score": self.score, "members": members}


class SaliencyMaps(NamedTuple):
    """An item's feature saliency (FS) and object saliency (OS): h x w, 0 to 1, covering the whole picture."""

    feature: np.ndarray
    object: np.ndarray


@dataclass(frozen=True)
class UpdateReport:
    """What one run of the indexer did.

    Attributes:
        files: Readable files that the folder now holds.
        embedded: Photos, frames and tiles that went through the backbone.
        added: Files at new paths, less those that moved.
        changed: Files whose content is different.
        moved: Files found again at another path.
        gone: Files that are no longer there. They are remembered until pruned.
        pruned: Files that were forgotten.
        skipped: For each file that could not be read, a sentence that names it and the reason.
    """

    files: int
    embedded: int
    added: int
    changed: int
    moved: int
    gone: int
    pruned: int
    skipped: tuple[str, ...]

    def __str__(self) -> str:
        counts = {name: getattr(self, name) for name in ("added", "changed", "moved", "pruned")}
        counts |= {"gone (kept until pruned)": self.gone, "skipped": len(self.skipped)}
        changes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "no changes"
        return f"{self.files:,} in the index; {changes}; {self.embedded:,} embedded"
