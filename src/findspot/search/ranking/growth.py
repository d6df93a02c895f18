"""Adding a few pictures to the caches of many, without repeating discovery over all of them.

Discovery runs on the new pictures and their nearest stored ones, under the stored whitening. What it finds for the
new pictures is spliced into the stored caches, and its objects are known by the stored members that they share.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from findspot.boxes import intersections, mostly_shared
from findspot.discovery.catalogue import COARSE_WIDTH
from findspot.discovery.neighbours import top_k
from findspot.discovery.objects import Grouping
from findspot.discovery.parts import Lazy, Parts
from findspot.progress import Progress
from findspot.search.ranking.caches import Caches, build, from_arrays, to_arrays
from findspot.search.ranking.collection import sources_of
from findspot.search.ranking.inverted import InvertedLists, nearest_centres
from findspot.search.settings import IndexSettings
from findspot.search.store.rows import Rows
from findspot.search.store.summary import decode

NEIGHBOURS = 8
"""How many stored pictures join each new one."""
_PER_PICTURE = ("scenes", "part_saliency", "part_scales", "descriptors")
_CODES_PER_PICTURE = ("wholes", "telling_wholes")
_SEGMENTS = 6
_BLOCK = 32
_SAME_OBJECT = 0.3
"""The share of a group's stored members that must be in stored objects for it to carry those on."""


def grow_arrays(
    arrays: Mapping[str, np.ndarray],
    origins: np.ndarray,
    rows: Rows,
    settings: IndexSettings,
    progress: Progress,
) -> dict[str, np.ndarray]:
    """What ``build_arrays`` would give for ``rows``, near enough, from the ``arrays`` of earlier rows.

    Args:
        origins: For each row, its number among the earlier ones, or -1 if it is new.
    """
    stored = from_arrays(Caches, arrays)

    def discover(some: np.ndarray) -> Caches:
        part = rows.subset(some)
        embeddings = part.embeddings if stored.codes else ()
        return build(part.summaries, sources_of(part), settings, progress, embeddings, stored.whitening)

    return to_arrays(_grown(stored, origins, Lazy(decode, rows.summaries), discover))


def _grown(
    stored: Caches, origins: np.ndarray, pictures: Sequence[Parts], discover: Callable[[np.ndarray], Caches]
) -> Caches:
    caches, new = carried_over(stored, origins), np.flatnonzero(origins < 0)
    if not len(new):
        return caches
    nearest = _nearest_stored(caches, pictures, new)
    rows = np.union1d(new, nearest)
    local, is_new = discover(rows), origins[rows] < 0
    for name in _PER_PICTURE:
        getattr(caches, name)[new] = getattr(local, name)[is_new]
    # A new picture that is a near-copy of a stored one joins its scene.
    scenes = np.arange(local.scenes.max() + 1) + caches.scenes.max() + 1
    scenes[local.scenes[~is_new]] = caches.scenes[rows[~is_new]]
    caches.scenes[new] = scenes[local.scenes[is_new]]

    places = np.where(is_new, rows, -1)
    if caches.codes and local.codes:
        for name in _CODES_PER_PICTURE:
            getattr(caches.codes, name)[new] = getattr(local.codes, name)[is_new]
        lists = _joined(caches.codes.lists, _renumbered(local.codes.lists, places))
        caches = replace(caches, codes=replace(caches.codes, lists=lists))
    added = is_new[local.region_rows]
    return replace(
        caches,
        lists=_joined(caches.lists, _renumbered(local.lists, places)),
        region_rows=np.r_[caches.region_rows, rows[local.region_rows[added]]].astype(np.int32),
        region_boxes=np.vstack([caches.region_boxes, local.region_boxes[added]]),
        grouping=_regrouped(caches, local, rows, added, dict(zip(new.tolist(), nearest, strict=True))),
    )


def carried_over(stored: Caches, origins: np.ndarray) -> Caches:
    """``stored`` by the new rows, without the pictures that have left. A new picture's entries mean nothing."""
    places = np.full(len(stored.scenes), -1, np.int32)
    places[origins[origins >= 0]] = np.flatnonzero(origins >= 0)

    def moved(record: object, names: Sequence[str]) -> dict[str, Any]:
        return {name: getattr(record, name)[origins] for name in names}

    kept, grouping, codes = places[stored.region_rows] >= 0, stored.grouping, stored.codes
    return replace(
        stored,
        **moved(stored, _PER_PICTURE),
        lists=_renumbered(stored.lists, places),
        region_rows=places[stored.region_rows[kept]],
        region_boxes=stored.region_boxes[kept],
        grouping=replace(grouping, objects=grouping.objects[kept], likeness=grouping.likeness[kept]),
        codes=codes
        and replace(codes, **moved(codes, _CODES_PER_PICTURE), lists=_renumbered(codes.lists, places)),
    )


