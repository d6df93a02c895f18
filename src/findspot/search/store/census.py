"""Counting what an index holds, what it left out and what it holds twice."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from findspot.search.info import IndexInfo, RootInfo
from findspot.search.store.database import Store, from_blob
from findspot.search.store.files import all_roots
from findspot.search.store.migration import FORMAT_VERSION
from findspot.search.store.presence import is_present
from findspot.search.store.publishing import is_finished
from findspot.search.store.rows import EMBEDDED, JOINED, LIVE

_FILES = "SELECT count(*) - ifnull(sum(gone), 0), ifnull(sum(gone), 0) FROM files WHERE root_id = ?"


def census(store: Store, objects: int) -> IndexInfo:
    """Describe an index that lists that many ``objects``."""
    with store.transaction(write=False):
        ((photos, videos, frames, video_s, dated, placed, first, last),) = store.sql(
            "SELECT count(*) - count(time_s), count(DISTINCT CASE WHEN time_s NOT NULL THEN content_id END), "
            "count(time_s), total(end_s - start_s), count(captured), count(latitude), min(captured), max(captured) "
            f"FROM items LEFT JOIN captures ON item_id = id WHERE {LIVE}"
        )
        live = f"SELECT count(*) FROM {JOINED} WHERE {LIVE}"
        roots = []
        for folder, own in sorted(all_roots(store).items()):
            ((files, gone),) = store.sql(_FILES, own.id)
            roots.append(
                RootInfo(str(folder), is_present(folder), own.tiled, files, gone, tuple(own.exclusions))
            )
        failed, passed_over = [], defaultdict(list)
        for root, path, has_failed, reason in store.sql(
            "SELECT roots.path, omissions.path, failed_stamp NOT NULL, reason "
            "FROM omissions JOIN roots ON id = root_id ORDER BY 1, 2"
        ):
            if has_failed:
                failed.append(from_blob(reason))
            else:
                passed_over[from_blob(reason)].append(_whole(root, path))
        copies = defaultdict(list)
        for content_id, root, path in store.sql(
            "SELECT content_id, roots.path, files.path FROM files JOIN roots ON id = root_id WHERE NOT gone AND "
            "content_id IN (SELECT content_id FROM files WHERE NOT gone GROUP BY 1 HAVING count(*) > 1) "
            "ORDER BY root_id, length(files.path), files.path"
        ):
            copies[content_id].append(_whole(root, path))
        return IndexInfo(
            path=str(store.folder),
            format=FORMAT_VERSION,
            size_bytes=sum(file.stat().st_size for file in store.folder.glob("[ci]*") if file.is_file()),
            finished=is_finished(store),
            settings=store.settings(),
            roots=tuple(roots),
            photos=photos,
            videos=videos,
            frames=frames,
            video_s=round(video_s, 3),
            tiles=store.value(live) - photos - frames,
            without_words=store.value(f"{live} AND NOT {EMBEDDED}"),
            dated=dated,
            placed=placed,
            captured=first and (first, last),
            objects=objects,
            verdicts=store.value("SELECT count(*) FROM verdicts"),
            failed=tuple(failed),
            passed_over={reason: tuple(paths) for reason, paths in passed_over.items()},
            duplicates=tuple(map(tuple, copies.values())),
        )


def _whole(root: bytes, path: bytes) -> str:
    return str(Path(from_blob(root), from_blob(path)))
