"""What a model file says about itself. This is the model format: see docs/model-format.md."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from findspot.errors import FindspotError

FORMAT_VERSION = 2


@dataclass(frozen=True)
class ModelClass:
    """One channel of the heatmap.

    Attributes:
        threshold: The score from which a peak or a cell counts, chosen on validation.
        size_wh: The typical labelled box, which is every box of a model with no ``size`` output.
        labels: The dataset's labels that were merged into it, if it is not just the one of its name.
        size_range_px: The 10th and 90th percentile of the square root of a labelled box's area, if recorded.
        min_area_px: An outline of an area class that encloses fewer pixels is dropped.
    """

    name: str
    kind: Literal["object", "area"]
    threshold: float = 0.5
    size_wh: tuple[float, float] = (0.0, 0.0)
    labels: tuple[str, ...] = ()
    size_range_px: tuple[float, float] | None = None
    min_area_px: float = 0.0

    @property
    def is_area(self) -> bool:
        """Whether it is outlined rather than counted."""
        return self.kind == "area"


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
    format_version: int = FORMAT_VERSION

    def to_metadata(self) -> dict[str, str]:
        """ONNX metadata, with each value in JSON."""
        return {key: json.dumps(value) for key, value in asdict(self).items()}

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
            values["classes"] = tuple(map(_model_class, values["classes"]))
        except (KeyError, TypeError, ValueError) as error:
            raise FindspotError(
                f"{name} is an ONNX file without findspot's metadata: make a model with `findspot train`"
            ) from error
        return cls(**values)


def _model_class(entry: dict[str, Any]) -> ModelClass:
    tuples: dict[str, Any] = {key: tuple(it) for key, it in entry.items() if isinstance(it, list)}
    return ModelClass(**entry | tuples)


def with_classes(content: bytes, change: Callable[[ModelClass], ModelClass]) -> bytes:
    """The model file ``content`` with ``change`` made to each class, such as another name or threshold."""
    import onnx

    model = onnx.load_model_from_string(content)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    info = ModelInfo.from_metadata(metadata, "the model")
    changed = replace(info, classes=tuple(map(change, info.classes)))
    onnx.helper.set_model_props(model, metadata | changed.to_metadata())
    return model.SerializeToString()
