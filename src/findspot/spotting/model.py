"""A model file, loaded and run on pictures of any size."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.runtime import open_session
from findspot.spotting.metadata import ModelInfo

BUNDLED = Path(__file__).parent / "models"


@dataclass(frozen=True)
class Maps:
    """A model's output on one picture of ``size_wh`` pixels.

    Attributes:
        heatmap: classes x h x w float32, 0 to 1.
        size: 2 x h x w box width and height in pixels, or None for the paper's network.
    """

    heatmap: np.ndarray
    size: np.ndarray | None
    size_wh: tuple[int, int]


def model_path(model: PathLike) -> Path:
    """The file that ``model`` names: a path, or the name of a bundled model."""
    bundled = {path.stem: path for path in BUNDLED.glob("*.onnx")}
    if Path(model).is_file():
        return Path(model)
    if str(model) in bundled:
        return bundled[str(model)]
    raise FindspotError(f"no model file {model}; the bundled models are {', '.join(sorted(bundled))}")


class Model:
    """One ONNX model. ``run`` may be called from several threads.

    Attributes:
        info: Its classes and geometry.
        provider: The ONNX Runtime provider that runs it.
    """

    def __init__(self, model: PathLike | bytes, *, threads: int | None = None) -> None:
        source = model if isinstance(model, bytes) else model_path(model)
        name = "the model" if isinstance(model, bytes) else str(model)
        try:
            self._session = open_session(source, threads=threads)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise FindspotError(f"{name} is not an ONNX model, or is damaged: {error}".strip()) from error
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map, name)
        self.provider: str = self._session.get_providers()[0]
        self._outputs = [output.name for output in self._session.get_outputs()]
        height, width = self._session.get_inputs()[0].shape[1:3]
        self._fixed_wh = (width, height) if isinstance(width, int) else None

    def run(self, image: np.ndarray) -> Maps:
        """The maps of an RGB uint8 picture. A tiny one is padded and a huge one tiled, with no seams."""
        height, width = image.shape[:2]
        if self._fixed_wh not in (None, (width, height)):
            raise FindspotError(
                f"this model was exported for pictures of {self._fixed_wh} pixels, not {(width, height)}: "
                "use the model it was exported from"
            )
        least = self.info.min_side_px
        if min(height, width) < least:
            image = np.pad(image, ((0, max(least - height, 0)), (0, max(least - width, 0)), (0, 0)), "edge")
        whole = self._fixed_wh or max(height, width) <= self.info.tile_px
        maps = dict(zip(self._outputs, self._run(image) if whole else self._run_tiled(image), strict=True))
        return Maps(maps["heatmap"], maps.get("size"), (width, height))

    def _run(self, image: np.ndarray) -> list[np.ndarray]:
        return [output[0] for output in self._session.run(self._outputs, {"image": image[None]})]

    def _run_tiled(self, image: np.ndarray) -> list[np.ndarray]:
        rows = [
            [
                [output[:, keep_y, keep_x] for output in self._run(image[take_y, take_x])]
                for take_x, keep_x in self._spans(image.shape[1])
            ]
            for take_y, keep_y in self._spans(image.shape[0])
        ]
        return [np.block([[tile[k] for tile in row] for row in rows]) for k in range(len(self._outputs))]

    def _spans(self, length: int) -> list[tuple[slice, slice]]:
        """Along one axis: the pixels that each tile takes, and which of its cells are kept."""
        info = self.info
        margin = -(-(info.view_px + int(info.offset_px)) // info.align_px) * info.align_px
        step = max((info.tile_px - 2 * margin) // info.align_px * info.align_px, margin)
        spans = []
        for start in range(0, max(length - margin, 1), step):
            first = max(start - margin, 0)
            is_last = start + step + margin >= length
            stop = None if is_last else (start + step - first) // info.stride_px
            spans.append(
                (slice(first, start + step + margin), slice((start - first) // info.stride_px, stop))
            )
        return spans
