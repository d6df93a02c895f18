"""The costly step: pictures become summaries, and examples become queries."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from findspot.backbones.backbone import Backbone, Features
from findspot.backbones.siglip import ImageTower, TextTower, on_word_axes, telling
from findspot.discovery.parts import Parts, merge_labels
from findspot.discovery.threads import one_blas_thread
from findspot.discovery.vectors import unit
from findspot.errors import FindspotError
from findspot.search.cropping import crop
from findspot.search.ranking.embeddings import SEGMENTS
from findspot.search.ranking.query import Query
from findspot.search.settings import IndexSettings
from findspot.search.store.summary import encode, part_limit

T = TypeVar("T")
_QUERY_SIDE_PX = 224
_RETRY_AFTER_S = 10


class _Once(Generic[T]):
    """Loads on the first call. A failure is kept for a while, or every waiting thread would repeat the download."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._loaded: T | None = None
        self._failure: tuple[FindspotError, float] | None = None

    def __call__(self) -> T:
        with self._lock:
            if self._loaded is None:
                if self._failure and time.monotonic() < self._failure[1]:
                    raise self._failure[0]
                try:
                    self._loaded = self._load()
                except FindspotError as error:
                    self._failure = error, time.monotonic() + _RETRY_AFTER_S
                    raise
            return self._loaded


class Embedder:
    """Safe to call from several threads. One single-threaded call per core is the fastest way to index.

    Each network is loaded when it is first needed.

    >>> embedder = Embedder(IndexSettings(), threads=1)
    >>> summary, embedding = embedder.summarize(image), embedder.embed(image)
    """

    def __init__(self, settings: IndexSettings, threads: int | None = None) -> None:
        self.settings = settings
        self.backbone = _Once(partial(Backbone, settings, threads=threads))
        self.image_tower = _Once(partial(ImageTower, settings.precision, threads=threads))
        self.text_tower = _Once(partial(TextTower, settings.precision, threads=threads))

    def summarize(self, image: np.ndarray) -> bytes:
        """What the index keeps of an upright RGB uint8 picture."""
        return encode(_parts(self.backbone().features(image, self.settings.long_side_px)))

    @one_blas_thread()
    def embed(self, image: np.ndarray) -> bytes:
        """SigLIP's embeddings of the whole picture and of its segments, in the form of a summary."""
        tower = self.image_tower()
        tokens = tower.tokens(image, self.settings.embedding_side_px)
        labels = merge_labels(unit(tokens.reshape(-1, tokens.shape[-1])), SEGMENTS).reshape(tokens.shape[:2])
        masks = labels == np.arange(labels.max() + 1)[:, None, None]
        vectors = on_word_axes(tower.pool(tokens, np.concatenate([masks, np.ones_like(masks[:1])])))
        return encode(Parts(vectors[:-1], labels, vectors[-1]))

    def example(self, pixels: np.ndarray) -> np.ndarray:
        """SigLIP's ``telling`` vector of an example's crop."""
        return telling(on_word_axes(self.image_tower().embed(pixels)))

    def words(self, text: str) -> np.ndarray:
        """SigLIP's vector of a text."""
        return on_word_axes(self.text_tower().embed(text))

    def query(self, image: np.ndarray, box: Sequence[float] | None = None) -> Query:
        """The example inside ``box`` (x1, y1, x2, y2 in pixels), or the whole picture."""
        return self.query_from(partial(self.backbone().features, crop(image, box)), boxed=box is not None)

    @one_blas_thread()
    def query_from(self, features_at: Callable[[int], Features], *, boxed: bool) -> Query:
        """An example from its features at two long sides, since in the collection it may be large or small."""
        side_px = self.settings.long_side_px
        if boxed:
            side_px = max(side_px // 2, min(side_px, _QUERY_SIDE_PX))
        return Query.of([_parts(features_at(side)) for side in (side_px, side_px // 2)])


@one_blas_thread()
def _parts(features: Features) -> Parts:
    return Parts.of(features.cells, features.whole, limit=part_limit(len(features.whole)))
