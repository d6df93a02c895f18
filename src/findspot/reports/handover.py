"""Hits as files for other people and programs: the originals, crops, clips, and a labelled dataset."""

from __future__ import annotations

import filecmp
import logging
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from findspot.boxes import Box
from findspot.errors import FindspotError, UnreadableFileError
from findspot.files import PathLike, check_output, claimed, replacing
from findspot.labels.coco_writer import write_coco
from findspot.labels.dataset import Sample
from findspot.media.images import save_image
from findspot.media.video import read_video
from findspot.media.video_writer import VideoWriter
from findspot.search.index import Index
from findspot.search.lookup import labelled
from findspot.search.results import Hit, Region

logger = logging.getLogger(__name__)

R = TypeVar("R", bound=Region)
HitsByLabel = Mapping[str, Sequence[Hit]]
"""The hits of each search, by what it is called."""

_QUALITY = 95
_LONGEST_STEM = 60


def hand_on(kind: str, folder: PathLike, index: Index, found: HitsByLabel) -> dict[Path, list[Path]]:
    """Write ``copies``, ``links``, ``crops`` or ``clips``. Of several searches, each gets a subfolder.

    Returns:
        The files in each folder.
    """
    write: Callable[[Path, Sequence[Hit]], list[Path]] = {
        "copies": copy_hits,
        "links": lambda place, hits: copy_hits(place, hits, link=True),
        "crops": lambda place, hits: write_crops(place, index, hits),
        "clips": write_clips,
    }[kind]
    safe = labelled((re.sub(r"[^\w -]", "_", label)[:_LONGEST_STEM], hits) for label, hits in found.items())
    places = {Path(folder, name if len(safe) > 1 else ""): hits for name, hits in safe.items()}
    return {place: write(place, hits) for place, hits in places.items()}


def path_lines(found: HitsByLabel) -> bytes:
    """Each file once. As bytes, so that any name reaches the next program as the file system spells it."""
    files = dict.fromkeys(hit.file for hits in found.values() for hit in hits)
    return b"".join(os.fsencode(file) + b"\n" for file in files)


def copy_hits(folder: PathLike, hits: Sequence[Region], *, link: bool = False) -> list[Path]:
    """Copy each hit's photo or video into ``folder``, or ``link`` to it. Nothing there is ever replaced.

    A file keeps its name, unless a different file has that name already.
    """
    written = []
    for file, hit in {hit.file: hit for hit in reversed(hits)}.items():
        if not file.is_file():
            logger.warning("%s is out of reach, and is left out of %s", file, folder)
            continue
        names = Path(folder, file.name), Path(folder, f"{stem_of(hit)}{file.suffix}")
        target = next((name for name in names if _is_free_or_same(name, file)), None)
        if target is None:
            raise FindspotError(f"{names[1]} is another file, so it is kept: choose another folder")
        if link and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(file)
        elif not target.exists():
            with replacing(target) as draft:
                shutil.copyfile(file, draft)
            shutil.copystat(file, target)
        written.append(target)
    _note_others(folder, written)
    return written[::-1]


def write_crops(folder: PathLike, index: Index, hits: Sequence[Region]) -> list[Path]:
    """Save the pixels in each hit's box, at full resolution, as a JPEG."""
    names = {Path(folder, f"{stem_of(hit)}-{hit.box[0]:.0f}-{hit.box[1]:.0f}.jpg"): hit for hit in hits}
    written = write_each(names, lambda path, hit: save_image(path, index.crop(hit), quality=_QUALITY))
    _note_others(folder, written)
    return written


def write_clips(folder: PathLike, hits: Sequence[Region]) -> list[Path]:
    """Save the span of each hit in a video as H.264, without sound."""
    names = {
        Path(folder, f"{stem_of(hit)}-{hit.start_s:.1f}s.mp4"): hit for hit in hits if hit.end_s is not None
    }
    if photos := sum(hit.end_s is None for hit in hits):
        logger.warning("%d hits are in photos, and have no clip", photos)
    written = write_each(names, _write_clip)
    _note_others(folder, written)
    return written


