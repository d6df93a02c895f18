"""One model at one scale, with its findings taken back to the picture's own pixels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from findspot.detections import Area, Detections
from findspot.errors import FindspotError
from findspot.spotting.decoding import find_areas, find_objects
from findspot.spotting.metadata import ModelInfo
from findspot.spotting.model import Model
from findspot.spotting.scaling.resizing import enlarged, resized

_MOST_PIXELS = 500_000_000
_COARSE_PX = 12
"""A model of this stride averages over the jagged edges that repeated pixels leave. A finer one loses by them."""


@dataclass(frozen=True, eq=False)
class Findings:
    """What one model found at one ``scale``, in the pixels of the original picture.

    Attributes:
        info: The model's, with the heatmap's stride and offset in those pixels too.
        usual: The objects at the model's own thresholds, so that the caller's does not sway the choice of scale.
    """

    scale: float
    objects: Detections
    areas: list[Area]
    heatmap: np.ndarray
    info: ModelInfo
    usual: Detections


@dataclass(frozen=True)
class ScaledModel:
    """A model, the names that its classes go by in ``info``, and the caller's threshold."""

    model: Model
    info: ModelInfo
    threshold: float | None

    def at(self, image: np.ndarray, scale: float) -> Findings:
        """Run on the picture resized by ``scale``."""
        size_wh = np.array(image.shape[1::-1])
        seen_wh = np.maximum(np.rint(size_wh * scale), 1).astype(int)
        if scale > 1 and seen_wh.prod() > _MOST_PIXELS:
            raise FindspotError(f"at a scale of {scale:g} it would have over {_MOST_PIXELS:,} pixels")
        resize = enlarged if scale > 1 and self.model.info.stride_px >= _COARSE_PX else resized
        maps = self.model.run(resize(image, tuple(seen_wh.tolist())))
        back, info = size_wh / seen_wh, self.info

        def objects(threshold: float | None) -> Detections:
            found = find_objects(maps, self.info, threshold)
            return (
                found
                if scale == 1
                else replace(found, xy=found.xy * back, boxes=found.boxes * np.tile(back, 2))
            )

        areas = [
            replace(area, polygon=area.polygon * back) for area in find_areas(maps, info, self.threshold)
        ]
        if scale != 1:
            step = float(back[size_wh.argmax()])
            info = replace(info, stride_px=info.stride_px * step, offset_px=info.offset_px * step)  # type: ignore[arg-type]
        usual = objects(None)
        kept = usual if self.threshold is None else objects(self.threshold)
        return Findings(scale, kept, areas, maps.heatmap, info, usual)
