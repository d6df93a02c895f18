"""An index's findings for other programs: hits as CSV, and discovered objects as COCO labels."""

from __future__ import annotations

import csv
import io
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from findspot.boxes import Box
from findspot.errors import UnreadableFileError
from findspot.files import PathLike, write_whole
from findspot.labels.dataset import Sample
from findspot.media.images import save_image
from findspot.search.index import Index
from findspot.search.results import DiscoveredObject, Hit, Region

logger = logging.getLogger(__name__)

_COLUMNS = ("rank", "root", "path", "start_s", "end_s", "score", "x1", "y1", "x2", "y2", "time_s", "match")


def hits_csv(hits: Iterable[Hit]) -> bytes:
    """One row for each hit, as UTF-8 with the byte-order mark by which spreadsheets know it."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for hit in hits:
        place = _inert(hit.root), _inert(hit.path)
        writer.writerow(
            (hit.rank, *place, hit.start_s, hit.end_s, hit.score, *hit.box, hit.time_s, int(hit.match))
        )
    return text.getvalue().encode("utf-8-sig", "replace")


def write_hits_csv(path: PathLike, hits: Iterable[Hit]) -> None:
    """Write ``hits_csv`` to a file."""
    write_whole(path, hits_csv(hits))


def write_objects_coco(path: PathLike, index: Index, objects: Sequence[DiscoveredObject]) -> None:
    """COCO labels, marked as model-labelled, with a class for each object. Objects of one name share theirs.

    Photos are referred to where they lie. Frames of video are saved beside ``NAME.coco.json``, in ``NAME.frames``.
    """
    from findspot.labels.coco_writer import write_coco

    classes = [found.name or f"object-{found.id}" for found in objects]
    pictures: dict[tuple[Path, int], Region] = {}
    boxes: dict[tuple[Path, int], dict[str, list[Box]]] = defaultdict(lambda: defaultdict(list))
    for name, found in zip(classes, objects, strict=True):
        for member in found.members:
            pictures[member.file, member.item_id] = member
            boxes[member.file, member.item_id][name].append(member.box)
    samples, frames = [], Path(path).with_name(f"{Path(path).stem.removesuffix('.coco')}.frames")
    for key, member in pictures.items():
        try:
            file = member.file if member.time_s is None else _saved_frame(index, member, frames)
        except UnreadableFileError as error:
            logger.warning("left out of %s: %s", path, error)
            continue
        labels = {name: np.array(found, np.float32) for name, found in boxes[key].items()}
        samples.append(Sample(file, member.size_wh, labels))
    write_coco(path, samples, list(dict.fromkeys(classes)), model_labelled=True)


def _inert(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even in quotes. ``./=name`` is the same path."""
    return f"./{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _saved_frame(index: Index, member: Region, folder: Path) -> Path:
    file = folder / f"{member.file.stem[:60]}-{member.item_id}.jpg"
    save_image(file, index.picture(member.item_id))
    return file
