"""A model's findings as a dataset for people to correct, laid out as CVAT exports and imports one."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Literal, get_args

import numpy as np
import yaml
from PIL import ExifTags

from findspot.detections import Area, Detections
from findspot.errors import FindspotError, UnreadableFileError
from findspot.files import PathLike, check_output, claimed, numbered, remove_output, replacing, write_whole
from findspot.labels.coco_writer import CocoWriter, open_coco
from findspot.labels.marks import MODEL_LABELLED, folded
from findspot.labels.tree import Tree, parts_of
from findspot.media.images import open_image, save_image, suffix_for

LabelFormat = Literal["coco", "yolo"]

_Shape = tuple[str, float, np.ndarray]
"""A class, a score, and a box's two corners or a polygon's K."""
_COPIED = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}
_LONGEST_NAME_BYTES = 200


class PrelabelWriter:
    """Writes pictures and their model-made labels to ``folder`` as they come.

    What was added is a whole dataset however the block ends. It replaces an earlier run's, unless that has
    been edited or added to, in which case entering the block raises ``FindspotError``.

    Args:
        form: "coco" for CVAT's "COCO 1.0", or "yolo" for its "Ultralytics YOLO Detection 1.0". With area
            classes, YOLO rows are all polygons, for "Ultralytics YOLO Segmentation 1.0".
        classes: Every class, in order.
        areas: Those that are areas.

    Attributes:
        path: The COCO file or ``data.yaml``.
        pictures: How many have been added.

    >>> with PrelabelWriter("out/labels", "coco", result.classes) as labels:
    ...     labels.add("match", result.image, result.objects, result.areas, frame=result.frame)
    """

    def __init__(
        self, folder: PathLike, form: LabelFormat, classes: Sequence[str], *, areas: Collection[str] = ()
    ) -> None:
        if form not in get_args(LabelFormat):
            raise FindspotError(f"labels are written as coco or yolo, not {form}")
        self._folder, self._form, self._as_polygons = Path(folder), form, bool(areas)
        self._classes = list(dict.fromkeys(classes))
        self.path = self._folder / ("data.yaml" if form == "yolo" else "annotations/instances_default.json")
        self._images = self._folder / "images" / ("train" if form == "yolo" else "default")
        self.pictures = 0
        self._stack = ExitStack()
        self._coco: CocoWriter | None = None
        self._list: IO[str] | None = None
        self._stale: set[Path] = set()
        self._taken: set[str] = set()
        self._last: tuple[PathLike, int | None, str] = "", None, ""

    def __enter__(self) -> PrelabelWriter:
        if self._folder.is_dir():
            self._stale = set(Tree(self._folder).under(self._folder))
        for file in sorted(self._stale):
            check_output(file)
        self._stack.enter_context(claimed(self.path))
        return self

    def add(
        self,
        name: PathLike,
        image: np.ndarray,
        objects: Detections,
        areas: Sequence[Area] = (),
        *,
        frame: int | None = None,
        original: PathLike | None = None,
    ) -> None:
        """Keep a picture and what was found in it.

        Args:
            name: The photo's or the video's path below the folder that was named, without its suffix.
            image: The upright RGB picture.
            frame: For video, the frame's number from 0. CVAT matches it to a task made of that video.
            original: The photo's file. An upright 8-bit JPEG or PNG is copied, and not encoded again.
        """
        if not self.pictures:
            self._open()
        size_wh = image.shape[1], image.shape[0]
        stem = self._stem(name, frame)
        file_name = self._save(stem, image, original)
        shapes = list(_shapes(objects, areas, size_wh))
        if self._coco:
            self._coco.add_image(file_name, size_wh)
            for label, score, corners in shapes:
                self._coco.add_shape(label, corners, score=round(score, 3), attributes={"source": "auto"})
        elif self._list:
            rows = "".join(self._yolo_row(label, corners / size_wh) for label, _, corners in shapes)
            with self._claimed(self._folder / "labels/train" / f"{stem}.txt") as path:
                write_whole(path, rows)
            self._list.write(f"./images/train/{file_name}\n")
        self.pictures += 1

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        for file in self._stale - {self.path} if self.pictures else ():
            remove_output(file)

    def _open(self) -> None:
        if self._form == "coco":
            self._coco = self._coco or self._stack.enter_context(open_coco(self.path, self._classes))
        elif self._list is None:
            # CVAT takes any other key for a subset, so the notice is a comment.
            settings = {"names": dict(enumerate(self._classes)), "train": "train.txt"}
            text = f"# {MODEL_LABELLED}\n{yaml.safe_dump(settings, allow_unicode=True)}"
            self._stack.callback(write_whole, self.path, text)
            path = self._stack.enter_context(self._claimed(self._folder / "train.txt"))
            draft = self._stack.enter_context(replacing(path))
            self._list = self._stack.enter_context(draft.open("w", encoding="utf-8"))

    def _claimed(self, path: Path) -> AbstractContextManager[Path]:
        self._stale.discard(path)
        return claimed(path)

    def _stem(self, name: PathLike, frame: int | None) -> str:
        """A relative path that no other picture has, whatever its suffix: CVAT goes by that alone."""
        last_name, last_frame, stem = self._last
        if frame is None or last_frame is None or name != last_name or frame <= last_frame:
            stem = next(it for it in numbered(_plain(str(name))) if folded(it) not in self._taken)
            self._taken.add(folded(stem))
        self._last = name, frame, stem
        return stem if frame is None else f"{stem}/frame_{frame:06}"

    def _save(self, stem: str, image: np.ndarray, original: PathLike | None) -> str:
        copied = original and _suffix_of_copy(original)
        file_name = stem + (copied or suffix_for(image))
        with self._claimed(self._images / file_name) as path:
            if original and copied:
                with replacing(path) as draft:
                    shutil.copyfile(original, draft)
            else:
                save_image(path, image, quality=95)
        return file_name

    def _yolo_row(self, label: str, corners: np.ndarray) -> str:
        if len(corners) == 2:
            (x1, y1), (x2, y2) = corners
            polygon = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
            corners = np.array(polygon if self._as_polygons else [corners.mean(0), (x2 - x1, y2 - y1)])
        return f"{self._classes.index(label)} {' '.join(f'{value:.7f}' for value in corners.ravel())}\n"


def _plain(name: str) -> str:
    """A relative path that is not hidden, and that fits on one line of a UTF-8 list."""
    parts = parts_of(re.sub(r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff:]|(?<![^/])\.", "_", name))
    return (
        "/".join(part.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore") for part in parts) or "picture"
    )


def _shapes(objects: Detections, areas: Sequence[Area], size_wh: tuple[int, int]) -> Iterator[_Shape]:
    boxes = ((found.class_name, found.score, np.reshape(found.box, (2, 2))) for found in objects)
    polygons = ((area.class_name, area.score, area.polygon) for area in areas if len(area.polygon) > 2)
    for label, score, corners in chain(boxes, polygons):
        inside = np.clip(corners, 0, size_wh)
        if np.ptp(inside, axis=0).all():
            yield label, float(score), inside


def _suffix_of_copy(photo: PathLike) -> str | None:
    """None unless every labelling tool shows the file as findspot saw it."""
    with suppress(UnreadableFileError), open_image(photo) as picture:
        # Pillow calls 16-bit colour "RGB" too, and tools would show it without findspot's stretch.
        is_plain = picture.mode in ("RGB", "L") and ";16" not in str(getattr(picture, "tile", ""))
        if is_plain and picture.getexif().get(ExifTags.Base.Orientation, 1) == 1:
            return _COPIED.get(picture.format or "")
    return None
