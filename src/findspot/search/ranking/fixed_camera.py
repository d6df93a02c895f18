"""What recurs in front of a fixed camera.

Such frames are near-copies of each other, so discovery over the collection takes them for one sighting. Here each
frame is compared, cell by cell, with the median of the frames around it. What differs is grouped by appearance, and a
group that passes more than once, in one video or in several, is an object.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from findspot.backbones.thresholds import thresholds_of
from findspot.discovery.blobs import blobs, bounding_box
from findspot.discovery.neighbours import Neighbours
from findspot.discovery.objects import average_linkage
from findspot.discovery.vectors import unit
from findspot.search.ranking.collection import Collection
from findspot.search.settings import IndexSettings
from findspot.search.store.identity import SIGHTING_S, Group
from findspot.search.store.rows import Rows
from findspot.search.store.summary import decode

# Cosines between the default backbone's cells. A still view has a median near 0.98, and a slide show 0.45.
_STILL_VIEW = 0.9
_FOREGROUND = 0.65
_CORE = 0.7
_SAME_OBJECT = 0.73
_CELLS = (2, 0.25)
"""The least number of cells in a region, and its greatest share of the frame: more is a change of light or view."""
_FRAMES = (3, 48)
"""The least and greatest number of frames that a background is the median of. Light changes over more."""
_SHORTEST_ABSENCE_S = 3
_LINKS = 20
_NAMES = ("foreground/summary_ids", "foreground/boxes", "foreground/vectors")


def foreground_arrays(
    rows: Rows,
    settings: IndexSettings,
    earlier: Mapping[str, np.ndarray] | None = None,
    new: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Each foreground region's summary id, box in 0..1 and unit vector; nothing if there is none.

    Args:
        earlier: Arrays that hold those of every video but the ones with a row that is ``new``.
    """
    if thresholds_of(settings).calibration is None:
        return {}
    wanted = np.ones(len(rows), bool) if new is None else np.isin(rows.content_ids, rows.content_ids[new])
    frames = np.flatnonzero(wanted & ~np.isnan(rows.times_s) & (np.diff(rows.item_ids, prepend=-1) != 0))
    regions = [
        region
        for video in np.split(frames, np.flatnonzero(np.diff(rows.content_ids[frames])) + 1)
        for stretch in np.array_split(video, len(video) // _FRAMES[1] + 1)
        for region in _foreground(rows, stretch)
    ]
    if earlier and _NAMES[0] in earlier:
        kept = np.isin(earlier[_NAMES[0]], rows.summary_ids[~wanted])
        regions += zip(*(earlier[name][kept] for name in _NAMES), strict=True)
    return dict(zip(_NAMES, map(np.array, zip(*regions, strict=True)), strict=False))


def passing_groups(rows: Rows, collection: Collection, arrays: Mapping[str, np.ndarray]) -> list[Group]:
    """The objects among the regions of ``foreground_arrays``, each with its most typical member first."""
    if _NAMES[0] not in arrays:
        return []
    summary_ids, boxes, vectors = (arrays[name] for name in _NAMES)
    by_id = np.argsort(rows.summary_ids)
    places, vectors = (
        by_id[np.searchsorted(rows.summary_ids, summary_ids, sorter=by_id)],
        vectors.astype(np.float32),
    )
    labels = average_linkage(vectors, Neighbours(vectors).search(vectors, _LINKS)[1], _SAME_OBJECT)
    order, groups = np.argsort(labels, kind="stable"), []
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        if (passes := _passes(rows, np.unique(places[members]))) > 1:
            likeness = vectors[members] @ unit(vectors[members].mean(axis=0))
            support = (passes - 1) * float(likeness.mean()) ** 2
            best = np.lexsort((members, likeness))[::-1]
            occurrences = collection.occurrences(places[members[best]], boxes[members[best]], likeness[best])
            groups.append(Group(support / (support + 4), occurrences))  # The scale of other objects' scores.
    return groups


def _foreground(rows: Rows, frames: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The regions of some consecutive frames, if they show a still view."""
    if len(frames) < _FRAMES[0] or len(np.unique(rows.windows[frames], axis=0)) > 1:
        return
    # A few frames are enough to tell a moving camera, and most footage is from one.
    for some in (frames[:: len(frames) // _FRAMES[0]], frames):
        cells = np.stack([unit(decode(rows.summaries[int(row)]).cells) for row in some])
        similarities = np.einsum("nhwc,hwc->nhw", cells, unit(np.median(cells, axis=0)))
        if np.median(similarities) < _STILL_VIEW:
            return
    for row, own, similarity in zip(frames, cells, similarities, strict=True):
        for mask in blobs(1 - similarity, 1 - _FOREGROUND):
            if _CELLS[0] <= mask.sum() <= _CELLS[1] * mask.size:
                # A transformer's cells change for some way around an object, but less than on it.
                core = mask & (1 - similarity >= _CORE * (1 - similarity[mask].min()))
                yield (
                    rows.summary_ids[row],
                    bounding_box(core),
                    unit(own[mask].mean(axis=0)).astype(np.float16),
                )


def _passes(rows: Rows, frames: np.ndarray) -> int:
    """How often something that these rows show came into view. Each further minute in view counts too."""
    times_s = rows.times_s[frames]
    # It has left if it is missing from a frame, and for longer than one that failed to show it would explain.
    left = (rows.item_ids[frames[:-1]] != rows.item_ids[frames[1:] - 1]) & (
        np.diff(times_s) > _SHORTEST_ABSENCE_S
    )
    runs = np.split(times_s, np.flatnonzero(left | (np.diff(rows.content_ids[frames]) != 0)) + 1)
    return sum(1 + int((run[-1] - run[0]) // SIGHTING_S) for run in runs)
