"""Screen time: for how long, and when, each video shows an object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from findspot.search.results import Hit, Item

Span = tuple[float, float]


@dataclass(frozen=True)
class ScreenTime:
    """One object in one video. Identical files are one video.

    Attributes:
        item_id: One of its frames.
        duration_s: The length of the video, or of the part of it that passes the filters.
        spans: The start and end in seconds of each stretch whose verdict is yes, in order.
        unsure_spans: Those whose verdict is unsure. They overlap none of ``spans``.
        hits: What those are made of, in order of time, to accept or reject.
    """

    root: str
    path: str
    item_id: int
    duration_s: float
    spans: tuple[Span, ...]
    unsure_spans: tuple[Span, ...]
    hits: tuple[Hit, ...] = field(default=(), repr=False)

    @property
    def file(self) -> Path:
        """The video."""
        return Path(self.root, self.path)

    @property
    def seconds(self) -> float:
        """For how long the object is surely in view."""
        return _length(self.spans)

    @property
    def unsure_seconds(self) -> float:
        """For how much longer it may be."""
        return _length(self.unsure_spans)

    @property
    def share(self) -> float:
        """``seconds`` as a share of ``duration_s``."""
        return round(self.seconds / self.duration_s, 4) if self.duration_s else 0.0

    def record(self) -> dict[str, Any]:
        """The row as plain values, ready for JSON."""
        names = (
            "root",
            "path",
            "item_id",
            "duration_s",
            "spans",
            "unsure_spans",
            "seconds",
            "share",
            "unsure_seconds",
        )
        return {name: getattr(self, name) for name in names}


def screen_times(videos: Iterable[tuple[Item, Iterable[Span]]], hits: Iterable[Hit]) -> list[ScreenTime]:
    """A row for each video, given as one of its frames and the spans to measure; most seconds first."""
    by_file: dict[Path, list[Hit]] = defaultdict(list)
    for hit in hits:
        for file in (hit.file, *hit.copies):
            by_file[file].append(hit)
    rows = []
    for frame, spans in videos:
        own, measured = tuple(sorted(by_file[frame.file], key=_span)), joined(spans)
        # A hit lasts while the object is in view, which may be past a date or a place that was asked for.
        sure, maybe = (
            without(measured, without(measured, joined(_span(hit) for hit in own if hit.verdict == verdict)))
            for verdict in ("yes", "unsure")
        )
        video = frame.root, frame.path, frame.item_id, _length(measured)
        rows.append(ScreenTime(*video, sure, without(maybe, sure), own))
    return sorted(rows, key=lambda row: (-row.seconds, -row.unsure_seconds))


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Spans in order, with those that touch or overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return tuple(result)


def without(spans: tuple[Span, ...], others: tuple[Span, ...]) -> tuple[Span, ...]:
    """The parts of ``spans`` that ``others`` do not cover. Both are ``joined``."""
    result, at = [], 0
    for start, end in spans:
        while at < len(others) and others[at][0] < end:
            result.append((start, others[at][0]))
            start = max(start, others[at][1])
            if start > end:  # It may reach into the next span too.
                break
            at += 1
        result.append((start, end))
    return tuple((start, end) for start, end in result if end > start)


def _span(hit: Hit) -> Span:
    return hit.start_s or 0, hit.end_s or 0


def _length(spans: Iterable[Span]) -> float:
    return round(float(sum(end - start for start, end in spans)), 3)
