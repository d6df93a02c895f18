"""What a photo's EXIF and XMP record of its pose and its time."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from findspot.errors import UnreadableFileError
from findspot.files import PathLike
from findspot.media.images import open_image
from findspot.telemetry.pose import (
    ANGLES,
    FILM_DIAGONAL_MM,
    angles_of,
    attitude_of,
    lens_parts,
    recorded_parts,
    sensor_diagonal_px,
    turned_parts,
)

_DECIMAL = r"[-+]?\d{1,20}(?:\.\d+)?(?:[eE][-+]?\d\d?)?"
_XMP_NUMBER = re.compile(
    r"""([\w-]{1,40}):(\w{1,40})(?:\s?=\s?["']|(?:\s[^<>]{0,200})?>)"""  # An attribute or an element,
    rf"""\s{{0,40}}({_DECIMAL})(?:/([1-9]\d{{0,19}}))?\s{{0,40}}["'<]"""  # holding a number or a fraction.
)
# Skydio repeats Yaw, Pitch and Roll for the aircraft and for other axes; only this element is the camera's.
_SKYDIO_CAMERA = re.compile(
    r"<[\w-]{1,40}:CameraOrientationNED\b.{0,1000}?(?:/>|:CameraOrientationNED>)", re.S
)
_NOT_A_LENS_VIEW = re.compile(r"""GPano:ProjectionType|crs:HasCrop(?:=["']|>)True""")
# Later names win.
_XMP_NAMES = {
    "gpslatitude": "latitude",
    "gpslongitude": "longitude",
    "gpslongtitude": "longitude",
    "relativealtitude": "height_m",
    "sensefly:height": "height_m",
    "abovegroundaltitude": "height_m",
}
_GIMBAL_NAMES = (
    ("gimbalyawdegree", "gimbalpitchdegree", "gimbalrolldegree"),  # DJI and newer Autel
    ("camerayawdegree", "camerapitchdegree", "camerarolldegree"),  # Parrot
)
# The attitude of a body whose camera looks straight down, with the top of the picture ahead.
_BODY_NAMES = (
    ("camera:yaw", "camera:pitch", "camera:roll"),  # Pix4D's tags: Sentera, senseFly and older Autel
    ("sensefly:heading", "sensefly:pitchangle", "sensefly:rollangle"),
)


class _Metadata:
    """Damaged metadata is absent metadata. Whoever loads the pixels reports a damaged picture."""

    def __init__(self, file: PathLike | IO[bytes]) -> None:
        self.size_wh, self.xmp, self.orientation, self.software = (0, 0), "", None, None
        self.gps: Mapping[int, Any] = {}
        self.exif: Mapping[int, Any] = {}
        with suppress(UnreadableFileError), open_image(file) as picture:
            self.size_wh, xmp = picture.size, picture.info.get("xmp") or ""
            self.xmp = xmp if isinstance(xmp, str) else xmp.decode(errors="replace")
            exif = Image.Image.getexif(picture)  # PNG's own method would decode the pixels.
            self.orientation, self.software = exif.get(Base.Orientation), exif.get(Base.Software)
            if picture.format == "TIFF" and self.orientation in range(5, 9):  # Pillow gives its upright size.
                self.size_wh = picture.height, picture.width
            self.gps = exif.get_ifd(IFD.GPSInfo)
            self.exif = exif.get_ifd(IFD.Exif)


def photo_parts(file: PathLike | IO[bytes]) -> dict[str, float]:
    """What a photo records of the pose of its upright picture."""
    tags = _Metadata(file)
    parts = _recorded(tags)
    turned = tags.orientation in range(2, 9)
    width, height = tags.size_wh
    with suppress(TypeError, ValueError, ZeroDivisionError):  # A damaged tag is an absent one.
        # Editors keep the camera's own size in EXIF, which gives away a turn or a crop.
        shape = tags.exif.get(Base.ExifImageWidth, width) / tags.exif.get(Base.ExifImageHeight, height)
        as_taken, on_its_side = (abs(shape * ratio - 1) < 0.02 for ratio in (height / width, width / height))
        turned |= on_its_side and not as_taken
        if (as_taken or on_its_side) and not _NOT_A_LENS_VIEW.search(tags.xmp):
            parts |= lens_parts(
                _focal_35mm(tags),
                float(tags.exif.get(Base.DigitalZoomRatio, 1)),
                (height, width) if tags.orientation in range(5, 9) else (width, height),
            )
    return turned_parts(parts) if turned else parts


def photo_capture(file: PathLike | IO[bytes]) -> tuple[datetime | None, dict[str, float]]:
    """When a photo was taken, by the camera's clock, and the parts that hold its position."""
    tags = _Metadata(file)
    clock = str(tags.exif.get(Base.DateTimeOriginal) or tags.exif.get(Base.DateTimeDigitized))
    clock = re.sub(r"\D", " ", clock[:19])
    time = None
    with suppress(ValueError):  # An unset clock is written as zeros or blanks; most cameras omit the zone.
        time = datetime.strptime(clock, "%Y %m %d %H %M %S")
        zone = str(tags.exif.get(Base.OffsetTimeOriginal))[:6]
        time = datetime.strptime(clock + zone, "%Y %m %d %H %M %S%z")
    return time, _recorded(tags)


def _focal_35mm(tags: _Metadata) -> float:
    """The equivalent focal length, or 0. Canon gives the true one and the sensor's resolution instead."""
    exif = tags.exif
    if focal_mm := exif.get(Base.FocalLengthIn35mmFilm):
        return float(focal_mm)
    # An editor may have rewritten the size, so that it no longer fits the resolution.
    if tags.software and Base.MakerNote not in exif:
        return 0
    unit_mm = {2: 25.4, 3: 10, 4: 1}.get(exif.get(Base.FocalPlaneResolutionUnit, 2), 0)
    focal_px = float(exif.get(Base.FocalLength, 0)) * float(exif.get(Base.FocalPlaneXResolution, 0)) / unit_mm
    size_wh = exif.get(Base.ExifImageWidth, 0), exif.get(Base.ExifImageHeight, 0)
    return focal_px * FILM_DIAGONAL_MM / sensor_diagonal_px(size_wh)


def _recorded(tags: _Metadata) -> dict[str, float]:
    numbers = _numbers(tags.xmp)
    parts = recorded_parts({part: numbers[name] for name, part in _XMP_NAMES.items() if name in numbers})
    with suppress(TypeError, ValueError):
        parts = _position(tags.gps) | parts
    return recorded_parts(parts | _angles(tags.xmp, numbers), numbers.get("flightyawdegree", 0))


def _numbers(xmp: str) -> dict[str, float]:
    """Each numeric property in lower case, both with its prefix and without."""
    found = _XMP_NUMBER.findall(xmp.lower())
    return {
        key: float(value) / float(divisor or 1)
        for prefix, name, value, divisor in found
        for key in (name, f"{prefix}:{name}")
    }


def _angles(xmp: str, numbers: dict[str, float]) -> dict[str, float]:
    skydio = _SKYDIO_CAMERA.search(xmp)
    for source, names in (
        *((numbers, names) for names in _GIMBAL_NAMES),
        (_numbers(skydio[0]) if skydio else {}, ("yaw", "pitch", "roll")),
    ):
        if angles := {part: source[name] for part, name in zip(ANGLES, names, strict=True) if name in source}:
            return angles
    for names in _BODY_NAMES:
        body = [numbers[name] for name in names if name in numbers]
        if len(body) == 3 and any(body) and -45 < body[1] < 135 and abs(body[2]) < 90:
            return angles_of(attitude_of(*body) * attitude_of(0, -90, 0))
    return {}


def _position(gps: Mapping[int, object]) -> dict[str, float]:
    if gps.get(GPS.GPSStatus) == "V":  # Void: the receiver had no fix.
        return {}
    position: dict[str, float] = {}
    for name, tag, side_tag, signs in (
        ("latitude", GPS.GPSLatitude, GPS.GPSLatitudeRef, {"N": 1, "S": -1}),
        ("longitude", GPS.GPSLongitude, GPS.GPSLongitudeRef, {"E": 1, "W": -1}),
    ):
        sixtieths, sign = gps.get(tag), signs.get(str(gps.get(side_tag))[:1].upper())
        if isinstance(sixtieths, tuple) and sign:
            position[name] = sign * sum(float(value) / 60**place for place, value in enumerate(sixtieths))
    return position
