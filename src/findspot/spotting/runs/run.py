"""A whole run: several sources, one after another, with their results kept in a folder."""

from __future__ import annotations

import logging
import math
import shutil
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from findspot.errors import FindspotError, UnreadableFileError
from findspot.media.addresses import is_live
from findspot.media.folders import files_of, is_image
from findspot.media.streams import live_name
from findspot.spotting.following.steering import Signal, Steering
from findspot.spotting.results import Result
from findspot.spotting.runs.flight import Flight, Steer
from findspot.spotting.runs.names import output_stems, recording_name
from findspot.spotting.runs.outputs import Outputs, check_outputs
from findspot.spotting.settings import check_fps
from findspot.spotting.sources import clips_of
from findspot.spotting.spotter import PoseSource, Spotter, log_skipped
from findspot.telemetry.pose import PoseParts, checked_parts

if TYPE_CHECKING:
    from findspot.labels.prelabels import LabelFormat, PrelabelWriter

logger = logging.getLogger(__name__)

Listener = Callable[[Result, Signal | None], None]

_LIVE_LABEL_PERIOD_S = 1.0
_FIRST_TELEMETRY_S = 3.0
_RESERVE_BYTES = 100_000_000
"""A live recording ends with this much of the disk left, since finishing its files takes room."""


