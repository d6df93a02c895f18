"""Running the networks on a search's examples, words and hits, and remembering the latest results."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from findspot.backbones.backbone import Features
from findspot.boxes import Box
from findspot.media.stills import Still
from findspot.runtime import usable_cores
from findspot.search.cropping import crop
from findspot.search.ingest import embedder
from findspot.search.ranking.query import Query
from findspot.search.results import Item
from findspot.search.settings import IndexSettings
from findspot.search.verification.geometry import CROP_SIDE_PX, CropFeatures

T = TypeVar("T")
_REMEMBERED = 256


class Encoder:
    """The page asks for each search twice, and again after every judgement. Safe across threads."""

    def __init__(self, settings: IndexSettings) -> None:
        # Two networks or several crops run at once, which is quicker than splitting each among all cores.
        self.embedder = embedder.Embedder(settings, threads=max(usable_cores() // 2, 1))
        self._results: OrderedDict[Hashable, Any] = OrderedDict()
        self._turn = threading.Lock()

    def words(self, text: str) -> np.ndarray:
        """A text's embedding."""
        return self.remembered(text, lambda: self.embedder.words(text))

    def query(self, image: np.ndarray, box: Box | None, with_siglip: bool) -> Query:
        """An example, as the ranker needs it."""
        pixels = crop(image, box)
        with ThreadPoolExecutor(1) as pool:
            embedding = pool.submit(self.embedding, pixels) if with_siglip else None
            query = self.remembered(
                ("query", digest(pixels), box is None),
                lambda: self.embedder.query_from(partial(self._seen, pixels), boxed=box is not None),
            )
        return replace(query, embedding=embedding.result()) if embedding else query

    def embedding(self, pixels: np.ndarray) -> np.ndarray:
        """SigLIP's vector of an example's crop."""
        return self.remembered(("embedding", digest(pixels)), lambda: self.embedder.example(pixels))

    def features(self, pixels: np.ndarray) -> CropFeatures:
        """The backbone's features of an example's crop."""
        return self.remembered(
            ("features", digest(pixels)), lambda: CropFeatures.of(self._seen(pixels, CROP_SIDE_PX), pixels)
        )

    def features_in(self, item: Item, box: Box, side_px: int) -> CropFeatures:
        """The backbone's features of a box in an original."""
        return self.remembered(
            (item.item_id, box, side_px), lambda: self.hit_features(read_crop(item, box), side_px)
        )

    def hit_features(self, pixels: np.ndarray, side_px: int = CROP_SIDE_PX) -> CropFeatures:
        """The backbone's features of a hit's crop, which are not remembered."""
        return CropFeatures.of(self.embedder.backbone().features(pixels, side_px), pixels)

    def _seen(self, pixels: np.ndarray, side_px: int) -> Features:
        """The ranker and the verifier share an example's pass at the size that both use."""
        run = partial(self.embedder.backbone().features, pixels, side_px)
        return self.remembered(("seen", digest(pixels)), run) if side_px == CROP_SIDE_PX else run()

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What ``compute`` gave for this key lately, or gives now."""
        with self._turn:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key]
        result = compute()
        with self._turn:
            self._results[key] = result
            if len(self._results) > _REMEMBERED:
                self._results.popitem(last=False)
        return result


def read_crop(item: Item, box: Box) -> np.ndarray:
    """A box of an original, which is decoded no larger than the networks can use."""
    needed_px = math.ceil(max(item.size_wh) * CROP_SIDE_PX / max(box[2] - box[0], box[3] - box[1], 1))
    image = Still(item.file, item.time_s).load(at_least_px=needed_px)
    edges = np.reshape(box, (2, 2)) * image.shape[1::-1] / item.size_wh
    (x1, y1), (x2, y2) = np.floor(edges[0]).astype(int).clip(0), np.ceil(edges[1]).astype(int)
    return image[y1:y2, x1:x2]


def digest(pixels: np.ndarray) -> tuple[object, ...]:
    """Equal for equal pixels."""
    return pixels.shape, hashlib.sha256(np.ascontiguousarray(pixels).data).digest()
