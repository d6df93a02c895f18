"""Finding the pictures and videos in a folder, with an account of the rest."""

from __future__ import annotations

import logging
import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from findspot import provenance
from findspot.errors import FindspotError, UnreadableFileError, without_secrets
from findspot.files import PathLike
from findspot.media import clutter

logger = logging.getLogger(__name__)


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw"
)
_CAMERA_SUFFIXES = _suffixes("heic heif hif jpe jpeg jpg")
IMAGE_SUFFIXES = (
    _CAMERA_SUFFIXES
    | RAW_SUFFIXES
    | _suffixes("apng avif bmp dib gif j2k jfif jp2 jpf jpx mpo pbm pfm pgm png pnm ppm tif tiff webp")
)
VIDEO_SUFFIXES = _suffixes(
    "264 265 3g2 3gp asf avc avi dav divx dv f4v flv h264 h265 hevc ivf m1v m2t m2ts m2v m4v mjpeg mjpg mkv mov "
    "mp4 mpeg mpg mts mxf nut ogv qt tod ts vob webm wmv y4m"
)
_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_NAMES_SHOWN = 3
_MOST_DIGITS = 20
_NUMBER = re.compile(r"([0-9]+)")


def is_image(path: PathLike) -> bool:
    """Whether the name is a picture's."""
    return _suffix(os.fspath(path)) in IMAGE_SUFFIXES


def is_video(path: PathLike) -> bool:
    """Whether the name is a video's."""
    return _suffix(os.fspath(path)) in VIDEO_SUFFIXES


def natural_key(name: str) -> str:
    """Sorts the numbers in names by value, so that ``9.jpg`` comes before ``10.jpg``."""
    parts = _NUMBER.split(name)
    parts[1::2] = [number.zfill(_MOST_DIGITS) for number in parts[1::2]]
    return f"{''.join(parts)}\0{name}"


@dataclass(frozen=True)
class FolderListing:
    """What a folder holds.

    Attributes:
        files: The pictures and videos, in natural order.
        passed_over: The other files and folders, by reason. A file of another kind has its suffix for a reason.
    """

    folder: Path
    files: list[Path]
    passed_over: dict[str, list[Path]]

    @property
    def summary(self) -> str:
        """What was passed over, counted and named in one line; empty if nothing was."""
        groups = []
        for reason, paths in sorted(self.passed_over.items()):
            names = [path.relative_to(self.folder).as_posix() for path in paths[:_NAMES_SHOWN]]
            groups.append(f"{len(paths)} {reason} ({', '.join(names + ['...'] * (len(paths) > len(names)))})")
        return f"passed over {'; '.join(groups)}" if groups else ""


def list_folder(folder: PathLike, *, exclude: Sequence[str] = ()) -> FolderListing:
    """Sort everything under ``folder`` into footage and what is passed over. Nothing is logged.

    Args:
        exclude: Glob patterns of files and folders to leave out, such as ``*.png`` or ``2019/drafts``.
    """
    return _Walk(Path(folder), _MEDIA_SUFFIXES, exclude).listing()


def media_files(folder: PathLike, *, exclude: Sequence[str] = ()) -> list[Path]:
    """The files of ``list_folder``. What it passed over is logged."""
    listing = list_folder(folder, exclude=exclude)
    if listing.passed_over:
        logger.warning("%s: %s", folder, listing.summary)
    return listing.files


def files_of(source: PathLike, *, exclude: Sequence[str] = ()) -> list[Path]:
    """The file itself, or the ``media_files`` of a folder."""
    path = Path(source)
    if os.path.isdir(source):  # noqa: PTH112 (Path("") would be the current folder)
        if files := media_files(path, exclude=exclude):
            return files
        raise FindspotError(f"{path}: holds no pictures or videos")
    if not os.path.exists(source):  # noqa: PTH110
        name = os.fspath(source)
        # It may be a mistyped stream address.
        raise FindspotError(f"{without_secrets(name) if ':' in name else name}: no such file or folder")
    return [path]


def files_under(folder: PathLike, suffixes: Collection[str]) -> list[Path]:
    """The files under ``folder`` with one of the lower-case ``suffixes``, sorted by name, for a data set.

    Clutter, overlays and RAW twins are left out as in ``list_folder``; frames saved for labels are not.
    """
    return _Walk(Path(folder), suffixes, data_set=True).listing().files


