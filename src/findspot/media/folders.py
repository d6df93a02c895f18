"""Finding the pictures and videos in a folder, by name alone, and readying a folder for output."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.media.addresses import without_secrets

logger = logging.getLogger(__name__)

IMAGE_SUFFIXES = frozenset(
    ".avif .bmp .gif .heic .heif .hif .jfif .jp2 .jpe .jpeg .jpg .mpo .pgm .png .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    ".3gp .avi .flv .h264 .h265 .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .webm .wmv".split()  # noqa: SIM905
)
# What archivers, operating systems and NAS boxes leave among people's files.
_JUNK_FOLDERS = frozenset(
    {"__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
)


def is_image(path: PathLike) -> bool:
    """Whether the name is a picture's."""
    return _suffix(os.fspath(path)) in IMAGE_SUFFIXES


def is_video(path: PathLike) -> bool:
    """Whether the name is a video's."""
    return _suffix(os.fspath(path)) in VIDEO_SUFFIXES


def media_files(folder: PathLike) -> list[Path]:
    """Every picture and video under ``folder``, sorted, without hidden files and junk."""
    return files_under(folder, IMAGE_SUFFIXES | VIDEO_SUFFIXES)


def files_of(source: PathLike) -> list[Path]:
    """The file itself, or the pictures and videos under a folder."""
    path = Path(source)
    if os.path.isdir(source):  # noqa: PTH112 (Path("") would be the current folder)
        if files := media_files(path):
            return files
        raise FindspotError(f"{path}: holds no pictures or videos")
    if not os.path.exists(source):  # noqa: PTH110
        name = os.fspath(source)
        # It may be a mistyped stream address.
        raise FindspotError(f"{without_secrets(name) if ':' in name else name}: no such file or folder")
    return [path]


def files_under(folder: PathLike, suffixes: Collection[str]) -> list[Path]:
    """The files under ``folder`` with one of the lower-case ``suffixes``, sorted; none hidden or junk.

    Links to other folders are followed, each once. A subfolder that cannot be listed is reported and skipped.
    """
    root = Path(folder)
    try:
        return list(_walk(root, suffixes, [root.resolve()]))
    except OSError as error:
        raise FindspotError(f"{root}: cannot be listed: {error.strerror}") from error


def make_writable(folder: PathLike) -> None:
    """Make an output folder and try it, so that a fault shows before the work and under the folder's name."""
    if Path(folder).is_file():
        raise FindspotError(f"{folder} is a file, where a folder is needed")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FindspotError(f"{folder}: cannot be written to: {error.strerror}") from error


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _walk(folder: Path, suffixes: Collection[str], trees: list[Path]) -> Iterator[Path]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _JUNK_FOLDERS:
            continue
        try:
            if _suffix(entry.name) in suffixes and entry.is_file():
                yield folder / entry.name
            elif entry.is_dir() and (
                not entry.is_symlink() or _is_new_tree(Path(entry.path).resolve(), trees)
            ):
                yield from _walk(folder / entry.name, suffixes, trees)
        except OSError as error:
            logger.warning("%s: skipped: %s", entry.path, error.strerror)


def _is_new_tree(target: Path, trees: list[Path]) -> bool:
    """Note a link's target, unless it lies in or around a tree being walked, which would repeat files."""
    if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in trees):
        return False
    trees.append(target)
    return True
