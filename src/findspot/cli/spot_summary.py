"""What ``findspot spot`` shows a person: a progress bar, and a line for each source."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from findspot.cli.console import printable, progress_bars
from findspot.media.video import duration_s
from findspot.progress import Progress, Step

if TYPE_CHECKING:
    from findspot.spotting.following.steering import Signal
    from findspot.spotting.results import Result
    from findspot.spotting.runs.run import Listener, Run

_LIVE_PERIOD_S = 1.0


@contextmanager
def summaries(run: Run) -> Iterator[Listener]:
    """A listener that prints a line for each photo, each video, and each second of a live source."""
    with ExitStack() as stack:
        summary = _Summary(stack, live=bool(run.live))
        yield summary.add
        summary.finish()


class _Summary:
    def __init__(self, bar_scope: ExitStack, *, live: bool) -> None:
        self._bar_scope, self._live = bar_scope, live
        self._printed_s = -_LIVE_PERIOD_S
        self._video: str | None = None
        self._frames = self._tracks = 0
        self._totals: Counter[str] = Counter()

    def add(self, result: Result, signal: Signal | None) -> None:
        if result.clip != self._video:
            self.finish()
        if result.time_s is None:
            print(f"{printable(result.source)}: {_describe(result, signal)}", flush=True)
        elif not self._live:
            self._add_frame(result, result.time_s)
        elif result.status != "ok" or time.monotonic() - self._printed_s >= _LIVE_PERIOD_S:
            self._printed_s = time.monotonic()
            print(f"{result.time_s:.1f} s: {_describe(result, signal)}", flush=True)

    def finish(self) -> None:
        if self._video is not None:
            self._progress(Step("seconds", self._done_s, self._done_s))
            self._bar_scope.close()
            means = ", ".join(f"{name} {total / self._frames:.1f}" for name, total in self._totals.items())
            line = f"{self._frames} frames, {self._tracks} tracks; per frame: {means or 'nothing found'}"
            print(f"{printable(self._video)}: {line}", flush=True)
        self._video = None

    def _add_frame(self, result: Result, time_s: float) -> None:
        if self._video is None:
            self._video, self._frames, self._tracks, self._totals = str(result.clip), 0, 0, Counter()
            self._progress: Progress = self._bar_scope.enter_context(progress_bars())
            is_video = result.clip == result.source
            self._total_s = round(duration_s(self._video, quick=True) or 0) or None if is_video else None
        self._frames, self._done_s = self._frames + 1, round(time_s)
        self._totals.update(_counts(result))
        if result.objects and result.objects.tracks is not None:
            self._tracks = max(self._tracks, int(result.objects.tracks.max()))
        self._progress(Step("seconds", self._done_s, self._total_s))


def _counts(result: Result) -> dict[str, int]:
    return (result.counts or {}) | Counter(f"{area.class_name} areas" for area in result.areas or ())


def _describe(result: Result, signal: Signal | None) -> str:
    if result.status != "ok":
        return "no signal"
    notes = [f"{name} {count}" for name, count in _counts(result).items()]
    if result.ground:
        nearest = result.ground.nearest_m.items()
        notes += [f"nearest {name} {metres:.1f} m" for name, metres in nearest if metres is not None]
    if signal:
        notes.append("target at {:+.2f}, {:+.2f}".format(*signal.error) if signal.error else "target lost")
    return ", ".join(notes) or "nothing found"
