"""A dataset's files: which picture a label file means, and which split a path lies in."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from findspot.errors import FindspotError
from findspot.labels.marks import Notes, folded
from findspot.media.folders import IMAGE_SUFFIXES, files_under

LABEL_SUFFIXES = frozenset(
    {".csv", ".data", ".json", ".labels", ".mat", ".names", ".txt", ".xml", ".yaml", ".yml"}
)
ROLE_FOLDER = re.compile(
    r"(jpeg|png)?images?|imgs?|labels?|annotations?|anns?|ground[-_ ]?truth|gt", re.IGNORECASE
)
"""Folder names that tell pictures from labels, and nothing more."""

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(*names: str) -> str | None:
    """The last split that ``names`` mention, as in ``valid``, ``test_data``, ``val2017``."""
    words = re.findall("[a-z]+", " ".join(names).casefold())
    return next((_SPLIT_WORDS[word] for word in reversed(words) if word in _SPLIT_WORDS), None)


def parts_of(written: str) -> list[str]:
    """The steps of a path as written on any system, without ``.`` and ``..``."""
    return [part for part in re.split(r"[/\\]", written.strip()) if part not in ("", ".", "..")]


class Tree:
    """The files under ``root`` and any ``others``, listed once and only when needed."""

    def __init__(self, root: Path, others: Iterable[Path] = ()) -> None:
        self.root = root
        self._others = sorted(set(others))

    @cached_property
    def _files(self) -> list[Path]:
        wanted = IMAGE_SUFFIXES | LABEL_SUFFIXES
        folders = self._others or [self.root]
        return list(dict.fromkeys(path for folder in folders for path in files_under(folder, wanted)))

    def files(self, *suffixes: str) -> list[Path]:
        """The files with one of these lower-case suffixes."""
        return [path for path in self._files if path.suffix.lower() in suffixes]

    @cached_property
    def pictures(self) -> list[Path]:
        """All pictures."""
        return self.files(*IMAGE_SUFFIXES)

    def steps(self, path: Path) -> tuple[str, ...]:
        """The parts of ``path`` after those it shares with the root."""
        return path.parts[_shared_steps(self.root, path) :]

    def split_of(self, path: Path) -> str | None:
        """The split that the folders between the root and this file name."""
        return split_named(*self.steps(path)[:-1])

    def find_picture(self, written: str, label_file: Path, split: str | None) -> Path | None:
        """The picture that ``label_file`` calls ``written``, which may be another machine's path or a URL."""
        direct = label_file.parent / written.replace("\\", "/")
        if os.path.isfile(direct):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return Path(os.path.normpath(direct))
        for spelling in dict.fromkeys((written, unquote(written))):
            parts = [folded(part) for part in parts_of(spelling)]
            for start in range(len(parts)):
                same_tail = self._by_tail.get(tuple(parts[start:]), ())
                fitting = [
                    path for path in same_tail if split is None or self.split_of(path) in (split, None)
                ]
                if len(fitting) > 1:
                    fitting = _nearest(fitting, label_file)
                if len(fitting) > 1:
                    raise FindspotError(
                        f"{label_file}: {written!r} may be {fitting[0]} or {fitting[1]}; write its folder too"
                    )
                if fitting:
                    return fitting[0]
        return None

    @cached_property
    def _by_tail(self) -> dict[tuple[str, ...], list[Path]]:
        index = defaultdict(list)
        for path in self.pictures:
            parts = tuple(map(folded, self.steps(path)))
            for start in range(len(parts)):
                index[parts[start:]].append(path)
        return index

    def pair(
        self, label_files: Sequence[Path], stem: Callable[[Path], str] = lambda p: p.stem
    ) -> dict[Path, Path]:
        """The label file of each picture that has one, for formats with a file per picture.

        They pair when their paths agree apart from folders such as ``images`` and ``labels``; failing
        that, when they alone bear their name and lie in no different splits.
        """
        by_place: dict[tuple[str, ...], Path] = {}
        by_name = defaultdict(list)
        for file in label_files:
            by_place.setdefault(self._place(file, stem(file)), file)
            by_name[folded(stem(file))].append(file)
        bearers = Counter(folded(picture.stem) for picture in self.pictures)
        pairs = {}
        for picture in self.pictures:
            name = folded(picture.stem)
            exact = by_place.get(self._place(picture, name)) or by_place.get(
                self._place(picture, picture.name)
            )
            if exact:
                pairs[picture] = exact
            elif bearers[name] == 1 and len(by_name.get(name, ())) == 1:
                (file,) = by_name[name]
                if len({self.split_of(file), self.split_of(picture)} - {None}) < 2:
                    pairs[picture] = file
        return pairs

    def _place(self, path: Path, stem: str) -> tuple[str, ...]:
        return (
            *(folded(part) for part in self.steps(path)[:-1] if not ROLE_FOLDER.fullmatch(part)),
            folded(stem),
        )


def _shared_steps(one: Path, other: Path) -> int:
    pairs = enumerate(zip(one.parts, other.parts, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one.parts), len(other.parts)))


def _nearest(pictures: list[Path], label_file: Path) -> list[Path]:
    shared = [_shared_steps(path, label_file) for path in pictures]
    most = max(shared)
    return [path for path, count in zip(pictures, shared, strict=True) if count == most]


def negatives_among(pictures: Sequence[Path], pairs: dict[Path, Path], notes: Notes) -> list[Path]:
    """The pictures without a label file that can be taken to show nothing.

    Labelling tools write no file for an empty picture. But where most pictures lack one, the labelling is
    more likely unfinished, and training on them as background would teach the network to miss things.
    """
    bare = [picture for picture in pictures if picture not in pairs]
    if 2 * len(bare) > len(pictures):
        what = "Pictures left out, since most have no label file (an empty one makes a picture background)"
        notes.add(what, bare[0], len(bare))
        return []
    if bare:
        notes.add("Pictures without a label file, kept as background", bare[0], len(bare))
    return bare


def note_strays(label_files: Iterable[Path], pairs: dict[Path, Path], notes: Notes) -> None:
    """Count the label files whose picture is missing."""
    used = set(pairs.values())
    for file in label_files:
        if file not in used:
            notes.add("Label files without a picture, skipped", file)
