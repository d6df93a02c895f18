"""Where a camera was and how it pointed, and the rules for what counts as known."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

from findspot.errors import FindspotError

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

PoseParts = Mapping[str, float]
"""Some of the fields of a ``Pose``, by name."""

_LIMITS = {
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "height_m": (0.1, 100_000),
    "yaw_deg": (-360, 360),
    "pitch_deg": (-180, 180),
    "fov_deg": (0.1, 170),
    "roll_deg": (-360, 360),
}
REQUIRED = tuple(name for name in _LIMITS if name != "roll_deg")
ANGLES = ("yaw_deg", "pitch_deg", "roll_deg")
METRES_PER_DEGREE = 111_195
"""Of latitude, on average: good to 0.6%, for short steps only."""
FILM_DIAGONAL_MM = math.hypot(36, 24)
_DOWNWARD_DEG = -45
"""Below this pitch a picture shows no horizon, so its roll says which way it faces, not how it leans."""
_STRAIGHT_DOWN_DEG = -80
_GIMBAL_PLAY_DEG = 5


@dataclass(frozen=True, kw_only=True)
class Pose:
    """A camera over flat ground. The angles are the camera's, which on a gimbal are not the aircraft's.

    Attributes:
        latitude, longitude: WGS 84 degrees.
        height_m: Above the ground in view, not above sea level.
        yaw_deg: Clockwise from true north.
        pitch_deg: 0 is level and -90 straight down.
        fov_deg: The field of view across the width of the upright picture.
        roll_deg: Positive with the camera's right side down.

    >>> Pose(latitude=46.84, longitude=-91.99, height_m=40, yaw_deg=45, pitch_deg=-90, fov_deg=81)
    """

    latitude: float
    longitude: float
    height_m: float
    yaw_deg: float
    pitch_deg: float
    fov_deg: float
    roll_deg: float = 0.0

    def __post_init__(self) -> None:
        for name, value in checked_parts(vars(self)).items():
            object.__setattr__(self, name, value)


def checked_parts(parts: PoseParts) -> dict[str, float]:
    """A caller's parts as plain floats; a misspelt name or an impossible value is refused."""
    for name, value in parts.items():
        if name not in _LIMITS:
            raise FindspotError(f"a pose has no {name!r}: its parts are {', '.join(_LIMITS)}")
        if not _possible(name, value):
            low, high = _LIMITS[name]
            raise FindspotError(f"a pose's {name} is a number from {low} to {high}, not {value!r}")
    return {name: float(value) for name, value in parts.items()}


def possible_parts(parts: PoseParts) -> dict[str, float]:
    """Parts without impossible values, half a position, or the position 0, 0 of a receiver with no fix."""
    kept = {name: float(value) for name, value in parts.items() if _possible(name, value)}
    position = kept.get("latitude"), kept.get("longitude")
    return without(kept, "latitude", "longitude") if None in position or position == (0, 0) else kept


def recorded_parts(parts: PoseParts, aircraft_yaw_deg: float = 0.0) -> dict[str, float]:
    """A recorder's parts, without the placeholders that only say it had no reading.

    Drones that cannot read their gimbal write zeros: for all three angles, or for the yaw alone
    while the aircraft, which carries the camera round, faces elsewhere.
    """
    kept = possible_parts(parts)
    if not any(kept.get(name) for name in ANGLES):
        return without(kept, *ANGLES)
    if kept.get("yaw_deg") == 0 and abs(wrapped(aircraft_yaw_deg)) > _GIMBAL_PLAY_DEG:
        del kept["yaw_deg"]
    return _right_way_up(kept)


def merged_parts(recorded: PoseParts, given: PoseParts) -> dict[str, float]:
    """The recorded parts, completed and corrected by the caller's."""
    given = checked_parts(given)
    pitches = recorded.get("pitch_deg", 0), given.get("pitch_deg", 0)
    if "yaw_deg" in given and min(pitches) <= _STRAIGHT_DOWN_DEG:
        # Looking down, roll and yaw turn about one axis, and the recorded roll would add to the given yaw.
        recorded = without(recorded, "roll_deg")
    return {**recorded, **given}


