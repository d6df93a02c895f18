"""One search, as ``Index`` hands it to the ``Searcher``."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from findspot.search.results import Example, Item, Region
from findspot.search.store.judgements import Judgement


@dataclass(frozen=True, eq=False)
class Request:
    """What to look for, in any mix of ``examples``, ``members`` and ``text``; and where.

    Attributes:
        key: Names the search in its hits.
        files: The files of an item that become hits: those that exist and pass the filters.
        examples: Each holds an RGB array, or an item's id if the original is out of reach. Boxes are checked.
            A frame of a video keeps its time.
        members: An object's appearances, most typical first.
        text: Words that describe it.
        judgements: The hits that people accepted or rejected, latest first.
        rejected: The items to leave out: rejected photos, and every frame of a rejected span.
        within: The only items to consider, or None for all.
    """

    key: str
    files: Callable[[int], list[Item]]
    examples: Sequence[Example] = ()
    members: Sequence[Region] = ()
    text: str | None = None
    judgements: Sequence[Judgement] = ()
    rejected: Set[int] = frozenset()
    within: np.ndarray | None = None
