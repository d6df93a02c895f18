"""An index's findings for other programs: hits as CSV, and discovered objects as COCO labels."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from findspot.files import PathLike, claimed, remove_output
from findspot.labels.coco_writer import write_coco
from findspot.reports.handover import HitsByLabel, samples_of, stem_of
from findspot.search.index import Index
from findspot.search.results import DiscoveredObject, Hit

_COLUMNS = (
    *("rank", "root", "path", "start_s", "end_s", "score", "x1", "y1", "x2", "y2", "time_s", "match"),
    *("verdict", "probability", "accepted", "captured", "longitude", "latitude", "copies", "subject"),
)
_FORMULA = ("=", "+", "-", "@")


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A table as UTF-8, with the byte-order mark by which spreadsheets know it."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([columns, *rows])
    return text.getvalue().encode("utf-8-sig", "replace")


def as_path(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even in quotes. ``./=name`` is the same path."""
    return f"./{text}" if text.lstrip().startswith(_FORMULA) else text


def as_text(text: str) -> str:
    """The same for words, which an apostrophe marks as text."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA) else text


def hits_csv(found: HitsByLabel) -> bytes:
    """One row for each hit."""

    def row(subject: str, hit: Hit) -> Sequence[object]:
        place = as_path(hit.root), as_path(hit.path), hit.start_s, hit.end_s, hit.score, *hit.box, hit.time_s
        ruling = int(hit.match), hit.verdict, hit.evidence and hit.evidence.probability, int(hit.accepted)
        capture = hit.captured and hit.captured.isoformat(), *(hit.lon_lat or (None, None))
        return hit.rank, *place, *ruling, *capture, len(hit.copies), as_text(subject)

    return csv_bytes(_COLUMNS, (row(subject, hit) for subject, hits in found.items() for hit in hits))


def write_objects_coco(path: PathLike, index: Index, objects: Sequence[DiscoveredObject]) -> None:
    """COCO labels, marked as model-labelled, with a class for each object. Objects of one name share theirs.

    Photos are referred to where they lie. Frames of video are saved beside ``NAME.coco.json``, in ``NAME.frames``.
    """
    frames = Path(path).with_name(f"{Path(path).stem.removesuffix('.coco')}.frames")
    labels = [(found.name or f"object-{found.id}", member) for found in objects for member in found.members]
    with claimed(path):
        samples = samples_of(
            index, labels, lambda one: one.file if one.time_s is None else frames / f"{stem_of(one)}.jpg"
        )
        write_coco(path, samples, list(dict.fromkeys(name for name, _ in labels)))
    for stale in set(frames.glob("*.jpg")) - {sample.path for sample in samples}:
        remove_output(stale)