def turned_parts(parts: PoseParts) -> dict[str, float]:
    """What still holds for a picture turned or mirrored after it was taken: angles may mean either way up."""
    return without(parts, "yaw_deg", "roll_deg")


def lens_parts(focal_35mm: float, digital_zoom: float, size_wh: tuple[int, int]) -> dict[str, float]:
    """The field of view across an upright picture.

    Makers differ on whether the focal length counts digital zoom in, so a zoomed picture has none.
    """
    if not focal_35mm > 0 or digital_zoom > 1.01:
        return {}
    focal_px = focal_35mm * sensor_diagonal_px(size_wh) / FILM_DIAGONAL_MM
    return {"fov_deg": math.degrees(2 * math.atan(size_wh[0] / 2 / focal_px))}


def focal_px_of(fov_deg: float, width_px: int) -> float:
    """The focal length that gives this field of view."""
    return width_px / 2 / math.tan(math.radians(fov_deg) / 2)


def sensor_diagonal_px(size_wh: tuple[int, int]) -> float:
    """The diagonal that an equivalent focal length refers to. A 16:9 picture is cut from a 4:3 sensor."""
    long, short = max(size_wh), min(size_wh)
    return math.hypot(long, short if long / short < 1.55 else long * 3 / 4)


def between(before: PoseParts, after: PoseParts, share: float) -> dict[str, float]:
    """The parts this share of the way from one reading to the next. Those the next one lacks are held."""
    parts = dict(before)
    if abs(wrapped(after.get("roll_deg", 0) - before.get("roll_deg", 0))) > 90:
        after = without(after, *ANGLES)  # The same view told the other way up, with nothing in between.
    for name in before.keys() & after.keys():
        change = after[name] - before[name]
        if name in ("yaw_deg", "roll_deg", "longitude"):
            parts[name] = wrapped(before[name] + share * wrapped(change))
        else:
            parts[name] += share * change
    return parts


def without(parts: PoseParts, *names: str) -> dict[str, float]:
    """The parts less those named."""
    return {name: value for name, value in parts.items() if name not in names}


def wrapped(degrees: float) -> float:
    """The same angle from -180 to 180."""
    return math.remainder(degrees, 360)


def step_m(here: Any, there: Any) -> float:
    """The distance between two nearby places, each given as longitude and latitude."""
    east = wrapped(there[0] - here[0]) * math.cos(math.radians(here[1]))
    return METRES_PER_DEGREE * math.hypot(east, there[1] - here[1])


def angles_of(attitude: Rotation) -> dict[str, float]:
    """Yaw, pitch and roll of a rotation from the camera's ahead, right, down to north, east, down.

    Looking down they are chosen to keep the roll small, so that yaw is where the picture's top points.
    """
    (ahead_n, right_n, _), (ahead_e, right_e, _), (ahead_d, right_d, down_d) = attitude.as_matrix().tolist()
    if math.hypot(right_d, down_d) < 1e-6:
        yaw, pitch, roll = math.atan2(-right_n, right_e), math.copysign(math.pi / 2, -ahead_d), 0.0
    else:
        yaw, roll = math.atan2(ahead_e, ahead_n), math.atan2(right_d, down_d)
        pitch = math.atan2(-ahead_d, math.hypot(ahead_n, ahead_e))
    return _right_way_up(dict(zip(ANGLES, map(math.degrees, (yaw, pitch, roll)), strict=True)))


def attitude_of(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Rotation:
    """The inverse of ``angles_of``."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_euler("ZYX", [yaw_deg, pitch_deg, roll_deg], degrees=True)


def _right_way_up(parts: dict[str, float]) -> dict[str, float]:
    """Past straight down, a view is also upside down and facing the other way. This picks the first form."""
    if abs(wrapped(parts.get("roll_deg", 0))) <= 90 or parts.get("pitch_deg", 0) > _DOWNWARD_DEG:
        return parts
    turned = {name: wrapped(parts[name] + 180) for name in ("yaw_deg", "roll_deg") if name in parts}
    return parts | turned | {"pitch_deg": -180 - parts["pitch_deg"]}


def _possible(name: str, value: object) -> bool:
    low, high = _LIMITS[name]
    return isinstance(value, Real) and low <= float(value) <= high
