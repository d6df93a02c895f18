"""``Index``: a collection of photos and footage to search by example, and the objects that recur in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from findspot.boxes import Box
from findspot.discovery.parts import Lazy
from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.progress import Progress, Step, silent
from findspot.search.cropping import checked_box, crop
from findspot.search.filters import Filters
from findspot.search.info import IndexInfo, UpdateReport
from findspot.search.ingest import indexer
from findspot.search.ingest.roots import local_path
from findspot.search.lookup import object_queries
from findspot.search.results import (
    DiscoveredObject,
    Example,
    Hit,
    Item,
    Member,
    Region,
    SaliencyMaps,
)
from findspot.search.searcher import Searcher
from findspot.search.settings import IndexSettings
from findspot.search.store import edits, judgements, objects
from findspot.search.store.census import census
from findspot.search.store.database import Store
from findspot.search.store.files import all_roots
from findspot.search.store.items import Selection, one_item
from findspot.search.store.judgements import Judgement
from findspot.search.subjects import Subject, Subjects, crop_of
from findspot.search.timeline import ScreenTime, screen_times

QueryImage = PathLike | np.ndarray | Example | Sequence[Example]

DEFAULT_PATH = Path("findspot.index")
DEFAULT_TOP = 20


class Index:
    """An index on disk. Threads may share one, and it follows what other processes write to it.

    >>> index = Index.build("photos", "findspot.index")
    >>> for hit in index.search("query.jpg", box=(10, 20, 200, 180)):
    ...     print(hit.path, hit.score, hit.box)
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._searcher = Searcher(store)
        self._subjects = Subjects(store)

    @classmethod
    def open(cls, path: PathLike = DEFAULT_PATH, *, create: bool = False) -> Index:
        """Open the index in the folder ``path``. With ``create``, a missing one is made when first used."""
        return cls(Store(local_path(path), create=create))

    @classmethod
    def build(cls, folder: PathLike, path: PathLike = DEFAULT_PATH, **options: Any) -> Index:
        """Open or create the index at ``path``, and ``update`` it from ``folder`` with those ``options``."""
        index = cls.open(path, create=True)
        index.update(folder, **options)
        return index

    def update(
        self,
        folder: PathLike,
        *,
        backbone: str | None = None,
        preset: str | None = None,
        method: str | None = None,
        diffusion: bool | None = None,
        side_px: int | None = None,
        words: bool | None = None,
        exclude: Sequence[str] | None = None,
        tile: bool = False,
        prune: bool = False,
        threads: int | None = None,
        ray: str | None = None,
        progress: Progress = silent,
    ) -> UpdateReport:
        """Add ``folder`` as a root, or catch up with its changes. Only content never seen is embedded.

        A run that is stopped carries on the next time, and until it ends searches see the state before it.
        A folder that holds the files of a root that is no longer in its place becomes that root.

        Args:
            folder: Photos and videos, at any depth. They are only read.
            backbone: This and the next five are the fields of ``IndexSettings``. None keeps the index's own, or
                the default for a new one.
            preset: ``default`` or ``fast``. Like the backbone, it is fixed once pictures are stored.
            method: How pictures are compared. Changing it embeds nothing again.
            diffusion: Whether hits are re-ranked through the collection's graph.
            side_px: The long side at which pictures are seen, in place of the preset's.
            words: Whether SigLIP sees every picture too, for search by words. Stored pictures are given what they lack.
            exclude: Glob patterns of files and folders to leave out. They replace the root's own; None keeps those.
            tile: Also look at large photos and frames in tiles, to find small objects. The root stays tiled.
            prune: Forget the files that have gone from this root, and summaries that no file uses.
            threads: Cores to embed on; by default all.
            ray: The address of a Ray cluster to embed on, whose nodes see ``folder`` at the same path.
            progress: Told how far each stage is.

        Raises:
            FindspotError: The folder is missing or empty, in which case nothing changes; or the settings
                do not fit the stored summaries.
        """
        given = {
            "backbone": backbone,
            "preset": preset,
            "method": method,
            "diffusion": diffusion,
            "side_px": side_px,
            "words": words,
        }
        choices = {name: value for name, value in given.items() if value is not None}
        return indexer.update(
            self._store,
            folder,
            choices,
            exclude=exclude,
            tile=tile,
            prune=prune,
            threads=threads,
            ray=ray,
            progress=progress,
        )

    def is_stale(self, folder: PathLike) -> bool:
        """Whether files in ``folder`` are new, touched or gone since its last ``update``. None is opened."""
        return indexer.is_stale(self._store, folder)

    def forget(self, root: PathLike, *, progress: Progress = silent) -> None:
        """Take a root out of the index, whether or not its folder still exists."""
        indexer.forget(self._store, root, progress)

    def search(
        self,
        image: QueryImage | None = None,
        *,
        box: Box | None = None,
        at_s: float | None = None,
        object_id: int | str | None = None,
        text: str | None = None,
        top: int | None = DEFAULT_TOP,
        where: Filters | None = None,
        verify: bool = True,
    ) -> list[Hit]:
        """Find an object, best hit first. Hits that people accepted or rejected for it refine the search.

        The first five arguments are the *query*, which other methods take too.

        Args:
            image: A picture or video file or an RGB uint8 array that shows the object, or several ``Example``.
            box: Where the object is in a single ``image``, as xyxy in upright pixels.
            at_s: The moment, if ``image`` is a video.
            object_id: The id or name of an object to look for, instead of ``image`` and ``text``.
            text: Words that describe the object, with or without ``image``.
            top: How many hits, if the index holds that many. None gives all whose verdict is yes.
            where: Narrows the search to part of the index.
            verify: False ranks the hits but gives them no verdict, which is quicker.
        """
        if top is not None and top < 1:
            raise FindspotError(f"top is {top}: ask for at least 1 hit")
        subject = self._subjects.of(image, box=box, at_s=at_s, object_id=object_id, text=text)
        hits = self._hits(subject, where, top, verify or top is None)
        if top is None:
            return [replace(hit, rank=rank) for rank, hit in enumerate((hit for hit in hits if hit.match), 1)]
        return hits

    def search_each(self, queries: Iterable[Mapping[str, Any]], **options: Any) -> list[list[Hit]]:
        """``search`` for each query, such as ``{"text": "a kite"}``, with the same ``options``."""
        return [self.search(**query, **options) for query in queries]

    def timeline(
        self, image: QueryImage | None = None, *, where: Filters | None = None, **query: Any
    ) -> list[ScreenTime]:
        """For how long and when each video shows the object of a query; most seconds first."""
        if where and where.kind == "photo":
            raise FindspotError("screen time is measured in videos, and the filter takes only photos")
        where = replace(where or Filters(), kind="video")
        hits = self._hits(self._subjects.of(image, **query), where, None, True)
        return screen_times(Selection(self._store, where).videos(), hits)

    def timelines(
        self,
        queries: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        kept: bool = False,
        where: Filters | None = None,
        progress: Progress = silent,
    ) -> dict[str, list[ScreenTime]]:
        """``timeline`` for each query, by its label; or for every object, or with ``kept`` for people's."""
        queries, found = object_queries(self, kept=kept) if queries is None else queries, {}
        for label, query in queries.items():
            found[label] = self.timeline(**query, where=where)
            progress(Step("Measuring screen time", len(found), len(queries)))
        return found

    def query_crops(self, image: QueryImage | None = None, **query: Any) -> Sequence[np.ndarray | None]:
        """What a query's hits are compared with, in the order that ``Evidence.example`` counts.

        Each is an RGB crop, read when it is asked for, or None if its original is out of reach.
        """
        subject = self._subjects.of(image, **query)
        examples = [*subject.examples, *(Example(m.item_id, m.box) for m in subject.members)]
        return Lazy(lambda example: crop_of(self.picture, example), examples)

    def order(self, image: PathLike | np.ndarray, *, box: Box | None = None) -> np.ndarray:
        """The id of every item, best first, for scoring: no boxes are found and no verdicts apply."""
        return self._searcher.order(self._subjects.of(image, box=box).examples[0])

    def accept(self, hit: Hit | Member, box: Box | None = None) -> None:
        """Make a hit or a member a sure appearance of its object, and a further example. ``box`` corrects its box."""
        self._judge(hit, hit.box if box is None else box, True)

    def reject(self, hit: Hit | Member) -> None:
        """Leave a hit or a member out of its object from now on, and rank what resembles it lower."""
        self._judge(hit, hit.box, False)

    def withdraw(self, hit: Hit | Member) -> None:
        """Undo ``accept`` or ``reject``."""
        self._judge(hit, hit.box, None)

    def judge(
        self,
        query: str,
        item_id: int,
        box: Box,
        *,
        accepted: bool | None,
        span_s: tuple[float | None, float | None] = (None, None),
    ) -> None:
        """Accept or reject a hit by its ``query``, ``item_id`` and ``box``; None withdraws the verdict.

        The first verdict on a search saves it as an object. In a video, ``span_s`` is the hit's start and end;
        without it the verdict is on one frame alone.
        """
        with self._store.transaction():
            key = self._subjects.judged_under(query)
            box = checked_box(box, self.item(item_id).size_wh)
            if accepted is None:
                judgements.withdraw(self._store, key, item_id, span_s)
            else:
                self._subjects.save(query)
                judgement = Judgement(item_id, box, accepted, span_s)
                judgements.judge(self._store, self._subjects.judged_under(query), judgement)

    def verdicts(self, query: str) -> list[Judgement]:
        """The accepted and rejected hits of a search, latest first."""
        return judgements.verdicts(self._store, self._subjects.judged_under(query))

    def discover(
        self, *, top: int | None = None, offset: int = 0, kept: bool = False, containing: str = ""
    ) -> list[DiscoveredObject]:
        """The objects that recur, strongest first, then the others that people saved, named or judged.

        It gives ``top`` of them from ``offset``, or all; with ``kept``, only people's; with ``containing``,
        only those with that text in their name. There may be none.
        """
        if not self._store.meta("published"):
            raise self._unfinished()
        if min(offset, top or 0) < 0:
            raise FindspotError("top and offset cannot be negative")
        found = objects.objects(self._store, only_kept=kept, containing=containing)
        return list(islice(islice(found, offset, None), top))

    def object(self, object_id: int | str) -> DiscoveredObject:
        """The object with that id or name."""
        return objects.one_object(self._store, object_id)

    def key(self, image: QueryImage | None = None, **query: Any) -> str:
        """The ``Hit.query`` that a query's hits would have. Nothing is searched."""
        return self._subjects.of(image, **query).key

    def object_of(self, query: str) -> int | None:
        """The id of the object that a hit's ``query`` belongs to, if it has been saved."""
        return self._subjects.object_of(query)

    def save(
        self, image: QueryImage | None = None, *, name: str | None = None, **query: Any
    ) -> DiscoveredObject:
        """Keep a query as an object, with its example crops. If ``name`` is taken, the query joins that object."""
        return self.object(self._subjects.save(self.key(image, **query), name) or 0)

    def name(self, object_id: int | str, name: str | None) -> None:
        """Name an object, or with None take its name away. The name stays as the collection changes."""
        edits.rename(self._store, objects.resolve(self._store, object_id), name)

    def merge(self, into: int | str, *others: int | str) -> DiscoveredObject:
        """Make objects one. It has the first one's id and the first name among them; the other ids lead to it."""
        with self._store.transaction():
            first, *rest = (objects.resolve(self._store, one) for one in (into, *others))
            for other in dict.fromkeys(rest):
                edits.merge(self._store, first, other)
        return self.object(first)

    def split(
        self, object_id: int | str, members: Sequence[Region], name: str | None = None
    ) -> DiscoveredObject:
        """Move some of an object's members to a new object, which is returned."""
        return self.object(edits.split(self._store, objects.resolve(self._store, object_id), members, name))

    def delete(self, object_id: int | str) -> None:
        """Delete an object with its name, examples and verdicts. Discovery does not bring it back."""
        edits.delete(self._store, objects.resolve(self._store, object_id))

    def items(
        self, *, containing: str = "", offset: int = 0, limit: int | None = None, where: Filters | None = None
    ) -> list[Item]:
        """A page of the photos and sampled frames by root, path and time; ``containing`` filters by path."""
        return Selection(self._store, where).page(containing, offset, limit)

    def item(self, item_id: int) -> Item:
        """One item. Of identical files, it names the first that can be reached."""
        return one_item(self._store, item_id)

    def picture(self, item_id: int, *, at_least_px: int | None = None) -> np.ndarray:
        """An item's photo or frame, read from the original, as upright RGB uint8.

        With ``at_least_px`` it may come smaller than ``size_wh``, and sooner, but no smaller than that.

        Raises:
            UnreadableFileError: The original is out of reach.
        """
        return self._searcher.picture(item_id, at_least_px)

    def crop(self, region: Region) -> np.ndarray:
        """The pixels in the box of a hit or a member, at full resolution. It raises as ``picture`` does."""
        return crop(self.picture(region.item_id), region.box)

    def saliency(self, item_id: int) -> SaliencyMaps:
        """An item's feature and object saliency."""
        return self._searcher.saliency(item_id)

    def info(self) -> IndexInfo:
        """What is indexed, what failed or was passed over, and what is duplicated."""
        return census(self._store, sum(1 for _ in objects.objects(self._store)))

    def warm_up(self) -> None:
        """Load the networks and the caches now, so that the first search is as quick as the rest."""
        self._searcher.warm_up()

    @property
    def revision(self) -> tuple[str, str]:
        """Two values that are cheap to poll: one changes with the collection, the other with people's edits."""
        meta = self._store.meta
        return f"{meta('published_cache')} {meta('runs')}", meta("edits") or "0"

    @property
    def path(self) -> Path:
        """The index's folder."""
        return self._store.folder

    @property
    def roots(self) -> list[Path]:
        """The folders that were indexed."""
        return sorted(all_roots(self._store))

    @property
    def settings(self) -> IndexSettings:
        """What the index is made with."""
        return self._store.settings()

    def __len__(self) -> int:
        """The number of photos and sampled frames."""
        return Selection(self._store).count()

    def close(self) -> None:
        """Let go of the index's files."""
        self._searcher = Searcher(self._store)
        self._store.close()

    def __enter__(self) -> Index:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def _hits(self, subject: Subject, where: Filters | None, top: int | None, verify: bool) -> list[Hit]:
        if not (self._store.meta("published") or self._store.has_summaries()):
            raise self._unfinished()
        return self._searcher.search(self._subjects.request(subject, where), top, verify=verify)

    def _judge(self, hit: Hit | Member, box: Box, accepted: bool | None) -> None:
        self.judge(hit.query, hit.item_id, box, accepted=accepted, span_s=(hit.start_s, hit.end_s))

    def _unfinished(self) -> FindspotError:
        return FindspotError(f"{self.path} is not finished: let `findspot index` run to its end")
