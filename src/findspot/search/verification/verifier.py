"""Deciding whether a hit shows the object: yes, unsure or no, on the evidence for that hit.

No measure here uses the collection's statistics, so a verdict means the same in any index.
``docs/search-method.md`` gives the rules.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from findspot.backbones.siglip import ordinariness, telling
from findspot.backbones.thresholds import CALIBRATION, Calibration, VerdictLevels
from findspot.discovery.vectors import unit
from findspot.search.ranking.words import word_likeness
from findspot.search.results import Evidence, Verdict
from findspot.search.verification.geometry import CROP_SIDE_PX, CropFeatures, correspond

OUT_OF_REACH = "the original is out of reach"
NO_EXAMPLE = "the examples' originals are out of reach"
NOT_CALIBRATED = "verdicts are not calibrated for this backbone"
NO_SHAPE = "the example or the hit is blank or noise"
TOO_SMALL = "an object of the example's size is too small for the index to see here: index with --tile"
NO_SIGLIP = "judged without SigLIP, which has not seen this picture"
SAME_KIND = "of the same kind as the example, but too few points match to say that it is the same one"
_SHARPNESS = 10
_SUPPORT_WEIGHT, _KIND_DISCOUNT = 0.4, 0.15
"""Things of one kind look alike to SigLIP too, so that likeness counts against a hit unless points bear it out."""
_MOST_GAIN = 0.04
"""Matched points seldom add more than this to weak evidence, so further below ``no`` the original is not read."""
_MOST_LOSS, _GLANCE_PX = 0.1, 140
"""Nor do they take more than this away, so further above ``yes`` a smaller crop gives the points to show."""
_COMPARED = 3
_ORDER: tuple[Verdict, ...] = ("no", "unsure", "yes")


@dataclass(frozen=True)
class Reference:
    """An example to compare hits with. ``place`` is its ``Evidence.example``, or None if it cannot be shown."""

    features: CropFeatures
    embedding: np.ndarray | None
    place: int | None


@dataclass(frozen=True)
class Candidate:
    """A hit to judge.

    Attributes:
        vectors: SigLIP's embeddings of its picture, the whole first and then the segments; None if there are none.
        parts: its part strength, or 0 in a search by words alone.
        in_reach: whether its original exists.
        too_coarse: whether the index saw its picture too coarsely to rule the object out.
        features: reads its crop from the original, at a long side; None if that fails.
    """

    vectors: np.ndarray | None
    parts: float
    in_reach: bool
    too_coarse: bool
    features: Callable[[int], CropFeatures | None]


class Ruling(NamedTuple):
    """A verdict and its evidence. ``plausible`` is false if the hit would be ``no`` were nothing in the way."""

    verdict: Verdict
    evidence: Evidence
    plausible: bool


def focused(vectors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """K x c: for each of K x c ``wanted``, the mean of a picture's S x c vectors, weighted toward those like it."""
    return unit(np.exp(_SHARPNESS * wanted @ vectors.T) @ vectors)


