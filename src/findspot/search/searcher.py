"""Answering searches, with the networks and caches kept warm."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from findspot.boxes import Box
from findspot.errors import FindspotError
from findspot.media.stills import Still
from findspot.search.ranking.collection import Collection
from findspot.search.ranking.hits import Appearances
from findspot.search.request import Request
from findspot.search.results import Example, Hit, SaliencyMaps
from findspot.search.store.database import Store
from findspot.search.store.items import one_item
from findspot.search.store.publishing import load, state_of

if TYPE_CHECKING:
    from findspot.search.ranking.query import Query
    from findspot.search.ranking.ranker import Ranking
    from findspot.search.verification.encoder import Encoder

_MEMBERS_AS_EXAMPLES = 4
_JUDGEMENTS_AS_EXAMPLES = 12
"""Of each kind, the latest. Older ones still decide their own hit."""


class Searcher:
    """Searches one store, from any number of threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loading_collection, self._loading_encoder = threading.Lock(), threading.Lock()
        self._collection: tuple[object, Collection] | None = None
        self._encoder: tuple[object, Encoder] | None = None
        self._ranking: tuple[object, Ranking] | None = None

    def collection(self) -> Collection:
        """The collection as last published."""
        with self._loading_collection:
            state = state_of(self._store)
            if self._collection is None or self._collection[0] != state:
                self._collection = state, load(self._store)
            return self._collection[1]

    def encoder(self) -> Encoder:
        """The index's networks."""
        from findspot.search.verification.encoder import Encoder

        with self._loading_encoder:
            settings = self._store.settings()
            if self._encoder is None or self._encoder[0] != settings:
                self._store.check_fingerprint(settings)
                self._encoder = settings, Encoder(settings)
            return self._encoder[1]

    def warm_up(self) -> None:
        """Load the caches and the networks."""
        collection, embedder = self.collection(), self.encoder().embedder
        embedder.backbone()
        if len(collection) and collection.ranker.has_embeddings:
            embedder.image_tower()
            embedder.text_tower()

    def search(self, request: Request, top: int | None, *, verify: bool = True) -> list[Hit]:
        """The best ``top`` hits or, with None, all whose verdict is yes or unsure."""
        collection = self.collection()
        rows = (
            None if request.within is None else np.flatnonzero(np.isin(collection.item_ids, request.within))
        )
        if not len(collection if rows is None else rows):
            return []
        words = self._words(collection, request.text)
        members = {member.item_id: member.box for member in request.members}
        examples = [self._query(collection, example) for example in request.examples]
        examples += _stored(collection, members.items(), _MEMBERS_AS_EXAMPLES)
        accepted, rejected = (
            _stored(
                collection,
                [(one.item_id, one.box) for one in request.judgements if one.accepted == kind],
                _JUDGEMENTS_AS_EXAMPLES,
            )
            for kind in (True, False)
        )
        ranking = self._ranked(collection, examples + accepted, rejected, words, rows)
        top = top and min(top, 2**31 - 1)
        if top and not verify:
            appearances = Appearances(self._store, collection, ranking, request)
            hits: Iterable[Hit] = (hit for appearance in appearances.best_first() for hit in appearance.hits)
        else:
            hits = self._verified(collection, ranking, request, words, top)
        return [replace(hit, rank=rank) for rank, hit in enumerate(islice(hits, top), 1)]

    def order(self, example: Example) -> np.ndarray:
        """Item ids, each at the place of its best row."""
        collection = self.collection()
        if not len(collection):
            return collection.item_ids
        item_ids = collection.item_ids[collection.ranker.rank([self._query(collection, example)]).rows]
        return item_ids[np.sort(np.unique(item_ids, return_index=True)[1])]

    def picture(self, item_id: int, at_least_px: int | None = None) -> np.ndarray:
        """An item's pixels, from the original."""
        item = one_item(self._store, item_id)
        return Still(item.file, item.time_s).load(at_least_px=at_least_px)

    def saliency(self, item_id: int) -> SaliencyMaps:
        """The maps of an item's whole picture."""
        collection = self.collection()
        for row in collection.rows_of(one_item(self._store, item_id).item_id):
            return SaliencyMaps(*collection.ranker.saliency(int(row)))
        raise FindspotError(f"item {item_id} has no maps until `findspot index` has run to its end")

    def _ranked(
        self,
        collection: Collection,
        wanted: list[Query],
        rejected: list[Query],
        words: np.ndarray | None,
        rows: np.ndarray | None,
    ) -> Ranking:
        """The latest is kept, as a search without verdicts is often followed by the same with them."""
        arrays = [
            words,
            rows,
            *(array for one in wanted + rejected for array in (one.vectors, one.embedding)),
        ]
        key = collection, len(wanted), [array if array is None else array.tobytes() for array in arrays]
        latest = self._ranking
        if latest is None or latest[0] != key:
            with self._store.transaction(write=False):  # Or each of some 500 reads would lock the file anew.
                latest = key, collection.ranker.rank(wanted, rejected, words=words, within=rows)
            self._ranking = latest
        return latest[1]

    def _verified(
        self,
        collection: Collection,
        ranking: Ranking,
        request: Request,
        words: np.ndarray | None,
        top: int | None,
    ) -> Iterable[Hit]:
        from findspot.search.closeups.finder import CloserLook, merged
        from findspot.search.verification.verdicts import Verdicts

        closer = CloserLook(self.encoder(), collection, ranking, request)
        small = closer.hits(for_all=top is None)
        appearances = Appearances(self._store, collection, ranking, request, closer.covered)
        verdicts = Verdicts(self._store, self.encoder(), collection, ranking, request, words)
        hits = verdicts.on_best(appearances, top) if top else verdicts.on_all(appearances)
        return merged(small, hits, top) if small else hits

    def _words(self, collection: Collection, text: str | None) -> np.ndarray | None:
        if text is None:
            return None
        if not collection.ranker.has_embeddings:
            raise FindspotError(
                f"{self._store.folder} cannot be searched by words yet: run `findspot index FOLDER --words` on it"
            )
        return self.encoder().words(text)

    def _query(self, collection: Collection, example: Example) -> Query:
        """An example of a ``Request`` as a query: from its pixels, or from an item's summary."""
        if isinstance(example.image, np.ndarray):
            return self.encoder().query(example.image, example.box, collection.ranker.has_embeddings)
        assert isinstance(example.image, int | np.integer) and example.box is not None
        for query in _stored(collection, [(int(example.image), example.box)], 1):
            return query
        raise FindspotError(f"item {example.image} is out of reach, and `findspot index` has not finished it")


def _stored(collection: Collection, regions: Iterable[tuple[int, Box]], most: int) -> list[Query]:
    """Queries from the summaries of the first regions that are in the collection."""
    places = filter(None, (collection.locate(item_id, box) for item_id, box in regions))
    return [collection.ranker.query(row, fractions) for row, fractions in islice(places, most)]
