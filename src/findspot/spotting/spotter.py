"""Runs models over pictures, videos and live streams."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from findspot.detections import Detections
from findspot.errors import FindspotError, UnreadableFileError
from findspot.files import PathLike
from findspot.media.addresses import is_live
from findspot.media.folders import files_of, is_image
from findspot.media.images import ImageSource
from findspot.runtime import usable_cores
from findspot.spotting import sources
from findspot.spotting.following.clips import ClipTracker, Cues
from findspot.spotting.model import Model, model_path
from findspot.spotting.results import Result
from findspot.spotting.scaling.choice import ClipScales, choose
from findspot.spotting.scaling.scaled_model import Findings, ScaledModel
from findspot.spotting.settings import RANGE_M, check_fps, check_settings
from findspot.spotting.sources import CallerFrame, PendingFrame, check_not_address
from findspot.spotting.workers import FrameJob, reuse_frame_memory, run_ahead
from findspot.telemetry.record import GivenPose

logger = logging.getLogger(__name__)

PoseSource = GivenPose | Callable[[float | None], GivenPose]
"""A pose for every frame, or a function from a frame's ``time_s`` to its pose."""
Skipped = Callable[[UnreadableFileError], None]

_MOST_WORKERS = 8


class Spotter:
    """One or more models, ready to run.

    Args:
        model: An ONNX file, or the name of a bundled model.
        also: More models to run on the same pictures. A class name that is taken gains ``#2``, ``#3``...
        threshold: The lowest score kept, in place of each class's own.
        scale: The factor by which pictures are resized for the models. By default each model has its own,
            chosen by the recorded height or the size of what it finds. Results are in the original pixels.
        threads: How many cores to use; all by default.
        range_m: How far from the camera findings are placed on the ground.

    Attributes:
        classes: The names of every model's classes.
        models: What each model's file says of itself.
        provider: The ONNX Runtime provider that runs them.

    >>> spotter = Spotter("players")
    >>> spotter.spot("frame.jpg").counts
    >>> for result in spotter.stream("match.mp4"):
    ...     print(result.time_s, result.objects.tracks)
    """

    def __init__(
        self,
        model: PathLike,
        also: PathLike | Sequence[PathLike] = (),
        *,
        threshold: float | None = None,
        scale: float | None = None,
        threads: int | None = None,
        range_m: float = RANGE_M,
    ) -> None:
        check_settings(threshold, threads, range_m, scale)
        names_given = [model, *([also] if isinstance(also, str | os.PathLike) else also)]
        for name in names_given:
            check_not_address(name, "name the model first")
        reuse_frame_memory()
        self._threshold, self._range_m, self.threads = threshold, range_m, threads or usable_cores()
        self._scale = scale
        models = [Model(name, threads=self.threads) for name in names_given]
        self._loaded = {self.threads: models}
        # Workers load the models again later, when the files may have been retrained or removed.
        self._contents = [model_path(name).read_bytes() for name in names_given]
        self.models, self.provider = tuple(model.info for model in models), models[0].provider
        self.classes: tuple[str, ...] = ()
        self._renamed = []
        for number, info in enumerate(self.models, 1):
            names = [f"{one.name}#{number}" if one.name in self.classes else one.name for one in info.classes]
            classes = tuple(replace(one, name=name) for one, name in zip(info.classes, names, strict=True))
            self._renamed.append(replace(info, classes=classes))
            self.classes += tuple(names)

    def spot(self, image: ImageSource, pose: GivenPose = None, *, bgr: bool = False) -> Result:
        """Look at one picture: a path, an open file, or an RGB uint8 array of height x width x 3.

        ``result.ground`` is set when ``pose`` and the file's EXIF and XMP together give a whole pose.
        With ``bgr``, an array's channels are in OpenCV's order.
        """
        frame = replace(sources.photo(image, bgr=bgr), given=pose)
        return self._placed(
            self._look(self._scaled_models(self.threads), frame, ClipScales(), True)[0], frame
        )

    def stream(
        self,
        source: PathLike | int | Iterable[CallerFrame],
        pose: PoseSource = None,
        *,
        fps: float | None = None,
        bgr: bool = False,
        exclude: Sequence[str] = (),
    ) -> Generator[Result]:
        """One result per frame, in order, with tracks. An unreadable file in a folder is logged and skipped.

        Args:
            source: A video, photo or folder; a stream URL or camera, which gives the newest frame each time,
                or ``no_signal`` each second that it is down; or your own frames, each an array or a pair of
                an array and its time in seconds.
            pose: See ``PoseSource``. A flight log in or beside a video is read by itself.
            fps: Runs the pictures of a folder as one clip at this rate, and times arrays that come without a
                time. By default a folder's pictures are separate photos, and arrays are timed by the clock.
            bgr: Your own frames have their channels in OpenCV's order.
            exclude: Glob patterns of files and subfolders to leave out of a folder.
        """
        check_fps(fps)
        if isinstance(source, int) or (isinstance(source, str | os.PathLike) and is_live(source)):
            frames = sources.live_frames(source if isinstance(source, int) else os.fspath(source))
        elif isinstance(source, str | os.PathLike):
            files = files_of(source, exclude=exclude)
            return self.stream_files(files, pose, log_skipped if Path(source).is_dir() else None, fps=fps)
        else:
            frames = sources.caller_frames(source, fps, bgr)
        # Working ahead would make a live result older, so every core goes to the one frame.
        return self._results(frames, 1, pose, None)

    def stream_files(
        self,
        files: Sequence[PathLike],
        pose: PoseSource = None,
        skipped: Skipped | None = None,
        *,
        fps: float | None = None,
    ) -> Generator[Result]:
        """``stream`` over many files, on all cores. An unreadable one goes to ``skipped``, or else raises."""
        check_fps(fps)
        for file in files:
            check_not_address(file, "give a stream to Spotter.stream")
        # A frame per core is faster than all cores on each frame, and runs while later frames decode.
        workers = 1 if len(files) == 1 and is_image(files[0]) else min(self.threads, _MOST_WORKERS)
        return self._results(sources.file_frames(files, self.threads, fps), workers, pose, skipped)

    def _scaled_models(self, threads: int) -> list[ScaledModel]:
        if threads not in self._loaded:
            self._loaded[threads] = [Model(content, threads=threads) for content in self._contents]
        models = zip(self._loaded[threads], self._renamed, strict=True)
        return [ScaledModel(model, info, self._threshold) for model, info in models]

    def _jobs(
        self, frames: Generator[PendingFrame], workers: int, pose: PoseSource
    ) -> Generator[FrameJob[tuple[Result, Cues | None]]]:
        scaled, scales = self._scaled_models(self.threads // workers), ClipScales()
        with closing(frames):
            for frame in frames:
                frame = replace(frame, given=pose(frame.time_s) if callable(pose) else pose)
                if frame.time_s is None or frame.frame == 0 or frame.clip != scales.clip:
                    scales = ClipScales(frame.clip)
                chooses = self._scale is None and scales.is_due(frame.time_s or 0)
                work = partial(self._look, scaled, frame, scales, chooses)
                yield FrameJob(frame, work, decisive=chooses and frame.time_s is not None)

    def _find(
        self,
        scaled: list[ScaledModel],
        image: np.ndarray,
        frame: PendingFrame,
        clip: ClipScales,
        chooses: bool,
    ) -> list[Findings]:
        earlier = zip(scaled, clip.scales or [self._scale or 1] * len(scaled), strict=True)
        try:
            if self._scale or not chooses:
                return [detector.at(image, scale) for detector, scale in earlier]
            findings = [choose(detector, image, frame, scale) for detector, scale in earlier]
        except FindspotError as error:  # The picture is not of a size that a model or the scale allows.
            raise UnreadableFileError(f"{frame.source or 'the picture'}: {error}") from None
        clip.keep(findings, frame.time_s or 0)
        return findings

    def _look(
        self, scaled: list[ScaledModel], frame: PendingFrame, clip: ClipScales, chooses: bool
    ) -> tuple[Result, Cues | None]:
        """The part of the work that needs no other frame."""
        result = Result(
            source=frame.source,
            clip=frame.clip,
            frame=frame.frame,
            time_s=frame.time_s,
            dropped=frame.dropped,
            pixel_aspect=frame.pixel_aspect,
            classes=self.classes,
            models=self.models,
        )
        if frame.load is None:
            return result, None
        image = frame.load()
        result = _with_findings(result, image, self._find(scaled, image, frame, clip, chooses))
        return result, Cues.of(result)

    def _results(
        self, frames: Generator[PendingFrame], workers: int, pose: PoseSource, skipped: Skipped | None
    ) -> Generator[Result]:
        """The part of the work that goes frame after frame."""
        jobs = self._jobs(frames, workers, pose)
        tracker, failed = ClipTracker(), None
        with closing(run_ahead(jobs, workers) if workers > 1 else jobs) as started:
            for job in started:
                try:
                    result = self._placed(tracker.update(*job.work()), job.frame)
                except UnreadableFileError as error:
                    if skipped is None:
                        raise
                    if job.frame.source != failed:  # A video is reported once, not for each of its frames.
                        skipped(error)
                    failed = job.frame.source
                else:
                    yield result

    def _placed(self, result: Result, frame: PendingFrame) -> Result:
        if result.size_wh is None or result.objects is None or result.areas is None:
            return result
        viewpoint = frame.viewpoint(result.size_wh)
        if viewpoint.missing:
            return replace(result, viewpoint=viewpoint)
        from findspot.ground.findings import Ground  # Shapely and PROJ load only once a pose is known.
        from findspot.ground.projection import projection_of

        ground = Ground(projection_of(viewpoint, self._range_m, result.image), result.objects, result.areas)
        objects = replace(result.objects, lon_lat=ground.objects_lon_lat)
        return replace(result, objects=objects, ground=ground, viewpoint=viewpoint)


def _with_findings(result: Result, image: np.ndarray, findings: list[Findings]) -> Result:
    """``result`` with the objects and areas of all models, by falling score."""
    first_ids = np.cumsum([0, *(len(one.info.classes) for one in findings)])
    columns = [
        (first + one.objects.class_ids, one.objects.scores, one.objects.xy, one.objects.boxes)
        for first, one in zip(first_ids, findings, strict=False)
    ]
    objects = Detections(result.classes, *map(np.concatenate, zip(*columns, strict=True)))
    return replace(
        result,
        image=image,
        objects=objects[np.argsort(-objects.scores, kind="stable")] if len(findings) > 1 else objects,
        areas=sorted((area for one in findings for area in one.areas), key=lambda area: -area.score),
        heatmaps=tuple(one.heatmap for one in findings),
        models=tuple(one.info for one in findings),
        scales=tuple(one.scale for one in findings),
    )


def log_skipped(error: UnreadableFileError) -> None:
    """Report an unreadable file among many."""
    logger.warning("skipped %s", error)
