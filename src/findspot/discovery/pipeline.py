"""The published pipeline (Siméoni et al., WACV 2018): FS, EGM, graph, centrality, OS and descriptors."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from findspot.discovery.catalogue import owners, sample_rows
from findspot.discovery.duplicates import layout_signature, scene_labels
from findspot.discovery.egm import detect_regions
from findspot.discovery.parts import Lazy, Parts
from findspot.discovery.pooling import box_means, grids_inside, is_signed, pool_boxes, pool_windows, rmac_grid
from findspot.discovery.recurrence import Recurrence
from findspot.discovery.saliency import crow_channel_weights, feature_saliency
from findspot.discovery.threads import map_pictures
from findspot.discovery.vectors import Whitening, peak_one, unit
from findspot.errors import FindspotError
from findspot.progress import Progress, silent

log = logging.getLogger(__name__)
_WHOLE = np.array([[0, 0, 1, 1]], np.float32)
_WIDTH = 256
_WHITENING_PICTURES = 2000


def fs_regions(saliency: np.ndarray) -> np.ndarray:
    """EGM boxes on an FS map, with the paper's settings."""
    return detect_regions(saliency, threshold=0.4, power=5, scale=2.5)


def os_regions(saliency: np.ndarray) -> np.ndarray:
    """EGM boxes on an OS map, with the paper's settings."""
    return detect_regions(saliency, threshold=0, power=2, scale=2)


def region_whitening(pictures: Sequence[Parts], sources: np.ndarray) -> Whitening:
    """The whitening of pooled regions, learned from a grid on a sample of the pictures."""
    sample = (pictures[row] for row in sample_rows(sources, _WHITENING_PICTURES).tolist())
    regions = [unit(pool_boxes(parts.cells, rmac_grid(*parts.labels.shape))) for parts in sample]
    return Whitening.learn(np.vstack(regions), pictures=len(pictures), width=_WIDTH)


def saliency_maps(
    pictures: Sequence[Parts], sources: np.ndarray, whitening: Whitening, progress: Progress = silent
) -> Iterator[np.ndarray]:
    """The OS map of each picture, in 0..1. Cells that were merged into one part share one window."""

    def regions(_row: int, parts: Parts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        features = feature_saliency(parts)
        boxes = fs_regions(features)
        return layout_signature(parts), whitening(pool_boxes(parts.cells, boxes)), box_means(features, boxes)

    signatures, vectors, saliencies = zip(
        *map_pictures(regions, pictures, "Detecting regions", progress), strict=True
    )
    scenes = scene_labels(np.stack(signatures), sources)
    if len(scenes) > 1 and not scenes.any():
        log.warning("All pictures are near-copies or share one source, so object saliency is zero everywhere")
    recurrence = Recurrence(np.vstack(vectors), np.concatenate(saliencies), owners(vectors), scenes)

    def saliency(row: int, parts: Parts) -> np.ndarray:
        windows = whitening(parts.means(pool_windows(parts.cells)))
        return peak_one(recurrence.saliency(windows, parts.means(feature_saliency(parts)), scenes[row]))[
            parts.labels
        ]

    return map_pictures(saliency, pictures, "Mapping object saliency", progress)


def describe(parts: Parts, method: str, boxes: np.ndarray = _WHOLE) -> np.ndarray:
    """One unwhitened vector by a row of the poster's table: regions pooled, normalised and summed.

    The EGM methods pool the detected ``boxes``; a query has none and is pooled whole.
    """
    cells = parts.cells
    if method.startswith("uniform"):
        boxes = rmac_grid(*parts.labels.shape)
    elif method == "os-egm-grid":
        boxes = grids_inside(boxes, cells.shape)
    if method == "uniform-crow":
        channels = 1 if is_signed(cells) else crow_channel_weights(cells)
        return unit(box_means(cells * feature_saliency(parts)[..., None], boxes) * channels).sum(axis=0)
    return unit(pool_boxes(cells, boxes)).sum(axis=0)


def describe_all(
    pictures: Sequence[Parts], sources: np.ndarray, method: str, progress: Progress = silent
) -> tuple[np.ndarray, Whitening]:
    """The whitened descriptor of every picture, and the whitening that a query needs."""
    whitening = region_whitening(pictures, sources)
    maps = list(saliency_maps(pictures, sources, whitening, progress)) if method.startswith("os-") else None

    def descriptor(row: int, parts: Parts) -> np.ndarray:
        if maps is not None:
            return whitening(describe(parts, method, os_regions(maps[row])))
        return whitening(
            describe(parts, method, fs_regions(feature_saliency(parts)) if method == "fs-egm" else _WHOLE)
        )

    return np.stack(list(map_pictures(descriptor, pictures, "Describing pictures", progress))), whitening


def _checked_parts(maps: Sequence[np.ndarray], class_tokens: Sequence[np.ndarray] | None, row: int) -> Parts:
    cells, channels = np.asarray(maps[row], np.float32), np.shape(maps[0])[-1:]
    if cells.ndim != 3 or not cells.size or cells.shape[2:] != channels:
        raise FindspotError(f"feature map {row} has shape {cells.shape}: give h x w x c arrays with one c")
    whole = np.zeros(channels) if class_tokens is None else np.asarray(class_tokens[row])
    if whole.shape != channels:
        raise FindspotError(f"class token {row} has shape {whole.shape}, not the maps' {channels}")
    if not (np.isfinite(cells).all() and np.isfinite(whole).all()):
        raise FindspotError(f"feature map {row} holds NaN or infinity: check the network that made it")
    return Parts.of(cells, whole.astype(np.float32), limit=cells.size)


def object_saliency(
    feature_maps: Sequence[np.ndarray],
    *,
    class_tokens: Sequence[np.ndarray] | None = None,
    sources: Sequence[int] | None = None,
) -> list[np.ndarray]:
    """Map where each picture of a collection shows something that recurs in the others.

    Args:
        feature_maps: one h x w x c array per picture, from any network; h and w may vary. Non-negative
            activations get CroW saliency and max pooling, signed features mean pooling.
        class_tokens: a transformer's class token (c) per picture; it sharpens the maps of signed features.
        sources: a number per picture; frames of one video share it and do not count as repetition.

    Returns:
        One h x w float32 map per picture, with a peak of 1, or all zero when there is nothing to compare with.

    >>> maps = findspot.object_saliency([network(image) for image in images])
    """
    for name, values in (("class_tokens", class_tokens), ("sources", sources)):
        if values is not None and len(values) != len(feature_maps):
            raise FindspotError(f"{name} has {len(values)} items for {len(feature_maps)} feature maps")
    if not len(feature_maps):
        return []
    pictures = Lazy(lambda row: _checked_parts(feature_maps, class_tokens, row), range(len(feature_maps)))
    labels = np.arange(len(pictures)) if sources is None else np.asarray(sources)
    return list(saliency_maps(pictures, labels, region_whitening(pictures, labels)))
