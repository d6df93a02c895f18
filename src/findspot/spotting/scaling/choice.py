"""Choosing the scale, from the recorded height or from the picture.

Scores alone are a poor guide: a detector is often surest of objects somewhat too small for it to box well. So
the sizes of the boxes propose a scale, and it is kept if the same objects are found there again. False alarms on
texture are not, which stops them from driving the scale up.

Sizes here are ratios: the side of a box as the model sees it, over the typical side of its class.
"""

from __future__ import annotations

import math

import numpy as np

from findspot.boxes import areas, iou
from findspot.spotting.metadata import ModelClass
from findspot.spotting.scaling.scaled_model import Findings, ScaledModel
from findspot.spotting.sources import PendingFrame

_LEAST_SCALE, _MOST_SCALE = 0.125, 4.0
_MOST_PIXELS, _MOST_CLIP_PIXELS = 120_000_000, 20_000_000
_FITS = (1 / 1.25, 1.4)
"""Any model is at home with these sizes, and with most of its trained range if that is wider."""
_SURE = 0.15
"""The evidence from which detections are believed: one of certainty 0.4, or several lesser ones."""
_FAINT = 0.3
"""With no heat over this share of a threshold, a picture is taken to be empty at any scale."""
_FAR_SCALES = (0.5, 0.25)
_CLOSE_SCALE, _CLOSE_WINDOW_PX = 2.5, 192
_WITNESSES = 200
_SIDES_M = {"car": 3.0, "van": 3.4, "truck": 4.5, "bus": 6.0, "motorbike": 1.3, "bicycle": 1.3, "person": 0.9}
"""The square root of a box's area, seen from the air. Those that vary least come first."""
_SETTLED_S, _UNSETTLED_S = 5.0, 2.0


class ClipScales:
    """Keeps each model's scale through a clip, and says when it is to be chosen again."""

    def __init__(self, clip: str | None = None) -> None:
        self.clip = clip
        self.scales: tuple[float, ...] | None = None
        self._chosen_s = self._wait_s = 0.0

    def is_due(self, time_s: float) -> bool:
        """Whether the frame at this time chooses."""
        return self.scales is None or not 0 <= time_s - self._chosen_s < self._wait_s

    def keep(self, findings: list[Findings], time_s: float) -> None:
        """Note the choice made on a frame."""
        self.scales, self._chosen_s = tuple(one.scale for one in findings), time_s
        self._wait_s = _SETTLED_S if all(map(_is_sure, findings)) else _UNSETTLED_S


def choose(detector: ScaledModel, image: np.ndarray, frame: PendingFrame, before: float) -> Findings:
    """Run at the scale that suits the picture. ``before``, the clip's so far, is kept unless another is better."""
    if detector.model.fixed_wh:
        return detector.at(image, 1)
    most_pixels = _MOST_PIXELS if frame.time_s is None else _MOST_CLIP_PIXELS
    most = min(max(math.sqrt(most_pixels / math.prod(image.shape[:2])), 1), _MOST_SCALE)
    by_height = _by_height(detector, image, frame, most)
    if by_height != 1:
        placed = detector.at(image, by_height)
        # A height above the take-off point overstates the distance to higher ground, so enlarging is checked.
        return placed if by_height < 1 else max(placed, detector.at(image, 1), key=_evidence)
    if before < 1 and _is_sure(shrunk := detector.at(image, before)):
        return _refined(detector, image, shrunk, most)
    # An enlarged picture is never asked whether it should stay so: its false alarms would always say yes.
    native = detector.at(image, 1)
    start = native if _is_sure(native) else _explored(detector, image, native, most)
    best = start and _refined(detector, image, start, most)
    if best and not (before > 1 and best.scale > 1 and 0.8 < best.scale / before < 1.25):
        return best
    return native if before == 1 else detector.at(image, min(before, most))


def _refined(detector: ScaledModel, image: np.ndarray, first: Findings, most: float) -> Findings:
    best = first
    for _ in range(2):
        size, low, high = _sizes(best)
        # One object in five is out of range by chance. Once resizing is paid for, it may as well be close.
        slack = 1 + 0.3 / len(best.usual) if best is first and first.scale <= 1 else 0.85
        scale = _tidy(best.scale * _towards_typical(size, low, high), most)
        if low / slack <= size <= high * slack or scale == best.scale:
            break
        trial = detector.at(image, scale)
        if not _confirms(trial, best):
            break
        best = trial
    return best


