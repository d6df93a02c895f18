"""A model file, loaded and run on pictures of any size."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from findspot.boxes import centres
from findspot.errors import FindspotError
from findspot.files import PathLike
from findspot.media.tiling import Window, cut_out, map_tiles, strided
from findspot.runtime import open_session
from findspot.spotting.metadata import ModelInfo

BUNDLED = Path(__file__).parent / "models"
_NONCOMMERCIAL, _NONCOMMERCIAL_MODELS = "findspot_noncommercial", ("aerial", "crowds")


@dataclass(frozen=True)
class Maps:
    """A model's output on one picture of ``size_wh`` pixels.

    Attributes:
        heatmap: classes x h x w float32, 0 to 1.
        size: 2 x h x w box width and height in pixels, or None for the paper's network.
        objects: A two-stage model's own list, as rows of class index, score, x1, y1, x2, y2.
    """

    heatmap: np.ndarray
    size: np.ndarray | None
    size_wh: tuple[int, int]
    objects: np.ndarray | None = None


def bundled_models() -> dict[str, Path]:
    """The models that can be given by name: findspot's own, and those of installed packages of models."""
    folders = [BUNDLED]
    if (package := find_spec(_NONCOMMERCIAL)) and package.origin:
        folders.append(Path(package.origin).parent)
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.onnx"))}


def model_path(model: PathLike) -> Path:
    """The file that ``model`` names: a path, or the name of a bundled model."""
    if Path(model).is_file():
        return Path(model)
    bundled = bundled_models()
    if str(model) in bundled:
        return bundled[str(model)]
    if str(model) in _NONCOMMERCIAL_MODELS:
        raise FindspotError(
            f"the {model} model was trained on data for non-commercial use only, so it is a package of its own: "
            "run `pip install ./noncommercial` in a clone of findspot"
        )
    raise FindspotError(f"no model file {model}; the bundled models are {', '.join(sorted(bundled))}")


class Model:
    """One ONNX model. ``run`` may be called from several threads.

    Attributes:
        info: Its classes and geometry.
        provider: The ONNX Runtime provider that runs it.
        fixed_wh: The one size that it takes, if it was exported for one.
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
        self.fixed_wh = (width, height) if isinstance(width, int) else None
        # These graphs answer anything along an edge whose maps do not halve evenly. Later ones pad themselves.
        self._has_false_edges = self.info.format_version == 1 and "size" in self._outputs

    def run(self, image: np.ndarray) -> Maps:
        """The maps of an RGB uint8 picture. A tiny one is padded and a huge one tiled, with no seams."""
        height, width = image.shape[:2]
        if self.fixed_wh not in (None, (width, height)):
            raise FindspotError(
                f"this model was exported for pictures of {self.fixed_wh} pixels, not {(width, height)}: "
                "use the model it was exported from"
            )
        if self.fixed_wh and self._has_false_edges:
            return self._run_shifted(image)
        if self.fixed_wh or max(height, width) <= self.info.tile_px:
            return self._run(image)
        return self._run_tiled(image)

    def _run(self, image: np.ndarray) -> Maps:
        info, (height, width) = self.info, image.shape[:2]
        sides, cells = [max(side, info.min_side_px) for side in (height, width)], [slice(None)] * 2
        if self._has_false_edges and not self.fixed_wh:
            cells = [slice((side + info.stride_px // 2) // info.stride_px) for side in sides]
            sides = [-(-side // info.align_px) * info.align_px for side in sides]
        feed = {"image": _padded(image, *sides)[None]}
        outputs = dict(zip(self._outputs, self._session.run(self._outputs, feed), strict=True))
        size = outputs["size"][0, :, cells[0], cells[1]] if "size" in outputs else None
        objects = outputs["objects"][:, 1:] if "objects" in outputs else None
        return Maps(outputs["heatmap"][0, :, cells[0], cells[1]], size, (width, height), objects)

    def _run_shifted(self, image: np.ndarray) -> Maps:
        """A fixed size cannot be padded, so cells near an uneven edge come from the picture moved away from it."""
        maps, info, sides = self._run(image), self.info, image.shape[:2]
        shifts = [
            {0, min(info.view_px, side // 3) // info.align_px * info.align_px * bool(side % info.align_px)}
            for side in sides
        ]
        for down, across in sorted(product(*shifts))[1:]:
            moved = self._run(_padded(image[down:, across:], *sides))
            rows, columns = down // info.stride_px, across // info.stride_px
            for whole, part in ((maps.heatmap, moved.heatmap), (maps.size, moved.size)):
                assert whole is not None and part is not None
                whole[:, -rows:, -columns:] = np.roll(part, (rows, columns), (1, 2))[:, -rows:, -columns:]
        return maps

    def _run_tiled(self, image: np.ndarray) -> Maps:
        info, size_wh, found = self.info, (image.shape[1], image.shape[0]), []
        margin = -(-(info.view_px + int(info.offset_px)) // info.align_px) * info.align_px
        step = max((info.tile_px - 2 * margin) // info.align_px * info.align_px, margin + info.align_px)

        def tile(window: Window, owned: Window) -> list[np.ndarray]:
            maps = self._run(cut_out(image, window))
            if maps.objects is not None:
                rows = maps.objects + np.array([0, 0, *window[:2] * 2], np.float32)
                xy = centres(rows[:, 2:]).clip(0, np.subtract(size_wh, 1))
                found.append(rows[((xy >= owned[:2]) & (xy < owned[2:])).all(1)])
            return [maps.heatmap] if maps.size is None else [maps.heatmap, maps.size]

        heatmap, *size = map_tiles(tile, size_wh, strided(step, margin=margin), stride=info.stride_px, axis=1)
        return Maps(heatmap, size[0] if size else None, size_wh, np.concatenate(found) if found else None)


def _padded(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """``image`` with its last row and column repeated, several times faster than by ``np.pad``."""
    rows, columns = image.shape[:2]
    if (rows, columns) == (height, width):
        return image
    padded = np.empty((height, width, 3), np.uint8)
    padded[:rows, :columns], padded[:rows, columns:] = image, image[:, -1:]
    padded[rows:] = padded[rows - 1]
    return padded
