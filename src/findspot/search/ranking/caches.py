"""Everything that is worked out from the whole collection, as plain arrays that can always be rebuilt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, get_args, get_type_hints

import numpy as np

from findspot.backbones.thresholds import Thresholds, thresholds_of
from findspot.discovery.catalogue import Catalogue, Salient, owners
from findspot.discovery.graph import Graph, neighbour_count
from findspot.discovery.objects import Grouping, group_regions
from findspot.discovery.parts import Lazy, Parts
from findspot.discovery.pipeline import describe_all
from findspot.discovery.threads import map_pictures, one_blas_thread
from findspot.discovery.vectors import Whitening
from findspot.progress import Progress, Step, silent
from findspot.search.ranking.embeddings import SEGMENTS, EmbeddingCodes, Embeddings, coverage
from findspot.search.ranking.inverted import InvertedLists, to_codes
from findspot.search.ranking.matching import part_scales
from findspot.search.ranking.regions import with_embeddings
from findspot.search.settings import POSTER_METHODS, IndexSettings
from findspot.search.store.summary import MAX_PARTS, decode

_LISTED_SEGMENTS = 14
_GROUPING_WIDTH = 256


@dataclass(frozen=True)
class Published:
    """One row of the poster's table: a whitened descriptor per picture, and their graph."""

    whitening: Whitening
    descriptors: np.ndarray
    graph: Graph

    @classmethod
    def of(
        cls, pictures: Sequence[Parts], sources: np.ndarray, method: str, progress: Progress = silent
    ) -> Published:
        """Describe every picture by ``method``."""
        descriptors, whitening = describe_all(pictures, sources, method, progress)
        graph = Graph.of(descriptors, neighbour_count(len(pictures)))
        return cls(whitening, descriptors, Graph(graph.ids, graph.weights.astype(np.float16)))


@dataclass(frozen=True)
class Caches:
    """What a ``Ranker`` needs beside the summaries. Unless noted, an array has one entry per picture.

    Attributes:
        whitening: of parts.
        scenes: a label shared by pictures that count as one sighting.
        part_saliency: the OS of each part, in 0..255.
        part_scales: see ``matching.part_scales``.
        descriptors: the coarse vector of the most salient region.
        lists: the other regions, and segments.
        region_rows, region_boxes: per salient region, its picture and its box in 0..1.
        grouping: the objects among those regions.
        codes: of SigLIP's embeddings, if there are any.
    """

    whitening: Whitening
    scenes: np.ndarray
    part_saliency: np.ndarray
    part_scales: np.ndarray
    descriptors: np.ndarray
    lists: InvertedLists
    region_rows: np.ndarray
    region_boxes: np.ndarray
    grouping: Grouping
    codes: EmbeddingCodes | None = None
    published: Published | None = None


def to_arrays(record: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """The arrays of a record and of the records inside it, named by their paths."""
    arrays: dict[str, np.ndarray] = {}
    for name, value in vars(record).items():
        if is_dataclass(value):
            arrays |= to_arrays(value, f"{prefix}{name}.")
        elif value is not None:
            arrays[prefix + name] = value
    return arrays


def from_arrays(kind: type, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """The record that ``to_arrays`` was given."""
    values = {}
    for name, hint in get_type_hints(kind).items():
        if prefix + name in arrays:
            values[name] = np.asarray(arrays[prefix + name])
        elif any(path.startswith(f"{prefix}{name}.") for path in arrays):
            values[name] = from_arrays((*get_args(hint), hint)[0], arrays, f"{prefix}{name}.")
    return kind(**values)


@one_blas_thread()  # Or the last digits of every score would depend on the thread count.
def build(
    summaries: Sequence[bytes],
    sources: np.ndarray,
    settings: IndexSettings,
    progress: Progress = silent,
    embeddings: Sequence[bytes] = (),
    whitening: Whitening | None = None,
) -> Caches:
    """The caches of at least one summary. Summaries are read by row, a few times over, and never held.

    Args:
        sources: a number per row; tiles and frames of one file share it and do not count as repetition.
        whitening: of parts, in place of one learned from these summaries.
    """
    pictures, sources = Lazy(decode, summaries), np.asarray(sources)
    catalogue = Catalogue(pictures, sources, progress, whitening)
    caches = _discover(pictures, Embeddings(embeddings), catalogue, thresholds_of(settings), progress)
    if settings.method in POSTER_METHODS:
        return replace(caches, published=Published.of(pictures, sources, settings.method, progress))
    return caches


def _discover(
    pictures: Sequence[Parts],
    embeddings: Embeddings,
    catalogue: Catalogue,
    levels: Thresholds,
    progress: Progress,
) -> Caches:
    whitening, coarse, scenes = catalogue.whitening, catalogue.coarse, catalogue.scenes
    grouping = whitening.narrowed(_GROUPING_WIDTH)
    saliency = np.zeros((len(pictures), MAX_PARTS), np.uint8)
    scales = np.zeros((len(pictures), MAX_PARTS, 2), np.float16)
    descriptors = np.empty((len(pictures), coarse.matrix.shape[1]), np.float32)

    embedding_codes = EmbeddingCodes.of(embeddings)

    def describe(row: int, parts: Parts) -> tuple[Salient, np.ndarray, np.ndarray]:
        """Fills the picture's row of the tables above, and gives its regions, their vectors and its codes."""
        salient = catalogue.salient(row, parts)
        count = len(parts.vectors)
        saliency[row, :count] = np.rint(255 * salient.saliency)
        scales[row, :count] = part_scales(parts.vectors, whitening)
        descriptors[row] = coarse(salient.vectors[0])
        segments = parts.segments(_LISTED_SEGMENTS) @ parts.vectors
        return (
            salient,
            grouping(salient.vectors),
            to_codes(coarse(np.vstack([salient.vectors[1:], segments]))),
        )

    boxes, regions, codes, covered = [], [], [], []
    for row, (salient, vectors, listed) in enumerate(
        map_pictures(describe, pictures, "Finding what recurs", progress)
    ):
        boxes.append(salient.boxes)
        regions.append(vectors)
        codes.append(listed)
        if embedding_codes is not None:
            segments = embeddings.on_grid(row, salient.weights.shape[1:])
            covered += [
                coverage(segments, one) if segments else np.zeros(SEGMENTS) for one in salient.weights
            ]
    progress(Step("Grouping objects", 0, 1))
    rows = owners(boxes)
    described, same_object = np.vstack(regions), levels.same_object
    if embedding_codes is not None:
        described = with_embeddings(described, np.array(covered, np.float32), rows, scenes, embeddings)
        same_object = levels.same_object_with_siglip
    objects = group_regions(described, rows, scenes, same_object, levels.least_agreement)
    lists = InvertedLists.of(np.vstack(codes), owners(codes))
    progress(Step("Grouping objects", 1, 1))
    return Caches(
        whitening,
        scenes,
        saliency,
        scales,
        descriptors,
        lists,
        rows,
        np.vstack(boxes),
        objects,
        embedding_codes,
    )
