"""Scoring an index on queries with known answers."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np

from findspot.boxes import iou
from findspot.errors import FindspotError
from findspot.evaluation.retrieval import RetrievalScores, average_precision, positive_ranks, precision_at
from findspot.evaluation.truth import Truth
from findspot.files import caseless
from findspot.media.folders import is_image
from findspot.progress import Progress, Step, silent

if TYPE_CHECKING:
    from findspot.search.index import Index

log = logging.getLogger(__name__)


def _key(path: PurePath) -> tuple[str, ...]:
    stem = path.with_suffix("") if is_image(path) else path
    return tuple(map(caseless, stem.parts))


class _Names:
    """Finds the indexed file that the truth means by a name: the one whose path has the longest same ending.

    So the index may be of a copy of the pictures, among any distractors. The folders in a name must
    match too, except for leading ones without which none of the ``wanted`` names would be found.
    """

    def __init__(self, files: Iterable[Path], folder: Path, wanted: Iterable[str]) -> None:
        self._folder = folder
        self._endings: dict[tuple[str, ...], list[Path]] = {}
        for file in files:
            key = _key(file)
            for start in range(len(key)):
                self._endings.setdefault(key[start:], []).append(file)
        keys = [_key(PurePath(name)) for name in wanted]
        found = (start for key in keys for start in range(len(key)) if key[start:] in self._endings)
        self._optional_folders = min(found, default=0)

    def find(self, name: str) -> Path | None:
        path = self._folder / name
        key, needed = _key(path), max(len(PurePath(name).parts) - self._optional_folders, 1)
        for start in range(len(key) - needed + 1):
            if files := self._endings.get(key[start:]):
                same = files if len(files) == 1 else [file for file in files if file.suffix == path.suffix]
                if len(same) != 1:
                    raise FindspotError(
                        f"the truth's {name} could be {files[0]} or {files[1]}: index only one"
                    )
                return same[0]
        return None

    def query_file(self, name: str) -> Path:
        """A query lies beside the truth or, as in Oxford and Paris, among the indexed pictures."""
        beside = (path for path in (self._folder / name, self._folder / f"{name}.jpg") if path.is_file())
        if file := next(beside, None) or self.find(name):
            return file
        raise FindspotError(f"the query {name} is neither in {self._folder} nor in the index")


def score_index(index: Index, truth: Truth, progress: Progress = silent) -> RetrievalScores:
    """Run each query of ``truth`` on ``index``. Positives that are not indexed count as never found."""
    files: dict[int, list[Path]] = {}
    for item in index.items():
        files.setdefault(item.item_id, []).extend((item.file, *item.copies))
    wanted = set().union(*(query.positives for query in truth.queries))
    names = _Names({file for copies in files.values() for file in copies}, truth.folder, wanted)
    find = cache(names.find)
    if absent := sorted(name for name in wanted if find(name) is None):
        message = (
            f"{len(absent)} of the truth's {len(wanted)} positives, such as {absent[0]}, are not in the index"
        )
        if 2 * len(absent) > len(wanted):
            raise FindspotError(f"{message}: is it the index of these pictures?")
        log.warning("%s and count as missed", message)

    precisions, boxes, counts = [], [], np.zeros(3)
    for done, query in enumerate(truth.queries, 1):
        positives, junk = {find(name): name for name in query.positives}, set(map(find, query.junk))
        image, count = names.query_file(query.image), len(query.positives)
        order = dict.fromkeys(
            file for item_id in index.order(image, box=query.box).tolist() for file in files[item_id]
        )
        ranks = positive_ranks(order, positives, junk)
        precisions.append((average_precision(ranks, count), precision_at(ranks, 10)))
        judged = {
            file for hit in index.search(image, box=query.box, top=None) for file in files[hit.item_id]
        } - junk
        counts += len(judged & positives.keys()), len(judged), count
        if any(name in truth.boxes for name in query.positives):
            hits = [
                hit
                for hit in index.search(image, box=query.box, top=count + len(junk), verify=False)
                if hit.file not in junk
            ]
            boxes += [
                iou(np.array([hit.box]), truth.boxes[positives[hit.file]]).max() >= 0.5
                for hit in hits[:count]
                if positives.get(hit.file) in truth.boxes
            ]
        progress(Step("Scoring queries", done, len(truth.queries)))
    mean_ap, precision_at_10 = np.mean(precisions, axis=0).tolist()
    right, judged_count, positive_count = counts.tolist()
    return RetrievalScores(
        queries=len(truth.queries),
        mean_ap=mean_ap,
        precision_at_10=precision_at_10,
        box_hit_rate=float(np.mean(boxes)) if boxes else None,
        cutoff_precision=right / max(judged_count, 1),
        cutoff_recall=right / positive_count,
    )