class Run:
    """Checks every source first, so that a mistyped last one does not end an hour's work.

    Args:
        sources: Photos, videos and folders, or one stream or camera.
        folder: Where overlays, JSON Lines and GeoJSON go. Without it nothing is written.
        exclude: Glob patterns of files and subfolders to leave out of folders.
        fps: Runs the pictures of each folder as one clip at this rate.
        pose: Parts that complete or correct each picture's recorded pose.
        margin_m: The safety margin around findings in the GeoJSON.
        flight: A flight controller that gives the pose of a live source.
        labels: The format in which the findings are also written as a dataset, to be corrected by hand.
        labels_every_s: Label one frame in each such period. By default all of a file, and one a second live.

    Attributes:
        files: The files that will be read.
        frames: How many pictures have been looked at.
        skipped: How many files could not be read.
        labels_folder: Where the dataset goes.
        live: The stream or camera, if that is the source.
    """

    def __init__(
        self,
        sources: Sequence[str],
        *,
        folder: Path | None = None,
        exclude: Sequence[str] = (),
        fps: float | None = None,
        pose: PoseParts | None = None,
        margin_m: float | None = None,
        steering: Steering | None = None,
        flight: Flight | None = None,
        labels: LabelFormat | None = None,
        labels_every_s: float | None = None,
    ) -> None:
        if margin_m:
            from findspot.ground.findings import check_margin

            check_margin(margin_m)
        check_fps(fps)
        if margin_m and folder is None:
            raise FindspotError("the margin is drawn in the GeoJSON: name a folder for it with -o")
        if labels and folder is None:
            raise FindspotError("labels are written to files: name a folder for them with -o")
        if labels_every_s is not None and not (labels and 0 <= labels_every_s < math.inf):
            raise FindspotError("--labels-every takes 0 or more seconds, and goes with --labels")
        self._folder, self._margin_m, self._steering = folder, margin_m or 0, steering
        self._pose, self._fps = checked_parts(pose or {}), fps
        self._flight = flight or Flight()
        self._steer: Steer | None = None
        self._wants_ground = bool(pose or self._flight.address) or margin_m is not None
        self.live = next(filter(is_live, sources), None)
        self._flight.check(is_live=bool(self.live), has_target=steering is not None)
        if self.live and len(sources) > 1:
            raise FindspotError(f"{live_name(self.live)} never ends: give a live source a run of its own")
        names = {} if self.live else _files_and_names(sources, exclude)
        self.files = list(names)
        if fps and not any(map(is_image, self.files)):
            raise FindspotError(
                "a frame rate is for numbered pictures: videos and streams have their own times"
            )
        wanted = {clip: _clip_name(Path(clip), own[0], names) for clip, own in clips_of(names, fps).items()}
        if folder and self.live:
            wanted = {live_name(self.live): recording_name(folder, live_name(self.live))}
        self._stems = output_stems(folder, wanted, self.files) if folder else {}
        for clip, stem in self._stems.items():
            check_outputs(stem, is_clip=bool(self.live or fps) or not is_image(clip))
        prefix = f"{wanted[live_name(self.live)]}." if folder and self.live else ""
        self.labels_folder = folder / f"{prefix}labels-{labels}" if folder and labels else None
        self._labels, self._names, self._clip_names = labels, names, wanted
        self._label_period_s = (
            _LIVE_LABEL_PERIOD_S * bool(self.live) if labels_every_s is None else labels_every_s
        )
        self._labelled: tuple[str | None, float] | None = None
        self._stopping = False
        self.frames = self.skipped = 0

    def stop(self) -> None:
        """End the source under way after its next result, and keep its files. Safe in a signal handler."""
        self._stopping = True

    def start(self, spotter: Spotter, listener: Listener) -> None:
        """Pass each result to ``listener``. Unreadable files are logged and skipped, unless all are."""
        with ExitStack() as whole_run:
            labels = self._prelabels(spotter, whole_run)
            pose, self._steer = whole_run.enter_context(self._flight.connected(self._pose))
            results = whole_run.enter_context(closing(self._results(spotter, pose)))
            for source, group in groupby(results, lambda result: str(result.clip or result.source)):
                stem = self._stems[source] if self._folder else None
                with Outputs(stem, self._margin_m, spotter.threads) if stem else nullcontext() as outputs:
                    try:
                        self._follow(group, listener, outputs, labels)
                    except Exception:
                        if self.live and outputs:
                            outputs.close()  # Whatever went wrong, what was recorded cannot be had again.
                        raise
                if self._stopping:
                    return
        if not self.frames:
            raise FindspotError("nothing could be read")

    def _prelabels(self, spotter: Spotter, stack: ExitStack) -> PrelabelWriter | None:
        if not (self.labels_folder and self._labels):
            return None
        from findspot.labels.prelabels import PrelabelWriter

        kinds = (one.kind for info in spotter.models for one in info.classes)
        areas = [name for name, kind in zip(spotter.classes, kinds, strict=True) if kind == "area"]
        return stack.enter_context(
            PrelabelWriter(self.labels_folder, self._labels, spotter.classes, areas=areas)
        )

    def _label(self, labels: PrelabelWriter, result: Result) -> None:
        """Every photo, and the first frame in each period of a clip."""
        if result.image is None or result.objects is None or result.areas is None:
            return
        if self._label_period_s and result.time_s is not None:
            period = result.clip, (result.time_s + 1e-6) // self._label_period_s
            if period == self._labelled:
                return
            self._labelled = period
        found = result.image, result.objects, result.areas
        if result.clip == result.source:
            labels.add(self._clip_names[str(result.clip)], *found, frame=result.frame)
        else:
            labels.add(self._names[Path(str(result.source))], *found, original=result.source)

    def _results(self, spotter: Spotter, pose: PoseSource) -> Generator[Result]:
        if self.live:
            return spotter.stream(self.live, pose)
        skipped = self._skip if len(self.files) > 1 else None
        return spotter.stream_files(self.files, pose, skipped, fps=self._fps)

    def _skip(self, error: UnreadableFileError) -> None:
        self.skipped += 1
        log_skipped(error)

    def _follow(
        self,
        results: Iterable[Result],
        listener: Listener,
        outputs: Outputs | None,
        labels: PrelabelWriter | None,
    ) -> None:
        warned = False
        try:
            for result in results:
                self.frames += result.status == "ok"
                signal = self._steering.update(result) if self._steering else None
                if self._steer and signal:
                    self._steer(signal)
                too_soon = self._flight.address and (result.time_s or 0) < _FIRST_TELEMETRY_S
                if result.status == "ok" and result.pose_missing and not (warned or too_soon):
                    # Phones record a position too, but only drones a height above the ground or a pitch.
                    warned = self._wants_ground or not {"height_m", "pitch_deg"} <= {*result.pose_missing}
                    if warned:
                        _warn_of_pose(result)
                listener(result, signal)
                if outputs:
                    outputs.add(result, signal)
                    if labels:
                        self._label(labels, result)
                    if self.live and self._folder and shutil.disk_usage(self._folder).free < _RESERVE_BYTES:
                        logger.warning(
                            "%s is nearly full: the recording ends, and spotting goes on", self._folder
                        )
                        outputs.close()
                        outputs = None
                if self._stopping:
                    return
        except BrokenPipeError:
            if not self.live:
                raise
            self.stop()  # The reader has gone, which is one way to end a live run.


def _files_and_names(sources: Sequence[str], exclude: Sequence[str]) -> dict[Path, Path]:
    """Each file once, with its path below the folder that was named, less the suffix."""
    names: dict[Path, Path] = {}
    for source in sources:
        for file in files_of(source, exclude=exclude):
            below = Path(file.name) if file == Path(source) else file.relative_to(source)
            names.setdefault(file, below.with_suffix(""))
    return names


def _clip_name(clip: Path, first_file: Path, names: dict[Path, Path]) -> Path:
    """A file's own name, or for numbered frames their folder's."""
    if clip == first_file:
        return names[clip]
    folder = names[first_file].parent
    return folder if folder.name else Path(clip.resolve().name or "frames")


def _warn_of_pose(result: Result) -> None:
    when = f" at {result.time_s:.2f} s" if result.time_s else ""
    missing = ", ".join(result.pose_missing)
    logger.warning("%s: no ground positions%s: the pose lacks %s (see --pose)", result.source, when, missing)
