"""The similarity levels that depend on the backbone, as one record for each."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

from findspot.backbones.spec import DEFAULT_BACKBONE, BackboneSpec


@dataclass(frozen=True)
class VerdictLevels:
    """Reads a measure of evidence: ``yes`` from one level, ``no`` below another, and a fitted logistic curve."""

    yes: float
    no: float
    midpoint: float
    slope: float

    def verdict(self, evidence: float) -> Literal["yes", "unsure", "no"]:
        """The verdict at this much evidence."""
        return "yes" if evidence >= self.yes else "no" if evidence < self.no else "unsure"

    def probability(self, evidence: float) -> float:
        """The share of true hits at this much evidence, in searches for an object that is there."""
        return 1 / (1 + math.exp(self.slope * (self.midpoint - evidence)))


@dataclass(frozen=True)
class Calibration:
    """The verifier's levels. ``docs/search-method.md`` defines the measures.

    Attributes:
        example: of SigLIP's similarity to an example, corrected by the backbone's matched points.
        vouched: the level for ``yes`` when the example is averaged with sure hits.
        alignment: of how well the two crops align, in an index without SigLIP or for an ordinary thing.
        ordinary: the ``ordinariness`` of an example from which SigLIP's similarity is no ground for ``yes``.
        near_copy_alignment: the alignment at which SigLIP need only agree on the object, not on the whole picture.
        least_closeup_alignment: the alignment below which a scan for a small example has found nothing.
        least_parts: the part strength below which an index without SigLIP says ``no``.
        words: of SigLIP's similarity to a text.
    """

    example: VerdictLevels
    vouched: float
    alignment: VerdictLevels
    ordinary: float
    near_copy_alignment: float
    least_closeup_alignment: float
    least_parts: float
    words: VerdictLevels


@dataclass(frozen=True)
class Thresholds:
    """Levels of cosine similarity between whitened features.

    Attributes:
        near_copy: the part strength above which a hit is the example itself or a close copy.
        same_object: the least mean similarity at which two groups of regions merge.
        same_object_with_siglip: the same for regions that SigLIP describes too.
        least_agreement: the least mean similarity within a discovered object.
        calibration: None for a backbone that was not calibrated, whose verdicts are all ``unsure``.
    """

    near_copy: float
    same_object: float
    same_object_with_siglip: float
    least_agreement: float
    calibration: Calibration | None


CALIBRATION = Calibration(
    example=VerdictLevels(yes=0.655, no=0.46, midpoint=0.61, slope=22.5),
    vouched=0.69,
    alignment=VerdictLevels(yes=0.48, no=0.1, midpoint=0.204, slope=6.4),
    ordinary=0.08,
    near_copy_alignment=0.6,
    least_closeup_alignment=0.42,
    least_parts=0.2,
    words=VerdictLevels(yes=0.098, no=0.04, midpoint=0.058, slope=66),
)
_DINOV2_SMALL = Thresholds(
    near_copy=0.55,
    same_object=0.6,
    same_object_with_siglip=0.68,
    least_agreement=0.33,
    calibration=CALIBRATION,
)
_MEASURED = {DEFAULT_BACKBONE: _DINOV2_SMALL}


def thresholds_of(spec: BackboneSpec) -> Thresholds:
    """A backbone's own thresholds if they were measured; otherwise the default's, without a calibration."""
    return _MEASURED.get(spec.backbone.removeprefix("timm/")) or replace(_DINOV2_SMALL, calibration=None)