def sidecar(path: Path, *suffixes: str) -> Path | None:
    """The file of the same name with one of the lower-case ``suffixes``, which it may spell in capitals."""
    names = (path.with_suffix(spelt) for one in suffixes for spelt in (one.upper(), one, one.title()))
    return next(filter(Path.is_file, names), None)


def check_ordinary(path: PathLike) -> None:
    """Refuse a pipe, a device or a folder, on which a reader would hang or fail obscurely."""
    try:
        mode = Path(path).stat().st_mode
    except OSError as error:
        raise UnreadableFileError(f"{path}: cannot be read: {error.strerror}") from error
    if not stat.S_ISREG(mode):
        raise UnreadableFileError(
            f"{path}: is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or a device'}, not a file"
        )


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def _stem(name: str) -> str:
    return name.rpartition(".")[0].lower()


class _Walk:
    """One listing. Links to other folders are followed, each once."""

    def __init__(
        self, root: Path, suffixes: Collection[str], exclude: Sequence[str] = (), *, data_set: bool = False
    ) -> None:
        self._root, self._suffixes, self._order = root, suffixes, None if data_set else natural_key
        self._wants_saved_frames = data_set or root.suffix == ".frames"
        self._exclude = [exclude] if isinstance(exclude, str) else exclude
        self._trees = [root.resolve()]
        self._passed_over: dict[str, list[Path]] = defaultdict(list)

    def listing(self) -> FolderListing:
        try:
            return FolderListing(self._root, list(self._files(self._root)), dict(self._passed_over))
        except OSError as error:
            raise FindspotError(f"{self._root}: cannot be listed: {error.strerror}") from error

    def _files(self, folder: Path) -> Iterator[Path]:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
        names = []
        for name in sorted(entries, key=self._order):
            if self._exclude and clutter.is_excluded(folder / name, self._exclude):
                self._passed_over["excluded"].append(folder / name)
            else:
                names.append((name, _suffix(name)))
        photos = {_stem(name) for name, suffix in names if suffix in _CAMERA_SUFFIXES}
        videos = {_stem(name) for name, suffix in names if suffix in VIDEO_SUFFIXES}
        has_outputs = not self._wants_saved_frames and (
            folder.suffix == ".frames" or provenance.RECORD in entries
        )
        for name, suffix in names:
            entry, path = entries[name], folder / name
            try:
                if entry.is_dir():
                    if clutter.is_index(path):
                        continue
                    if not (reason := self._against_folder(entry, path)):
                        yield from self._files(path)
                elif name[0] == "." and (name[1] == "_" or suffix not in self._suffixes):
                    continue  # A file manager's notes, which nobody takes for footage.
                elif suffix == ".srt" and _stem(name) in videos:
                    continue  # A flight log is read with its video.
                elif not (reason := self._against_file(entry, path, suffix, photos, has_outputs)):
                    yield path
            except OSError as error:
                logger.warning("%s: skipped: %s", path, error.strerror)
                continue
            if reason:
                self._passed_over[reason].append(path)

    def _against_folder(self, entry: os.DirEntry[str], path: Path) -> str | None:
        if entry.name.startswith("."):
            return "hidden"
        if clutter.is_clutter(path):
            return "of bins, snapshots or previews"
        if entry.is_symlink():
            target = path.resolve()
            if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in self._trees):
                return "linked to a folder that is listed already"
            self._trees.append(target)
        return None

    def _against_file(
        self, entry: os.DirEntry[str], path: Path, suffix: str, photos: set[str], has_outputs: bool
    ) -> str | None:
        if suffix not in self._suffixes:
            return suffix or "without a suffix"
        if entry.name[0] == ".":
            return "hidden"
        if not entry.is_file():
            return "not a file, but a pipe, a device or a broken link"
        if (
            (has_outputs or ".spot." in entry.name)
            and suffix in _MEDIA_SUFFIXES
            and provenance.is_own_output(path)
        ):
            return "written by findspot"
        if suffix in RAW_SUFFIXES and _stem(entry.name) in photos:
            return "RAW, read from the JPEG twin"
        if suffix in (".mov", ".mp4") and _stem(entry.name) in photos and clutter.is_live_photo_clip(path):
            return "Live Photo motion"
        return None
