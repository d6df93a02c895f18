"""Giving newly discovered objects the ids, and so the names, that the same objects had before."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from findspot.boxes import Box, iou, mostly_shared

Occurrence = tuple[int, Box, float]
"""An item's id, a box in it, and how typical of the object that box is."""

SIGHTING_S = 60
"""What recurs only within this much of one video has been seen once."""

_SAME_REGION = 0.8
_SAME_OBJECT = 0.3


class Group(NamedTuple):
    """A discovered object that has no id yet."""

    score: float
    members: list[Occurrence]


def same_place(a: Box, b: Box) -> bool:
    """Whether most of the smaller box lies in the other."""
    # Nearly all are equal when an index has grown.
    return a == b or bool(mostly_shared(np.array(a), np.array(b)))


def same_region(a: Box, b: Box) -> bool:
    """Whether two boxes are all but equal."""
    return bool(iou(np.array([a]), np.array([b]))[0, 0] > _SAME_REGION)


def without_repeats(groups: Iterable[Group]) -> list[Group]:
    """Keep a region that overlapping tiles saw several times once, in the strongest object that has it."""
    claimed: dict[int, list[tuple[int, Box]]] = defaultdict(list)
    result = []
    for number, group in enumerate(groups):
        kept = []
        for item_id, box, strength in group.members:
            if not any(
                same_place(box, other) if owner == number else same_region(box, other)
                for owner, other in claimed[item_id]
            ):
                claimed[item_id].append((number, box))
                kept.append((item_id, box, strength))
        if len(kept) > 1:
            result.append(Group(group.score, kept))
    return result


def keep_objects(db: sqlite3.Connection, groups: Sequence[Group]) -> None:
    """Store ``groups`` as the current objects.

    An object that no group carries on loses its score but keeps its members, to be known if it returns.
    """
    heirs = _heirs(db, groups)
    db.execute("UPDATE objects SET score = NULL")
    for number, group in enumerate(groups):
        object_id = heirs.get(number) or db.execute("INSERT INTO objects DEFAULT VALUES").lastrowid
        db.execute("UPDATE objects SET score = ? WHERE id = ?", (group.score, object_id))
        db.execute("DELETE FROM members WHERE object_id = ?", (object_id,))
        db.executemany(
            "INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(object_id, item_id, *box, strength) for item_id, box, strength in group.members],
        )


def _heirs(db: sqlite3.Connection, groups: Sequence[Group]) -> dict[int, int]:
    """The old id of each group that has one. Named objects choose first, then judged ones, then the rest."""
    old: dict[int, list[tuple[int, Box]]] = defaultdict(list)
    for item_id, object_id, *box in db.execute("SELECT item_id, object_id, x1, y1, x2, y2 FROM members"):
        old[item_id].append((object_id, tuple(box)))
    sizes = Counter(object_id for members in old.values() for object_id, _ in members)
    standing = {
        object_id: (kept, current)
        for object_id, kept, current in db.execute(
            "SELECT id, 2 * (name NOT NULL) + (deleted IS 0 OR 'object:' || id IN (SELECT query FROM verdicts)), "
            "score NOT NULL FROM objects LEFT JOIN edits ON object_id = id"
        )
    }
    claims = []
    for number, group in enumerate(groups):
        shared = Counter(
            object_id
            for item_id, box, _ in group.members
            for object_id in {owner for owner, other in old[item_id] if same_place(box, other)}
        )
        for object_id, count in shared.items():
            if count >= _SAME_OBJECT * min(sizes[object_id], len(group.members)) and count >= min(
                2, sizes[object_id]
            ):
                kept, current = standing[object_id]
                claims.append((-kept, -count, -current, object_id, number))
    heirs: dict[int, int] = {}
    given = set()
    for *_, object_id, number in sorted(claims):
        if number not in heirs and object_id not in given:
            heirs[number] = object_id
            given.add(object_id)
    return heirs
