"""From photos and their recorded poses to checked cameras and the height of the ground."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from findspot.discovery.duplicates import components
from findspot.ground.alignment.adjustment import Ties, adjust
from findspot.ground.alignment.keypoints import SIDE_PX, Keypoints, find_keypoints, flat_view
from findspot.ground.alignment.overlaps import (
    FEWEST_TIES,
    GPS_ERROR_M,
    Overlap,
    find_overlap,
    find_yaws,
    likely_pairs,
)
from findspot.ground.cameras import Camera
from findspot.ground.earth import LocalPlane
from findspot.ground.terrain import Terrain
from findspot.progress import Progress, Step
from findspot.telemetry.pose import Pose, wrapped
from findspot.telemetry.record import Viewpoint

_WRONG_ANGLE_DEG = 10
_WRONG_POSITION_M = 4 * GPS_ERROR_M
_NO_MATCH = "no overlapping photo matches it"


@dataclass(frozen=True, eq=False)
class PoseCheck:
    """What the overlapping photos say of one photo's recorded pose.

    Attributes:
        note: What was corrected, or why nothing could be checked.
        camera: The adjusted camera, or the recorded one if unchecked; None if it then has no yaw.
    """

    status: Literal["checked", "corrected", "unchecked"]
    note: str
    camera: Camera | None


def align(
    viewpoints: Sequence[Viewpoint],
    load: Callable[[int, int], np.ndarray],
    plane: LocalPlane,
    threads: int,
    progress: Progress,
) -> tuple[list[PoseCheck], Terrain]:
    """Check photos against each other.

    Args:
        viewpoints: In the order taken, with every part of the pose but perhaps the yaw.
        load: Gives the RGB picture of the photo with a number, at least so many pixels long.
    """
    yaws = np.array([one.parts.get("yaw_deg", math.nan) for one in viewpoints])

    def cameras_at(yaws_deg: np.ndarray) -> list[Camera]:
        return [
            Camera.of(Pose(**{**one.parts, "yaw_deg": np.nan_to_num(yaw)}), one.size_wh, plane)
            for one, yaw in zip(viewpoints, yaws_deg, strict=True)
        ]

    recorded = cameras_at(yaws)
    positions = np.array([complex(*one.position[:2]) for one in recorded])
    keypoints, overlaps = _match(viewpoints, positions, yaws, load, threads, progress)
    notes = dict.fromkeys(
        _members(overlaps), "its yaw differs from its neighbours', and GPS cannot settle it"
    )
    found_yaws, overlaps = find_yaws(overlaps, positions, yaws)
    cameras, points, disputed = recorded, np.empty((0, 3)), set[int]()
    while overlaps:
        cameras, points, sound = _adjusted(cameras_at(found_yaws), keypoints, overlaps)
        against_gps = _against_gps(recorded, cameras, sound)
        disputed |= _members(against_gps)
        sound = [one for one in sound if one not in against_gps]
        if len(sound) == len(overlaps):
            break
        notes |= dict.fromkeys(_members(overlaps), "it disagrees with the photos that it seems to overlap")
        overlaps, points = sound, np.empty((0, 3))
    tied = _members(overlaps)
    checks = [
        _compared(recorded[number], cameras[number], yaw, number in disputed)
        if number in tied
        else PoseCheck(
            "unchecked", notes.get(number, _NO_MATCH), None if math.isnan(yaw) else recorded[number]
        )
        for number, yaw in enumerate(yaws)
    ]
    return checks, Terrain(points, max((one.position[2] for one in recorded), default=0))


def _match(
    viewpoints: Sequence[Viewpoint],
    positions: np.ndarray,
    yaws_deg: np.ndarray,
    load: Callable[[int, int], np.ndarray],
    threads: int,
    progress: Progress,
) -> tuple[dict[int, Keypoints], list[Overlap]]:
    views = dict(enumerate(map(flat_view, viewpoints)))
    numbers = [number for number, view in views.items() if not view.seen.is_empty]
    if len(numbers) < 2:
        return {}, []
    west, south, east, north = np.array([views[number].seen.bounds for number in numbers]).T
    sides_m = np.maximum(east - west, north - south)
    native_m = sides_m / [max(viewpoints[number].size_wh) for number in numbers]
    pixel_m = float(np.median(np.maximum(sides_m / SIDE_PX, native_m)))
    ahead = (west + east + 1j * (south + north)) / 2
    centres = positions[numbers] + np.nan_to_num(ahead * np.exp(-1j * np.radians(yaws_deg[numbers])))
    pairs = [(numbers[a], numbers[b]) for a, b in likely_pairs(centres, sides_m / 2)]

    def keypoints_of(number: int, side_m: float) -> Keypoints:
        image = load(number, math.ceil(side_m / pixel_m))
        return find_keypoints(image, views[number], viewpoints[number].size_wh, pixel_m)

    keypoints: dict[int, Keypoints] = {}
    overlaps: list[Overlap] = []
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for number, found in zip(numbers, pool.map(keypoints_of, numbers, sides_m), strict=True):
            keypoints[number] = found
            progress(Step("finding keypoints", len(keypoints), len(numbers)))
        for done, overlap in enumerate(pool.map(lambda pair: find_overlap(keypoints, *pair), pairs), 1):
            overlaps += [overlap] if overlap else []
            progress(Step("matching photos", done, len(pairs)))
    return keypoints, overlaps


def _adjusted(
    start: list[Camera], keypoints: dict[int, Keypoints], overlaps: list[Overlap]
) -> tuple[list[Camera], np.ndarray, list[Overlap]]:
    """The adjusted cameras, the tie points that fit, and the overlaps that are borne out."""
    counts = [len(keypoints[number].xy) if number in keypoints else 0 for number in range(len(start))]
    firsts = np.cumsum([0, *counts])
    links = [one.ties + firsts[[one.first, one.second]] for one in overlaps]
    corners, ends = np.unique(np.concatenate(links), return_inverse=True)
    ends = ends.reshape(-1, 2)
    ties = Ties(
        cameras=np.searchsorted(firsts, corners, "right") - 1,
        points=components(len(corners), *ends.T),
        xy=np.concatenate([one.xy for one in keypoints.values()])[corners],
    )
    cameras, points, fits = adjust(start, ties)
    held = np.split(fits[ends].all(axis=1), np.cumsum([len(one) for one in links])[:-1])
    sound = [
        one
        for one, kept in zip(overlaps, held, strict=True)
        if kept.sum() >= max(len(kept) / 3, FEWEST_TIES / 2)
    ]
    return cameras, points[np.bincount(ties.points, fits) >= 2], sound


def _against_gps(recorded: list[Camera], adjusted: list[Camera], overlaps: list[Overlap]) -> set[Overlap]:
    """The overlaps that contradict GPS, where a repeating pattern is likelier than a wrong reading.

    One stands if a chain of other overlaps bears it out, or if one of its photos contradicts two others
    or more and agrees with none.
    """
    shifts = np.array(
        [after.position - before.position for before, after in zip(recorded, adjusted, strict=True)]
    )
    gaps_m = {one: math.dist(shifts[one.first], shifts[one.second]) for one in overlaps}
    # A GPS that lags, as a camera's own does, contradicts most overlaps a little.
    usual_m = np.clip(3 * np.median([0, *gaps_m.values()]), _WRONG_POSITION_M, 3 * _WRONG_POSITION_M)
    odd = {one for one in overlaps if gaps_m[one] > 1.5 * usual_m}
    anchored = _members(one for one in overlaps if gaps_m[one] < usual_m)
    partners = Counter(number for one in odd for number in (one.first, one.second))
    overruled = {number for number, count in partners.items() if count >= 2 and number not in anchored}
    chains = np.array([(one.first, one.second) for one in overlaps if one not in odd], int).reshape(-1, 2)
    groups = components(len(recorded), *chains.T)
    return {
        one
        for one in odd
        if groups[one.first] != groups[one.second] and not overruled & {one.first, one.second}
    }


def _compared(recorded: Camera, adjusted: Camera, recorded_yaw_deg: float, disputed: bool) -> PoseCheck:
    turn_deg = abs(wrapped(adjusted.heading_deg - recorded.heading_deg))
    tilt_deg = math.degrees(math.acos(min(recorded.rotation[2] @ adjusted.rotation[2], 1)))
    shift_m = math.dist(recorded.position, adjusted.position)
    found = {
        f"yaw found to be {adjusted.heading_deg:.0f} degrees": math.isnan(recorded_yaw_deg),
        f"yaw by {turn_deg:.0f} degrees": turn_deg > _WRONG_ANGLE_DEG and not math.isnan(recorded_yaw_deg),
        f"tilt by {tilt_deg:.0f} degrees": tilt_deg > _WRONG_ANGLE_DEG,
        f"position by {shift_m:.0f} m": shift_m > _WRONG_POSITION_M,
    }
    note = ", ".join(text for text, applies in found.items() if applies)
    if note:
        return PoseCheck("corrected", note, adjusted)
    return PoseCheck("checked", "a match that contradicts GPS was set aside" if disputed else "", adjusted)


def _members(overlaps: Iterable[Overlap]) -> set[int]:
    return {number for one in overlaps for number in (one.first, one.second)}
