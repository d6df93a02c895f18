"""From heatmaps to objects (their peaks) and areas (their outlines)."""

from __future__ import annotations

import numpy as np

from findspot.boxes import centres
from findspot.detections import Area, Detections
from findspot.spotting.metadata import ModelInfo
from findspot.spotting.model import Maps

_DY, _DX = (steps.ravel() for steps in np.mgrid[-1:2, -1:2])
_RANKING_THRESHOLD = 0.1
"""A caller's threshold under this is for ranking or scoring, not counting, so a box keeps all its classes."""

_SAME_OBJECT = 0.25
"""Peaks nearer than this share of a box's width and height belong to one object."""


def find_objects(maps: Maps, info: ModelInfo, threshold: float | None = None) -> Detections:
    """The model's list of objects, or else its maps' peaks, from ``threshold`` up (default: each class's own)."""
    floors = np.array(
        [
            np.inf if entry.is_area else entry.threshold if threshold is None else threshold
            for entry in info.classes
        ],
        np.float32,
    )
    names = tuple(entry.name for entry in info.classes)
    if maps.objects is not None:
        own = np.array([entry.threshold for entry in info.classes], np.float32)
        rows = _one_class_each(maps.objects, own if (threshold or 0) < _RANKING_THRESHOLD else floors)
        rows = rows[rows[:, 1] >= floors[rows[:, 0].astype(int)]]
        rows = rows[np.argsort(-rows[:, 1], kind="stable")]
        boxes = rows[:, 2:].clip(0, maps.size_wh * 2)
        return Detections(names, rows[:, 0].astype(int), rows[:, 1], centres(boxes), boxes)
    heatmap = maps.heatmap
    _, height, width = heatmap.shape
    classes, rows, columns = np.unravel_index(np.flatnonzero(heatmap >= floors[:, None, None]), heatmap.shape)
    y, x = rows[:, None] + _DY, columns[:, None] + _DX
    around = heatmap[classes[:, None], y % height, x % width]
    around[(y < 0) | (y >= height) | (x < 0) | (x >= width)] = 0
    # argmax takes the first of equals, so a plateau of quantised scores gives one peak.
    kept = np.flatnonzero(around.argmax(1) == 4)
    kept = kept[np.argsort(-around[kept, 4], kind="stable")]
    classes, rows, columns, around = classes[kept], rows[kept], columns[kept], around[kept]

    # The centre of mass of the neighbourhood places an object more finely than its cell does.
    mass = around * around
    cells = np.stack([columns, rows], 1) + mass @ np.stack([_DX, _DY], 1) / mass.sum(1, keepdims=True)
    xy = np.clip(info.offset_px + info.stride_px * cells, 0, maps.size_wh)
    if maps.size is None:
        sizes = np.array([entry.size_wh for entry in info.classes])[classes]
    else:
        sizes = maps.size[:, rows, columns].T
    single = _strongest_of_each(xy, sizes, classes)
    boxes = np.clip(np.hstack([xy - sizes / 2, xy + sizes / 2]), 0, maps.size_wh * 2)
    return Detections(names, classes[single], around[single, 4], xy[single], boxes[single])


def _one_class_each(rows: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    """A box that reaches several classes' thresholds counts as the best, and scores just under the others."""
    thresholds = by_class[rows[:, 0].astype(int)]
    counted = np.flatnonzero(rows[:, 1] >= thresholds)
    counted = counted[np.lexsort((-rows[counted, 1], *rows[counted, 2:].T))]
    repeats = counted[1:][(rows[counted[1:], 2:] == rows[counted[:-1], 2:]).all(1)]
    rows = rows.copy()
    rows[repeats, 1] = 0.99 * thresholds[repeats]
    return rows


def _strongest_of_each(xy: np.ndarray, sizes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Mask of the peaks, given by falling score, that have no stronger one of their class close by."""
    import shapely

    zones = shapely.box(*(xy - sizes * _SAME_OBJECT).T, *(xy + sizes * _SAME_OBJECT).T)
    strong, weak = shapely.STRtree(shapely.points(xy)).query(zones, "contains_properly")
    return ~np.isin(np.arange(len(xy)), weak[(strong < weak) & (classes[strong] == classes[weak])])


def find_areas(maps: Maps, info: ModelInfo, threshold: float | None = None) -> list[Area]:
    """Outlines of the area classes, by falling score. Holes count as part of the area around them.

    One under its class's ``min_area_px`` is dropped, unless it covers half of a picture that small.
    """
    outlines = [
        outline
        for index, entry in enumerate(info.classes)
        if entry.is_area
        for outline in _outlines(maps, info, index, entry.threshold if threshold is None else threshold)
    ]
    return sorted(outlines, key=lambda outline: -outline.score)


def _outlines(maps: Maps, info: ModelInfo, index: int, threshold: float) -> list[Area]:
    import contourpy
    import shapely

    if maps.heatmap[index].max() < threshold:
        return []
    # The outermost cells are repeated on the picture's border, so that an area can reach it.
    scores = np.pad(maps.heatmap[index], 1, "edge")
    x, y = (
        np.clip(np.r_[0, info.offset_px + info.stride_px * np.arange(cells - 2), side], 0, side)
        for cells, side in zip(scores.shape[::-1], maps.size_wh, strict=True)
    )
    contours = contourpy.contour_generator(x, y, scores, fill_type="OuterOffset")
    min_area_px = min(info.classes[index].min_area_px, maps.size_wh[0] * maps.size_wh[1] / 2)
    outlines = []
    for points, offsets in zip(*contours.filled(threshold - 1e-6, 2.0), strict=True):
        shape = shapely.Polygon(points[: offsets[1]])
        if shape.area < min_area_px:
            continue
        x1, y1, x2, y2 = shape.bounds
        rows, columns = np.nonzero(scores[np.ix_((y >= y1) & (y <= y2), (x >= x1) & (x <= x2))] >= threshold)
        rows, columns = rows + np.searchsorted(y, y1), columns + np.searchsorted(x, x1)
        within = shapely.intersects_xy(shape, x[columns], y[rows])
        if within.any() and shape.area > 0:
            polygon = np.asarray(shape.simplify(info.stride_px / 8).exterior.coords)[:-1]
            outlines.append(
                Area(info.classes[index].name, float(scores[rows, columns][within].mean()), polygon)
            )
    return outlines
