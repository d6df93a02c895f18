"""What people do to objects: naming, saving a search as one, merging, splitting and deleting."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from findspot.boxes import Box, iou
from findspot.errors import FindspotError
from findspot.media.images import encoded, load_image
from findspot.search.results import Region, object_key
from findspot.search.store import judgements
from findspot.search.store.database import Store
from findspot.search.store.judgements import Judgement
from findspot.search.store.objects import checked_name, one_object

_SAME_EXAMPLE = 0.6
"""Two boxes in one picture with this IoU were drawn around the same thing."""
_FAMILY = "(SELECT ?1 UNION SELECT object_id FROM edits WHERE merged_into = ?1)"


class SavedExample(NamedTuple):
    """A box in a picture, in the form that an object keeps.

    Attributes:
        item_id: The picture, if it is indexed.
        picture: A hash of its pixels. Like ``crop``, None if the original was out of reach.
        box: In pixels of the picture.
        boxed: Whether a person drew the box, rather than giving the picture whole.
        crop: RGB uint8.
    """

    item_id: int | None
    picture: bytes | None
    box: Box
    boxed: bool
    crop: np.ndarray | None


def rename(store: Store, object_id: int, name: str | None) -> None:
    """Name an object, or with None or a blank take its name away."""
    with store.transaction():
        store.sql("UPDATE objects SET name = ? WHERE id = ?", checked_name(name), object_id)
        store.count("edits")


def new_object(store: Store) -> int:
    """Make a saved object that has nothing yet, and give its id."""
    with store.transaction():
        object_id = store.insert("INSERT INTO objects DEFAULT VALUES")
        store.sql("INSERT INTO edits (object_id, saved) VALUES (?, 1)", object_id)
        return object_id


def save_search(
    store: Store, object_id: int, key: str, examples: Sequence[SavedExample], text: str | None
) -> None:
    """Give an object a search's words, its judgements, and those of its examples that are new to it."""
    with store.transaction():
        for example in examples:
            if object_id not in owners(store, example):
                png = None if example.crop is None else encoded(example.crop, "PNG", compress_level=3)
                store.sql(
                    "INSERT INTO examples VALUES (NULL, ?, (SELECT id FROM items WHERE id = ?), ?, ?, ?, ?, ?, ?, ?)",
                    *(object_id, example.item_id, example.picture, *example.box, example.boxed, png),
                )
        _edit(store, object_id, "saved = 1, text = ifnull(text, ?2)", text)
        store.sql("REPLACE INTO aliases VALUES (?, ?)", key, object_id)
        judgements.move(store, key, object_key(object_id))


def saved_as(store: Store, key: str) -> int | None:
    """The object that the search with exactly this key was saved as."""
    return store.value("SELECT object_id FROM aliases WHERE query = ?", key)


def owners(store: Store, example: SavedExample) -> list[int]:
    """The objects that have about this box in this picture as an example."""
    sql = "SELECT object_id, x1, y1, x2, y2 FROM examples WHERE picture = ? OR item_id = ?"
    found = store.sql(sql, example.picture, example.item_id)
    return sorted(
        {row[0] for row in found if iou(np.array([row[1:]]), np.array([example.box]))[0, 0] >= _SAME_EXAMPLE}
    )


def likeliest_owner(store: Store, examples: Sequence[SavedExample]) -> int | None:
    """The object that has most of these examples, if any has one."""
    votes = Counter(object_id for example in examples for object_id in owners(store, example))
    return max(votes, key=votes.__getitem__, default=None)


def examples_of(store: Store, object_id: int, most: int) -> list[SavedExample]:
    """An object's first examples."""
    sql = "SELECT item_id, picture, x1, y1, x2, y2, boxed, crop FROM examples WHERE object_id = ? ORDER BY id LIMIT ?"
    return [
        SavedExample(row[0], row[1], row[2:6], bool(row[6]), row[7] and load_image(io.BytesIO(row[7])))
        for row in store.sql(sql, object_id, most)
    ]


def merge(store: Store, into: int, other: int) -> None:
    """Make two objects one, with the id of ``into``, and its name if it has one."""
    if into == other:
        return
    with store.transaction():
        pair = one_object(store, into), one_object(store, other)
        # A region that was rejected from one for being the other is no longer wrong.
        for own, theirs in (pair, pair[::-1]):
            shown = {member.item_id for member in theirs.members}
            for frame, item_id in judgements.covered_items(store, own.query, accepted=False).items():
                if frame in shown:
                    judgements.withdraw(store, own.query, item_id, (None, None))
        judgements.move(store, pair[1].query, pair[0].query)
        for table in ("examples", "aliases"):
            store.sql(f"UPDATE {table} SET object_id = ? WHERE object_id = ?", into, other)
        store.sql("UPDATE edits SET merged_into = ? WHERE merged_into = ?", into, other)
        _edit(store, into, "text = ifnull(text, ?2)", pair[1].text)
        _edit(store, other, "text = NULL, merged_into = ?2", into)
        rename(store, other, None)
        rename(store, into, pair[0].name or pair[1].name)


def split(store: Store, object_id: int, regions: Sequence[Region], name: str | None) -> int:
    """Move appearances to a new object, and give its id. They become accepted there and rejected here."""
    with store.transaction():
        own = {member.item_id for member in one_object(store, object_id).members}
        if not regions or any(region.item_id not in own for region in regions):
            raise FindspotError(f"to split object {object_id}, give one or more of its members")
        new_id = new_object(store)
        rename(store, new_id, name)
        for region in regions:
            for owner in (object_id, new_id):
                span_s = region.start_s, region.end_s
                judgements.judge(
                    store, object_key(owner), Judgement(region.item_id, region.box, owner == new_id, span_s)
                )
        return new_id


def delete(store: Store, object_id: int) -> None:
    """Delete an object's name, examples and judgements. Its regions stay, or discovery would bring it back."""
    with store.transaction():
        store.sql("DELETE FROM verdicts WHERE query = ?", object_key(object_id))
        for table in ("examples", "aliases"):
            store.sql(f"DELETE FROM {table} WHERE object_id = ?", object_id)
        _edit(store, object_id, "text = ?2", None)
        store.sql(f"UPDATE edits SET deleted = 1 WHERE object_id IN {_FAMILY}", object_id)
        rename(store, object_id, None)


def _edit(store: Store, object_id: int, assignments: str, value: object) -> None:
    store.sql("INSERT OR IGNORE INTO edits (object_id) VALUES (?)", object_id)
    store.sql(f"UPDATE edits SET {assignments} WHERE object_id = ?1", object_id, value)
    store.count("edits")
