"""Scoring a model's maps against labelled frames."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from findspot.detections import Detections
from findspot.evaluation.detection import (
    UNSCORED,
    WINDOW_PX,
    ClassScores,
    area_truth,
    best_threshold,
    class_scores,
    coco_precision,
    match_boxes,
    match_centres,
)
from findspot.labels.dataset import Sample
from findspot.spotting.metadata import ModelInfo

_WINDOW_STEP_PX = 32


class Tally:
    """Verdicts on a model's detections, gathered frame by frame."""

    def __init__(self, info: ModelInfo) -> None:
        self._info = info
        self._judged: dict[str, list[tuple[np.ndarray, np.ndarray, int]]] = {}
        self._overlapped: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}

    def add(
        self,
        peaks: Detections,
        heatmap: np.ndarray,
        info: ModelInfo,
        sample: Sample,
        labelled: Collection[str],
    ) -> None:
        """Judge one frame on the classes that were ``labelled`` in its dataset.

        Args:
            peaks: The objects from ``LOWEST_SCORE`` up.
            info: Where the cells of ``heatmap`` lie in this frame.
        """
        for index, entry in enumerate(self._info.classes):
            if entry.name not in labelled:
                continue
            if entry.is_area:
                scores, verdicts = _windows(heatmap[index], info, sample, entry.name)
                truths = int((verdicts == 1).sum())
            else:
                boxes, own = sample.boxes.get(entry.name, np.zeros((0, 4))), peaks.class_ids == index
                scores, truths = peaks.scores[own], len(boxes)
                verdicts = match_centres(peaks.xy[own], boxes, sample.ignore)
                overlapped = scores, match_boxes(peaks.boxes[own], boxes, sample.ignore)
                self._overlapped.setdefault(entry.name, []).append(overlapped)
            scored = verdicts != UNSCORED
            self._judged.setdefault(entry.name, []).append((scores[scored], verdicts[scored], truths))

    def scores(self, *, choose_thresholds: bool = False) -> list[ClassScores]:
        """Per class seen, at the model's own thresholds or at the best ones for these frames."""
        judged = {name: _joined(frames) for name, frames in self._judged.items()}
        pooled = [frame for name in self._overlapped for frame in self._judged[name]]
        usual = best_threshold(*_joined(pooled)) if choose_thresholds and pooled else 0.5
        results = []
        for entry in (entry for entry in self._info.classes if entry.name in judged):
            own, is_area = judged[entry.name], entry.is_area
            threshold = (
                best_threshold(*own, None if is_area else usual) if choose_thresholds else entry.threshold
            )
            scores = class_scores(entry.name, *own, threshold, is_area=is_area)
            if not is_area:
                confidences, verdicts = map(np.concatenate, zip(*self._overlapped[entry.name], strict=True))
                averages = coco_precision(confidences, verdicts, own[2])
                scores = replace(scores, map50=float(averages[0]), map50_95=float(averages.mean()))
            results.append(scores)
        return results


def _windows(
    heatmap: np.ndarray, info: ModelInfo, sample: Sample, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The score at the centre of each window that lies wholly in the picture, and its truth.

    In a mosaic the windows are its patches: the borders between them belong to no class.
    """
    grids, cells = [], []
    patch_wh = sample.patch_wh or (None, None)
    for side, count, patch_px in zip(sample.size_wh, heatmap.shape[::-1], patch_wh, strict=True):
        margin = min(patch_px or WINDOW_PX, side) / 2
        grids.append(np.arange(margin, side - margin + 1, patch_px or _WINDOW_STEP_PX))
        nearest = np.rint((grids[-1] - info.offset_px) / info.stride_px)
        cells.append(nearest.clip(0, count - 1).astype(int))
        if name in sample.polygons and not (patch_px or name in sample.points):
            # Half a cell decides which side of an outline a point is on, so it is judged where it is scored.
            grids[-1] = np.minimum(info.offset_px + info.stride_px * cells[-1], side - 0.5)
    return heatmap[np.ix_(cells[1], cells[0])].ravel(), area_truth(sample, name, *grids).ravel()


def _joined(frames: list[tuple[np.ndarray, np.ndarray, int]]) -> tuple[np.ndarray, np.ndarray, int]:
    scores, verdicts, counts = zip(*frames, strict=True)
    return np.concatenate(scores), np.concatenate(verdicts) == 1, sum(counts)
