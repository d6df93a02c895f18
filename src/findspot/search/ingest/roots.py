"""The indexed folders: listing one, and knowing it again when it has moved or overlaps another."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from findspot.errors import SCHEME, FindspotError
from findspot.files import PathLike
from findspot.media.clutter import is_excluded
from findspot.media.folders import list_folder
from findspot.provenance import content_hash
from findspot.search.store.database import Store
from findspot.search.store.files import Root, all_roots
from findspot.search.store.presence import is_present

logger = logging.getLogger(__name__)

_FILES_COMPARED = 5


@dataclass(frozen=True)
class Listing:
    """What the folder ``root`` holds, by each file's path below it.

    Attributes:
        files: The pictures and videos.
        passed_over: The reason why each other file or folder is left out.
        summary: Those, counted and named in one line.
    """

    root: Path
    files: dict[str, Path]
    passed_over: dict[str, str]
    summary: str

    @classmethod
    def of(cls, folder: PathLike, *, without: Path, exclude: Sequence[str] = ()) -> Listing:
        """List a folder ``without`` the index's own. A missing or empty one is an error."""
        root = local_path(folder).resolve()
        if root.is_file():
            raise FindspotError(f"{folder} is a file: give the folder that holds it")
        if not root.is_dir():
            raise FindspotError(f"{folder} is not a folder: check the path, and that its drive is mounted")
        lead = len(str(root / "_")) - 1
        own = f"{without.resolve()}{os.sep}"
        if f"{root}{os.sep}".startswith(own):
            raise FindspotError(f"{folder} lies in the index's own folder: give the index a path of its own")

        def by_name(paths: list[Path]) -> dict[str, Path]:
            return {
                str(path)[lead:].replace(os.sep, "/"): path for path in paths if not str(path).startswith(own)
            }

        found = list_folder(root, exclude=exclude)
        if not (files := by_name(found.files)):
            raise FindspotError(
                f"{folder} holds no pictures or videos: {found.summary or 'check that its drive is mounted'}"
            )
        reasons = {name: reason for reason, paths in found.passed_over.items() for name in by_name(paths)}
        return cls(root, files, reasons, found.summary if reasons else "")


def local_path(given: PathLike) -> Path:
    """A file or folder. A network address is refused before any call can put its password into an error."""
    if SCHEME.match(os.fspath(given)):
        raise FindspotError(f"{os.fspath(given)} is a network address: an index takes files and folders")
    return Path(given)


def claim_root(store: Store, listing: Listing, *, tile: bool) -> Root:
    """The listed folder's root: its own, one that has moved there, or a new one."""
    roots = all_roots(store)
    root = roots.get(listing.root) or _moved_here(roots, listing)
    with store.transaction():
        root = root or Root.add(store, listing.root)
        root.update(listing.root, tile=tile)
        for folder, other in roots.items():
            # Where roots overlap, a file belongs to the one indexed last, so that it is never listed twice.
            if other is not root and (
                folder.is_relative_to(listing.root) or listing.root.is_relative_to(folder)
            ):
                for name in other.records():
                    if (folder / name).is_relative_to(listing.root):
                        other.hand_over(name, root, (folder / name).relative_to(listing.root).as_posix())
                other.drop([])
    return root


def unlisted_but_judged(listing: Listing, root: Root) -> dict[str, Path]:
    """The files that exist and that people judged, but that the listing leaves out and has no copy of."""
    names = [name for name in root.judged() if name not in listing.files and (listing.root / name).is_file()]
    records = root.records() if names else {}
    listed = {record.sha256 for name, record in records.items() if name in listing.files}
    return {name: listing.root / name for name in names if records[name].sha256 not in listed}


def with_judged_files(listing: Listing, root: Root) -> Listing:
    """A listing with the judged files that only the built-in rules leave out, since nobody could bring those back."""
    patterns = root.exclusions
    kept = {
        name: path
        for name, path in unlisted_but_judged(listing, root).items()
        if not any(is_excluded(part, patterns) for part in (path, *path.parents[: name.count("/")]))
    }
    reasons = {name: reason for name, reason in listing.passed_over.items() if name not in kept}
    return replace(listing, files=listing.files | kept, passed_over=reasons)


def _moved_here(roots: dict[Path, Root], listing: Listing) -> Root | None:
    """The root that has left its place and most of whose files are in the listing, as a sample confirms."""
    for folder, root in roots.items():
        if is_present(folder):
            continue
        known = {name: record.sha256 for name, record in root.records().items() if not record.gone}
        shared = [name for name in known if name in listing.files]
        sample = shared[:: max(1, len(shared) // _FILES_COMPARED)]
        with suppress(OSError):
            same = (content_hash(listing.files[name]) == known[name] for name in sample)
            if 2 * len(shared) > len(known) and 2 * sum(same) > len(sample):
                logger.info("%s has moved to %s", folder, listing.root)
                return root
    return None