def _by_height(detector: ScaledModel, image: np.ndarray, frame: PendingFrame, most: float) -> float:
    """The scale for a class of known real size, if the pose puts it outside the trained range; otherwise 1."""
    known = {one.name.lower().partition("#")[0]: one for one in detector.info.classes if one.size_range_px}
    name = next((name for name in _SIDES_M if name in known), None)
    metres_per_px = name and frame.viewpoint((image.shape[1], image.shape[0])).metres_per_px
    if not (name and metres_per_px):
        return 1
    typical_px, low, high = _trained(known[name])
    size = _SIDES_M[name] / metres_per_px / typical_px
    return 1 if low <= size <= high else _tidy(_towards_typical(size, low, high), most)


def _explored(detector: ScaledModel, image: np.ndarray, native: Findings, most: float) -> Findings | None:
    """Cheap looks for objects far from the trained size: the whole picture small, and its warmest spot large."""
    info = native.info
    warmth = native.heatmap.max(axis=(1, 2)) / [
        np.inf if one.is_area else one.threshold for one in info.classes
    ]
    if warmth.max() < _FAINT:
        return None
    trials = [detector.at(image, scale) for scale in _FAR_SCALES]
    heat = native.heatmap[warmth.argmax()]
    spot = info.offset_px + info.stride_px * np.array(np.unravel_index(heat.argmax(), heat.shape))
    top, left = np.clip(spot - _CLOSE_WINDOW_PX / 2, 0, np.subtract(image.shape[:2], 1)).astype(int)
    window, closer = (
        image[top : top + _CLOSE_WINDOW_PX, left : left + _CLOSE_WINDOW_PX],
        _tidy(_CLOSE_SCALE, most),
    )
    if closer > 1 and _is_sure(detector.at(window, closer)):
        trials.append(detector.at(image, closer))
    # Every further look is a further chance of a false alarm, so it has to convince twice, and at two scales.
    best = max(trials, key=_evidence)
    return (
        best
        if _evidence(best) >= 2 * _SURE and _confirms(detector.at(image, 0.8 * best.scale), best)
        else None
    )


def _weights(findings: Findings) -> np.ndarray:
    return findings.usual.certainty([one.threshold for one in findings.info.classes]) ** 2


def _evidence(findings: Findings) -> float:
    return float(_weights(findings).sum())


def _is_sure(findings: Findings) -> bool:
    return _evidence(findings) >= _SURE


def _confirms(trial: Findings, earlier: Findings) -> bool:
    """Whether most of the surest objects are found again, and about as surely."""
    if not _is_sure(trial) or _evidence(trial) < 0.5 * _evidence(earlier):
        return False
    again = iou(earlier.usual.boxes[:_WITNESSES], trial.usual.boxes[: 10 * _WITNESSES]).max(axis=1) >= 0.3
    return bool(np.average(again, weights=_weights(earlier)[:_WITNESSES] + 1e-9) >= 0.7)


def _trained(entry: ModelClass) -> tuple[float, float, float]:
    """A class's typical side in pixels, and the sizes from and up to which the model is at home with it."""
    typical_px = max(math.sqrt(math.prod(entry.size_wh)), 1)
    small_px, large_px = entry.size_range_px or (typical_px, typical_px)
    # Accuracy falls off sooner for small objects than for large ones.
    return typical_px, min((small_px / typical_px) ** 0.75, _FITS[0]), max(large_px / typical_px, _FITS[1])


def _sizes(findings: Findings) -> tuple[float, float, float]:
    """The objects' median size, and the mean range of their classes; the surer ones count for more."""
    objects, weights = findings.usual, _weights(findings)
    typical_px, low, high = np.array(list(map(_trained, findings.info.classes)))[objects.class_ids].T
    sizes = np.sqrt(areas(objects.boxes)) * findings.scale / typical_px
    order = np.argsort(sizes)
    median = sizes[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]
    return (
        max(float(median), 0.01),
        float(np.average(low, weights=weights)),
        float(np.average(high, weights=weights)),
    )


def _towards_typical(size: float, low: float, high: float) -> float:
    """The factor that takes ``size`` well inside the range. In a wide one, going further only costs time or detail."""
    return min(max(size, min(1.45 * low, 1.1)), high ** (1 / 3)) / size


def _tidy(scale: float, most: float) -> float:
    """Within bounds, in steps of a quarter of an octave, and 1 where resizing would gain nothing."""
    if 0.8 < scale < 1.2:
        return 1
    return round(min(max(2 ** (round(4 * math.log2(scale)) / 4), _LEAST_SCALE), most), 3)
