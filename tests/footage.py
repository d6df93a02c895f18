"""Videos and drone photos for tests, written without findspot's own writers."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from tests.models import colour_scene

NADIR = {
    "latitude": 48.0,
    "longitude": 11.0,
    "height_m": 40.0,
    "yaw_deg": 0.0,
    "pitch_deg": -90.0,
    "fov_deg": 90.0,
}


def walk(frames, size_wh=(320, 240)):
    """Pictures of two red squares that cross the scene in opposite directions, 4 px a frame."""
    return [colour_scene(size_wh, [(44 + 4 * n, 60), (276 - 4 * n, 180)]) for n in range(frames)]


def write_video(
    path, images, times=None, *, codec="libx264", pix_fmt="yuv420p", prepare=None, colour=None, **options
):
    """Write ``images`` at ``times`` (25 a second by default). ``prepare(container, track)`` runs first."""
    tick = Fraction(1, 25 if times is None else 30000)
    with av.open(str(path), "w", options=options) as container:
        track = container.add_stream(codec, rate=25)
        track.height, track.width = images[0].shape[:2]
        track.pix_fmt, track.codec_context.time_base, track.thread_count = pix_fmt, tick, 1
        if codec == "libx264":
            track.options = {"preset": "superfast", "crf": "12", "g": "10"}
        if prepare:
            prepare(container, track)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(format=pix_fmt, **(colour or {}))
            frame.pts, frame.time_base = number if times is None else round(times[number] / tick), tick
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return path


def write_counts(path, frames, pixel_format):
    """Lossless video of these grey values, in all of R, G and B or with neutral chroma."""
    with av.open(str(path), "w") as container:
        track = container.add_stream("ffv1", rate=25)
        (track.height, track.width), track.pix_fmt = np.shape(frames[0]), pixel_format
        for counts in frames:
            frame = av.VideoFrame(track.width, track.height, pixel_format)
            for number, plane in enumerate(frame.planes):
                rows = np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width]
                is_chroma = number and pixel_format.startswith("yuv")
                rows[:] = 2 ** (frame.format.components[0].bits - 1) if is_chroma else np.round(counts)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return path


def write_drone_photo(path, image, *, gps=True, zoom=1.0, elements=False, **xmp):
    """A JPEG from 33.5 S, 70.25 W with a 24 mm lens, and these DJI XMP fields (None leaves one out)."""
    fields = {"RelativeAltitude": "+40.00", "GimbalYawDegree": "+90.00", "GimbalPitchDegree": "-90.00"}
    fields |= {"GimbalRollDegree": "+0.00", "FlightYawDegree": "-135.00", "AbsoluteAltitude": "+640.00"} | xmp
    form = "<drone-dji:{0}>{1}</drone-dji:{0}>" if elements else 'drone-dji:{0}="{1}"'
    body = "\n".join(form.format(*field) for field in fields.items() if field[1] is not None)
    body = f"<rdf:Description>{body}</rdf:Description>" if elements else f"<rdf:Description {body}/>"
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update({Base.FocalLengthIn35mmFilm: 24, Base.DigitalZoomRatio: zoom})
    if gps:
        exif.get_ifd(IFD.GPSInfo).update(
            {
                GPS.GPSLatitudeRef: "S",
                GPS.GPSLatitude: (33.0, 30.0, 0.0),
                GPS.GPSLongitudeRef: "W",
                GPS.GPSLongitude: (70.0, 15.0, 0.0),
            }
        )
    Image.fromarray(image).save(path, quality=95, exif=exif, xmp=f"<x:xmpmeta>{body}</x:xmpmeta>".encode())
    return path


def subtitles(texts, period_s=1.0):
    """An SRT file's text with one cue per entry; None leaves a cue out."""

    def clock(seconds):
        return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}".replace(".", ",")

    return "".join(
        f"{number + 1}\n{clock(number * period_s)} --> {clock((number + 1) * period_s)}\n{text}\n\n"
        for number, text in enumerate(texts)
        if text is not None
    )


def difference(a, b):
    """The mean absolute difference of two pictures."""
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()
