"""Models for deployment: int8 calibrated on the user's frames, plain float, or a fixed shape."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from findspot.errors import FindspotError
from findspot.evaluation.detection import LOWEST_SCORE
from findspot.files import MODEL, PathLike, claimed, write_whole
from findspot.media.images import MAX_PIXELS
from findspot.media.stills import sample_pictures
from findspot.spotting.decoding import find_objects
from findspot.spotting.model import Model, model_path
from findspot.training.export.graph import Ranges, calibrate
from findspot.training.export.model_file import from_onnx, to_onnx
from findspot.training.networks.base import Network
from findspot.training.networks.blocks import Block, Branch

LEAST_AGREEMENT = 0.95
_NOTHING_FOUND = (
    "the model finds nothing in these frames, so they cannot calibrate it: use frames with objects"
)
_FRAMES = 32
_SLACK = 0.1
"""How far below the threshold the other model may score a finding, and still agree with it."""


@dataclass(frozen=True)
class Exported:
    """The file and, for int8, the share of the ``findings`` on the checked frames that both models make."""

    path: Path
    agreement: float | None = None
    findings: int = 0


def export(
    model: PathLike,
    output: PathLike,
    *,
    int8: Sequence[PathLike] | PathLike = (),
    size_wh: tuple[int, int] | None = None,
) -> Exported:
    """Write ``model`` without its training weights, in float unless ``int8`` names frames.

    Args:
        int8: Photos, folders or videos like those the model will see. Every other frame calibrates
            int8 and the rest check it against float; a large drop is refused.
        size_wh: Fixes the input to one picture of this size, as TensorRT prefers.

    >>> export("players", "jetson.onnx", size_wh=(1920, 1080))
    """
    network = from_onnx(model)
    path, least = Path(output), network.info().min_side_px
    if path.resolve() == model_path(model).resolve():
        raise FindspotError(f"{path}: give the export a name of its own")
    if size_wh and min(size_wh) < least:
        raise FindspotError(f"this model needs pictures of at least {least} px a side, not {size_wh}")
    if size_wh and math.prod(size_wh) > MAX_PIXELS:
        raise FindspotError(f"a size of {size_wh} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if int8 and not network.has_int8:
        raise FindspotError("the paper's network has no int8 form: train the default one")
    with claimed(path, MODEL):
        sources = [int8] if isinstance(int8, str | os.PathLike) else int8
        ranges, agreed = _calibrated(network, list(sample_pictures(sources, _FRAMES))) if int8 else (None, [])
        write_whole(path, to_onnx(network, ranges, size_wh=size_wh))
    return Exported(path, float(np.mean(agreed)) if int8 else None, len(agreed))


def _calibrated(network: Network, frames: Sequence[np.ndarray]) -> tuple[Ranges, list[bool]]:
    """The ranges for int8, and for each finding on the other frames whether int8 and float both make it."""
    exact = Model(to_onnx(network))
    calls = (
        call
        for frame in frames[::2]
        for call in network.calibration(frame, find_objects(exact.run(frame), exact.info, LOWEST_SCORE).boxes)
    )
    ranges = calibrate(network, calls)
    if len(ranges) < sum(isinstance(part, Block | Branch) for part in network.modules()):
        raise FindspotError(_NOTHING_FOUND)
    rounded = Model(to_onnx(network, ranges))
    agreed = np.concatenate(
        [verdicts for frame in frames[1::2] or frames for verdicts in _agreed(exact, rounded, frame)]
    )
    if not len(agreed):
        raise FindspotError(_NOTHING_FOUND)
    if agreed.mean() < LEAST_AGREEMENT:
        raise FindspotError(
            f"int8 agrees with float on only {agreed.mean():.0%} of {len(agreed)} findings, so nothing was written: "
            "calibrate on more varied frames, or export in float"
        )
    return ranges, agreed.tolist()


def _agreed(first: Model, second: Model, frame: np.ndarray) -> Iterator[np.ndarray]:
    """For each object and area cell that either model finds, whether the other one does."""
    info, maps = first.info, (first.run(frame), second.run(frame))
    thresholds = np.array([entry.threshold for entry in info.classes])
    is_area = np.array([entry.is_area for entry in info.classes])
    for own, other in (maps, maps[::-1]):
        nearby = functional.max_pool2d(torch.from_numpy(other.heatmap), 3, 1, 1).numpy()
        seen = nearby >= np.maximum(thresholds - _SLACK, thresholds / 2)[:, None, None]
        peaks = find_objects(own, info)
        columns, rows = (peaks.xy // info.stride_px).clip(0, np.subtract(seen.shape[:0:-1], 1)).astype(int).T
        yield seen[peaks.class_ids, rows, columns]
        yield seen[is_area][own.heatmap[is_area] >= thresholds[is_area, None, None]]
