"""Pictures, heatmaps and classes as values of a JSON answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from findspot.media.drawing import colour
from findspot.media.images import encoded
from findspot.reports.pages import uri_of
from findspot.spotting.results import Result

_LEVELS = (0, 60, 127, 128, 192, 255)
_COLOURS = (
    (80, 60, 220, 0),
    (80, 60, 220, 60),
    (80, 60, 220, 110),
    (190, 40, 130, 170),
    (250, 110, 30, 190),
    (255, 240, 110, 210),
)
"""RGBA at each of ``_LEVELS``: a faint cool tint below the threshold, which is at 128, and warm from it up."""
_PALETTE = np.stack([np.interp(range(256), _LEVELS, channel) for channel in np.transpose(_COLOURS)], axis=1)


def jpeg(image: np.ndarray, side_px: int) -> bytes:
    """An RGB uint8 picture as a JPEG, with a long side of at most ``side_px``."""
    picture = Image.fromarray(image)
    picture.thumbnail((side_px, side_px), Image.Resampling.BILINEAR)
    return encoded(picture, "JPEG", quality=85)


def jpeg_uri(image: np.ndarray, side_px: int) -> str:
    """``jpeg`` as a data URI."""
    return uri_of("jpeg", jpeg(image, side_px))


def class_records(result: Result) -> list[dict[str, Any]]:
    """The model's classes, each with the colour that overlays give it."""
    return [
        {"name": one.name, "kind": one.kind, "threshold": one.threshold, "colour": colour(number)}
        for number, one in enumerate(result.models[0].classes)
    ]


def grey_heatmap(result: Result) -> dict[str, Any]:
    """The highest class score of each cell, as 0 to 255."""
    return _record(result, Image.fromarray(np.rint(result.heatmaps[0].max(axis=0) * 255).astype(np.uint8)))


def tinted_heatmap(result: Result, thresholds: Sequence[float]) -> dict[str, Any]:
    """Colours to lay over the picture. A cell is warm exactly if a class reaches its own threshold there."""
    heat, floors = result.heatmaps[0], np.array(thresholds, np.float32)[:, None, None]
    levels = np.where(heat < floors, 127 * heat / floors, 128 + 127 * (heat - floors) / (1.001 - floors))
    picture = Image.fromarray(levels.max(axis=0).astype(np.uint8))
    picture.putpalette(_PALETTE.astype(np.uint8).tobytes(), "RGBA")
    return _record(result, picture)


def _record(result: Result, picture: Image.Image) -> dict[str, Any]:
    info, png = result.models[0], encoded(picture, "PNG", compress_level=1)
    return {"png": uri_of("png", png), "stride_px": info.stride_px, "offset_px": info.offset_px}
