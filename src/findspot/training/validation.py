"""Running the network over whole frames while it trains: to score it, and to find its mistakes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from findspot.boxes import centres, inside
from findspot.detections import Detections
from findspot.evaluation.detection import LOWEST_SCORE, ClassScores
from findspot.spotting.decoding import find_objects
from findspot.spotting.metadata import ModelInfo
from findspot.spotting.model import Model
from findspot.spotting.scoring import Tally
from findspot.training.data.frames import AREA_STEP_PX, LabelledFrame, Mined

_DOUBT = 0.1
"""The score from which a wrong answer is worth training on again."""

_SURE = 0.3
"""The score below which an object is worth training on again."""

_MISTAKES_PER_FRAME = 20
_MOST_PROPOSALS = 1000


def within(frames: Sequence[LabelledFrame], pixels: float, seed: int) -> list[LabelledFrame]:
    """A random choice of ``frames`` with about so many pixels in all, and at least one."""
    shuffled = [frames[at] for at in np.random.default_rng(seed).permutation(len(frames))]
    sums = np.cumsum([frame.pixels.size // 3 for frame in shuffled])
    return shuffled[: np.searchsorted(sums, pixels) + 1]


def validate(model: Model, frames: Sequence[LabelledFrame]) -> list[ClassScores]:
    """Scores at the best threshold for each class."""
    tally = Tally(model.info)
    for frame in frames:
        labelled = [entry.name for entry, known in zip(model.info.classes, frame.known, strict=True) if known]
        maps = model.run(frame.original)
        tally.add(
            find_objects(maps, model.info, LOWEST_SCORE), maps.heatmap, model.info, frame.sample, labelled
        )
    return tally.scores(choose_thresholds=True)


def mine(model: Model, frames: Sequence[LabelledFrame]) -> Mined:
    """What the model proposes, with its hard negatives and the objects that it misses."""
    rows, proposals = [np.zeros((0, 4))], {}
    for frame in frames:
        maps = model.run(frame.original)
        found = find_objects(maps, model.info, LOWEST_SCORE)
        _, distinct = np.unique(found.boxes, axis=0, return_index=True)
        proposals[frame.number] = np.column_stack([found.boxes, found.scores])[
            np.sort(distinct)[:_MOST_PROPOSALS]
        ]
        mistakes = _wrong_objects(found[:_MOST_PROPOSALS], frame)
        for index in frame.areas:
            mistakes = np.vstack(
                [mistakes, _wrong_cells(maps.heatmap[index], frame.areas[index], model.info)]
            )
        rows.append(np.column_stack([np.full(len(mistakes), frame.number), mistakes]))
    return Mined(np.concatenate(rows), proposals)


def _wrong_objects(found: Detections, frame: LabelledFrame) -> np.ndarray:
    xy = found.xy / frame.shrink
    hits = inside(xy, frame.boxes) & (found.class_ids[:, None] == frame.classes)
    judged = frame.known[found.class_ids] & ~inside(found.xy, frame.sample.ignore).any(1)
    false = np.column_stack([xy, found.scores])[judged & ~hits.any(1) & (found.scores >= _DOUBT)]
    shortfall = _SURE - (hits * found.scores[:, None]).max(0, initial=0)
    missed = np.column_stack([centres(frame.boxes), shortfall])[shortfall > 0]
    return np.vstack([false[:_MISTAKES_PER_FRAME], missed])


def _wrong_cells(heatmap: np.ndarray, truth: np.ndarray, info: ModelInfo) -> np.ndarray:
    cells = np.argwhere(heatmap >= _DOUBT)
    xy = info.offset_px + info.stride_px * cells[:, ::-1]
    at = np.minimum(xy[:, ::-1] // AREA_STEP_PX, np.subtract(truth.shape, 1)).astype(int)
    false = np.column_stack([xy, heatmap[tuple(cells.T)]])[truth[tuple(at.T)] == 0]
    return np.random.default_rng(0).permutation(false)[:_MISTAKES_PER_FRAME]