def _nearest_stored(caches: Caches, pictures: Sequence[Parts], new: np.ndarray) -> np.ndarray:
    """len(new) x NEIGHBOURS rows whose most salient region is most like some segment of each new picture."""
    coarse, nearest = caches.whitening.narrowed(COARSE_WIDTH), []
    for block in np.array_split(new, len(new) // _BLOCK + 1):
        segments = [
            coarse(parts.segments(_SEGMENTS) @ parts.vectors) for parts in map(pictures.__getitem__, block)
        ]
        similarities = np.vstack(segments) @ caches.descriptors.T
        similarities[:, new] = -1
        for own in np.split(similarities, np.cumsum([len(one) for one in segments])[:-1]):
            nearest.append(top_k(own.max(axis=0), NEIGHBOURS))
    return np.stack(nearest)


def _renumbered(lists: InvertedLists, places: np.ndarray) -> InvertedLists:
    """Lists whose rows are ``places[rows]``, without the entries for which that is -1."""
    rows = places[lists.rows].astype(np.int32)
    if (kept := rows >= 0).all():
        return replace(lists, rows=rows)
    return InvertedLists(lists.centres, np.r_[0, kept.cumsum()][lists.starts], lists.codes[kept], rows[kept])


def _joined(lists: InvertedLists, more: InvertedLists) -> InvertedLists:
    """``lists`` with each entry of ``more`` at the end of the list whose centre is nearest."""
    chosen = nearest_centres(lists.centres, more.codes)
    order = np.argsort(chosen, kind="stable")
    ends = lists.starts[chosen[order] + 1]
    starts = lists.starts + np.searchsorted(chosen[order], np.arange(len(lists.starts)))
    codes = np.insert(lists.codes, ends, more.codes[order], axis=0)
    return InvertedLists(lists.centres, starts, codes, np.insert(lists.rows, ends, more.rows[order]))


def _regrouped(
    caches: Caches, local: Caches, rows: np.ndarray, added: np.ndarray, nearest: dict[int, np.ndarray]
) -> Grouping:
    """The stored grouping, followed by that of the ``added`` regions of ``local``, whose pictures are ``rows``."""
    objects, likeness = caches.grouping.objects.copy(), caches.grouping.likeness.copy()
    scores, found = caches.grouping.scores.tolist(), np.full(len(added), -1, np.int32)
    pictures, twins = rows[local.region_rows], _twins(caches, local, rows)
    for group in np.unique(local.grouping.objects[added & (local.grouping.objects >= 0)]):
        members = np.flatnonzero(local.grouping.objects == group)
        new, old = members[added[members]], members[twins[members] >= 0]
        owned = old[objects[twins[old]] >= 0]
        if len(owned) and len(owned) >= _SAME_OBJECT * len(old):
            # A few pictures group more coarsely than all do, so each new one follows its own neighbours.
            for region in new:
                near = owned[np.isin(pictures[owned], nearest[pictures[region]])]
                found[region] = Counter(objects[twins[near if len(near) else owned]]).most_common(1)[0][0]
        else:
            free = np.setdiff1d(old, owned)
            if len(np.unique(local.scenes[local.region_rows[np.r_[new, free]]])) > 1:
                found[new] = objects[twins[free]] = len(scores)
                likeness[twins[free]] = local.grouping.likeness[free]
                scores.append(local.grouping.scores[group])
    return Grouping(
        np.r_[objects, found[added]],
        np.r_[likeness, local.grouping.likeness[added]],
        np.array(scores, np.float32),
    )


def _twins(caches: Caches, local: Caches, rows: np.ndarray) -> np.ndarray:
    """For each region of ``local``, the stored region that lies in its place, or -1."""
    candidates = np.flatnonzero(np.isin(caches.region_rows, rows))
    pictures, twins = caches.region_rows[candidates], np.full(len(local.region_rows), -1)
    for region, (row, box) in enumerate(
        zip(rows[local.region_rows], local.region_boxes[:, None], strict=True)
    ):
        if len(own := candidates[pictures == row]):
            boxes = caches.region_boxes[own]
            best = intersections(box, boxes)[0].argmax()
            if mostly_shared(box[0], boxes[best]):
                twins[region] = own[best]
    return twins