def similarity(vectors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each of ``wanted``, the mean of its similarities to the whole picture and to what is most like it there."""
    return ((focused(vectors, wanted) + vectors[0]) * wanted).sum(axis=1) / 2


class Verifier:
    """Judges the hits of one search. Safe across threads.

    Args:
        references: the examples whose pixels can be reached.
        words: the text's embedding, if the search has words.
        calibration: None makes every verdict ``unsure``.
    """

    def __init__(
        self, references: Sequence[Reference], words: np.ndarray | None, calibration: Calibration | None
    ) -> None:
        self._references, self._words = references, words
        self._calibrated, self._levels = calibration is not None, calibration or CALIBRATION
        embeddings = [one.embedding for one in references if one.embedding is not None]
        self._wanted = np.stack(embeddings) if embeddings else None
        self._is_ordinary = (
            bool(embeddings) and np.mean([*map(ordinariness, embeddings)]) >= self._levels.ordinary
        )

    def prototype(self, sure: Sequence[Candidate]) -> np.ndarray | None:
        """The mean of the examples and of what matches them in ``sure`` hits, through which those vouch for others."""
        seen = [telling(one.vectors) for one in sure if one.vectors is not None]
        if self._wanted is None or not seen:
            return None
        example = unit(self._wanted.mean(axis=0, keepdims=True))
        return unit(example + sum(focused(vectors, example) for vectors in seen))

    def judge(self, candidate: Candidate, prototype: np.ndarray | None = None) -> Ruling:
        """The better of the verdicts by the examples and by the words."""
        rulings = [self._by_examples(candidate, prototype)] if self._references else []
        if self._words is not None and candidate.vectors is not None:
            likeness = float(word_likeness(candidate.vectors[None], self._words)[0])
            rulings.append(
                _ruling(self._levels.words, likeness, rulings[0].evidence if rulings else Evidence())
            )
        if not rulings:
            note = NO_EXAMPLE if self._words is None else NO_SIGLIP
            return Ruling("unsure", Evidence(note=note), candidate.parts >= self._levels.least_parts)
        ruling = max(rulings, key=lambda one: _ORDER.index(one.verdict))
        if not candidate.in_reach:
            return Ruling("unsure", Evidence(note=OUT_OF_REACH), ruling.plausible)
        if not self._calibrated:
            return Ruling(
                "unsure", replace(ruling.evidence, probability=None, note=NOT_CALIBRATED), ruling.plausible
            )
        if candidate.too_coarse and ruling.verdict == "no":
            return Ruling("unsure", Evidence(note=TOO_SMALL), False)
        return ruling

    def _by_examples(self, candidate: Candidate, prototype: np.ndarray | None) -> Ruling:
        levels, references, by_siglip, in_part = self._levels, self._references, None, 0.0
        if self._wanted is not None and candidate.vectors is not None:
            vectors = telling(candidate.vectors)
            similarities = similarity(vectors, self._wanted)
            references = [references[place] for place in np.argsort(-similarities)[:_COMPARED]]
            by_siglip = float(similarities.max())
            in_part = float((focused(vectors, self._wanted) * self._wanted).sum(axis=1).max())
            if prototype is not None:
                handicap = levels.vouched - levels.example.yes
                by_siglip = max(by_siglip, float(similarity(vectors, prototype)[0]) - handicap)
            if by_siglip < levels.example.no - _MOST_GAIN and in_part < levels.example.yes:
                return _ruling(levels.example, by_siglip, Evidence(example=references[0].place or 0))
        elif candidate.parts < levels.least_parts:
            return Ruling("no", Evidence(), False)

        is_clear = not self._is_ordinary and (by_siglip or 0) >= levels.example.yes + _MOST_LOSS
        crop = candidate.features(_GLANCE_PX if is_clear else CROP_SIDE_PX) if candidate.in_reach else None
        if crop is None:
            return Ruling("unsure", Evidence(note=OUT_OF_REACH), True)
        nearest = sorted(references, key=lambda one: -one.features.whole @ crop.whole)[:_COMPARED]
        reference, match = max(
            ((one, correspond(one.features, crop)) for one in nearest), key=lambda pair: pair[1].alignment
        )
        points = () if reference.place is None else tuple(map(tuple, match.points.tolist()))
        evidence = Evidence(example=reference.place or 0, points=points)
        if by_siglip is None:
            ruling = _ruling(levels.alignment, match.alignment, evidence, NO_SIGLIP)
        elif match.alignment >= levels.near_copy_alignment and in_part >= levels.example.yes:
            # However little of the picture it fills.
            ruling = _ruling(levels.alignment, match.alignment, evidence)
        else:
            correction = _SUPPORT_WEIGHT * match.support - _KIND_DISCOUNT * match.kind
            ruling = _ruling(levels.example, by_siglip + correction, evidence)
        if ruling.plausible and not (reference.features.has_shape and crop.has_shape):
            return Ruling("unsure", replace(evidence, note=NO_SHAPE), True)
        if self._is_ordinary and ruling.verdict == "yes" and match.alignment < levels.alignment.yes:
            return Ruling("unsure", replace(evidence, note=SAME_KIND), True)
        return ruling


def _ruling(levels: VerdictLevels, measure: float, evidence: Evidence, why_unsure: str = "") -> Ruling:
    verdict, probability = levels.verdict(measure), round(levels.probability(measure), 3)
    note = why_unsure if verdict == "unsure" else ""
    return Ruling(verdict, replace(evidence, probability=probability, note=note), verdict != "no")
