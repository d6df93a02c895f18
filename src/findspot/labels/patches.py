"""Class folders of patches: ``[split/]class/picture``, each picture showing one class or the background."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from statistics import median

from findspot.errors import UnreadableFileError
from findspot.labels.marks import Labels, Page, folded
from findspot.labels.tree import ROLE_FOLDER, Tree, split_named
from findspot.media.images import image_size

MAX_PATCH_PX = 640
"""Folders of larger pictures are somebody's unlabelled photographs, not classes."""

_BACKGROUND = re.compile(
    r"_*(backgrounds?|bg|empty|neg|negatives?|no_label|none|nothing|others?)_*|no[nt]?[-_ ].+"
)


def read(tree: Tree) -> Labels | None:
    """The patches, or None if the tree is not laid out as class folders."""
    pages, loose = [], []
    for picture in tree.pictures:
        folders = tree.steps(picture)[:-1]
        split = split_named(folders[0]) if folders else None
        if len(folders) > bool(split):
            pages.append(Page(picture, split, patch_of=folders[bool(split)]))
        else:
            loose.append(picture)
    names = {page.patch_of or "" for page in pages}
    if (
        len(names) < 2
        or any(map(ROLE_FOLDER.fullmatch, names))
        or not _are_small([page.path for page in pages])
    ):
        return None
    negated = {prefix + folded(name) for name in names for prefix in ("no", "non", "not")}
    background = {name for name in names if _BACKGROUND.fullmatch(folded(name)) or folded(name) in negated}
    labels = Labels(
        [page for page in pages if folded(page.patch_of or "") not in ("unlabeled", "unlabelled")]
    )
    for page in pages:
        page.patch_of = "" if page.patch_of in background else page.patch_of
    for picture in loose:
        labels.notes.add("Pictures in no class folder, left out", picture)
    return labels


def _are_small(pictures: list[Path]) -> bool:
    sides = []
    for picture in pictures[:: max(1, len(pictures) // 20)]:
        with suppress(UnreadableFileError):
            sides.append(max(image_size(picture)))
    return bool(sides) and median(sides) <= MAX_PATCH_PX
