"""What a model file says about itself. This is the model format: see docs/model-format.md."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Literal

from findspot.errors import FindspotError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelClass:
    """One channel of the heatmap.

    Attributes:
        threshold: The score from which a peak or a cell counts, chosen on validation.
        size_wh: The typical labelled box, which is every box of a model with no ``size`` output.
        labels: The dataset's labels that were merged into it, if it is not just the one of its name.
    """

    name: str
    kind: Literal["object", "area"]
    threshold: float = 0.5
    size_wh: tuple[float, float] = (0.0, 0.0)
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelInfo:
    """Cell (i, j) of the heatmap lies at pixel x = offset_px + j * stride_px, y = offset_px + i * stride_px.

    Attributes:
        min_side_px: The smallest picture that the graph accepts.
        view_px: No pixel further than this from a cell changes its score.
        align_px: Shifting a picture by a multiple of this shifts the heatmap exactly.
        tile_px: Pictures with a longer side are run in tiles, to bound memory.
    """

    classes: tuple[ModelClass, ...]
    stride_px: int
    offset_px: float
    min_side_px: int
    view_px: int
    align_px: int
    tile_px: int

    def to_metadata(self) -> dict[str, str]:
        """ONNX metadata, with each value in JSON."""
        values = {"format_version": FORMAT_VERSION, **asdict(self)}
        return {key: json.dumps(value) for key, value in values.items()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], name: str) -> ModelInfo:
        """Read the metadata of the model file ``name``."""
        try:
            version = int(metadata["format_version"])
            if version > FORMAT_VERSION:
                raise FindspotError(
                    f"{name} has model format {version}, and this findspot reads up to "
                    f"{FORMAT_VERSION}: upgrade findspot"
                )
            values = {field.name: json.loads(metadata[field.name]) for field in fields(cls)}
            values["classes"] = tuple(
                ModelClass(
                    entry["name"],
                    entry["kind"],
                    entry["threshold"],
                    tuple(entry["size_wh"]),
                    tuple(entry["labels"]),
                )
                for entry in values["classes"]
            )
        except (KeyError, TypeError, ValueError) as error:
            raise FindspotError(
                f"{name} is an ONNX file without findspot's metadata: make a model with `findspot train`"
            ) from error
        return cls(**values)