def write_dataset(folder: PathLike, index: Index, found: Mapping[str, Sequence[Region]]) -> Path:
    """Write ``labels.json`` and upright JPEGs in ``data/``: the layout of FiftyOne's ``COCODetectionDataset``.

    ``found`` gives the regions of each class. Members, and hits whose verdict is yes, become model-labelled boxes.
    """
    hits = [(name, hit) for name, own in found.items() for hit in own]
    sure = [(name, hit) for name, hit in hits if not isinstance(hit, Hit) or hit.match]
    if len(sure) < len(hits):
        logger.warning("%d hits are not a yes, and are left out of %s", len(hits) - len(sure), folder)
    with claimed(Path(folder, "labels.json")) as file:
        firsts = {hit.item_id: hit for _, hit in reversed(sure)}
        samples = samples_of(
            index, sure, lambda hit: Path(folder, "data", f"{stem_of(firsts[hit.item_id])}.jpg")
        )
        Path(folder, "data").mkdir(exist_ok=True)
        # This layout names pictures as they are seen from ``data``, not from the labels.
        write_coco(file, [replace(one, path=file.with_name(one.path.name)) for one in samples], list(found))
    return file


def samples_of(
    index: Index, labels: Iterable[tuple[str, Region]], path_of: Callable[[Region], Path]
) -> list[Sample]:
    """A sample for each picture among regions and their classes. It is saved, upright, unless its path is its file."""
    pictures: dict[Path, Region] = {}
    boxes: dict[Path, dict[str, set[Box]]] = defaultdict(lambda: defaultdict(set))
    for name, region in labels:
        pictures[path := path_of(region)] = region
        boxes[path][name].add(region.box)
    copies = {path: one for path, one in pictures.items() if path != one.file}
    saved = set(
        write_each(copies, lambda path, one: save_image(path, index.picture(one.item_id), quality=_QUALITY))
    )
    return [
        Sample(
            path, one.size_wh, {name: np.array(sorted(own), np.float32) for name, own in boxes[path].items()}
        )
        for path, one in pictures.items()
        if path in saved or path not in copies
    ]


def write_each(regions: Mapping[Path, R], write: Callable[[Path, R], None]) -> list[Path]:
    """Write files that findspot named, once all are known to be its own. An unreadable original is reported."""
    for path in regions:
        check_output(path)
    written = []
    for path, region in regions.items():
        try:
            with claimed(path):
                write(path, region)
            written.append(path)
        except UnreadableFileError as error:
            logger.warning("left out of %s: %s", path.parent, error)
    return written


def stem_of(region: Region) -> str:
    """A name that differs for every item, and is short enough for any file system."""
    return f"{region.file.stem[:_LONGEST_STEM]}-{region.item_id}"


def _is_free_or_same(target: Path, file: Path) -> bool:
    if target.is_file():
        return target.samefile(file) or filecmp.cmp(target, file, shallow=False)
    return not (target.exists() or target.is_symlink())


def _note_others(folder: PathLike, written: Sequence[Path]) -> None:
    """A rejected hit's file from an earlier run would otherwise pass for a result."""
    others = {path for path in Path(folder).glob("[!.]*") if path.is_file()} - set(written)
    if others:
        logger.warning(
            "%s also holds %d files that are not from this search, such as %s",
            folder,
            len(others),
            min(others).name,
        )


def _write_clip(path: Path, hit: Region) -> None:
    start_s, end_s = hit.start_s or 0, hit.end_s or 0
    with closing(read_video(hit.file, start_s=start_s)) as frames:
        frame = next(frames)
        with VideoWriter(path, pixel_aspect=frame.pixel_aspect) as writer:
            writer.write(frame.image, 0)
            for frame in frames:
                if frame.time_s >= end_s - 1e-4:
                    break
                writer.write(frame.image, frame.time_s - start_s)
