"""The one picture loader: any ordinary file becomes upright RGB uint8, height x width x 3."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from findspot.errors import FindspotError, UnreadableFileError, install_hint
from findspot.files import PathLike, replacing
from findspot.media.contrast import shallow
from findspot.media.folders import RAW_SUFFIXES, check_ordinary
from findspot.media.formats import jpeg, raw
from findspot.media.formats.header import TIFF_MARKS, Header, turned
from findspot.media.formats.planes import with_lost_contrast
from findspot.runtime import ProcessSetting

MAX_PIXELS = 400_000_000
"""Larger pictures are refused from their header."""

ImageSource = PathLike | IO[bytes] | np.ndarray | Image.Image

# A closed list, since Pillow hands some other formats (EPS) to outside programs. The common ones come first.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_STRIP_PIXELS = 1 << 17


def load_image(source: ImageSource, *, at_least_px: int | None = None) -> np.ndarray:
    """Read a picture as upright RGB uint8, height x width x 3.

    Of several frames or pages it is the first; transparency shows white; deep pixels that use a sliver of
    their range (thermal) are stretched to keep their contrast.

    Args:
        source: A path, an open binary file, a Pillow image, or an RGB uint8 array (checked, not copied).
        at_least_px: Lets a JPEG or RAW decode faster at a fraction of its size, while its long side stays this long.

    Raises:
        UnreadableFileError: The file is missing, damaged, too large or no picture.
        FindspotError: The array is not RGB uint8.

    >>> height, width, _ = load_image("photo.jpg").shape
    """
    if isinstance(source, np.ndarray):
        return _checked(source)
    if isinstance(source, Image.Image):
        return _rgb(turned(source, _orientation(source)))
    with _opened(source) as (picture, file):
        if isinstance(picture, Header):
            return _rgb(picture.decode(at_least_px))
        if at_least_px:
            picture.draft(None, (at_least_px, 1) if picture.width >= picture.height else (1, at_least_px))
        orientation = _orientation(picture)
        picture = turned(_decoded(picture, file), orientation)
        return _rgb(picture)


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    with open_image(path) as picture:
        return picture.size[::-1] if _orientation(picture) >= 5 else picture.size


def save_image(path: PathLike, image: np.ndarray, *, quality: int = 90) -> None:
    """Write an RGB uint8 array, entirely or not at all, in the format that the suffix names."""
    picture = _as_pillow(image, Path(path).suffix.lower())
    with replacing(path) as draft:
        try:
            picture.save(draft, quality=quality, compress_level=1)
        except (ValueError, KeyError) as error:
            raise FindspotError(f"{path}: cannot be written ({error}); name it .jpg or .png") from error


def suffix_for(image: np.ndarray) -> str:
    """``.jpg``, or ``.png`` for a picture longer than JPEG can hold."""
    return ".png" if max(image.shape) > 65_500 else ".jpg"


def shrunk(image: np.ndarray, long_side_px: int) -> np.ndarray:
    """An RGB uint8 picture, no larger than ``long_side_px``."""
    picture = Image.fromarray(image)
    picture.thumbnail((long_side_px, long_side_px))
    return np.asarray(picture)


def encoded(image: np.ndarray | Image.Image, kind: str, **options: Any) -> bytes:
    """A picture as the bytes of a JPEG or PNG file, with Pillow's ``options`` for that ``kind``."""
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


@contextmanager
def open_image(source: PathLike | IO[bytes]) -> Iterator[Image.Image]:
    """The undecoded Pillow image, for its metadata. Faults in the block raise ``UnreadableFileError``."""
    with _opened(source) as (picture, _):
        yield picture


@contextmanager
def _opened(source: Any) -> Iterator[tuple[Image.Image, IO[bytes]]]:
    is_path = isinstance(source, str | os.PathLike)
    if is_path:
        check_ordinary(source)
    elif not hasattr(source, "read"):
        raise FindspotError(
            f"a picture is a path, a binary file or an RGB array, not {type(source).__name__}"
        )
    name = source if is_path else getattr(source, "name", None) or "the picture"
    try:
        with _own_pixel_limit(), Path(source).open("rb") if is_path else nullcontext(source) as file:
            picture = _header(file, Path(str(name)).suffix.lower())
            if picture.width * picture.height > MAX_PIXELS:
                limit = f"the limit of {MAX_PIXELS // 10**6} megapixels"
                raise ValueError(f"{picture.width} x {picture.height} is over {limit}; cut it into tiles")
            yield picture, file
    except FindspotError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableFileError(f"{name}: not a picture in a supported format, or damaged") from error
    except Exception as error:  # Decoders signal a damaged file with nearly every exception type.
        reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise UnreadableFileError(f"{name}: cannot be read: {reason}") from error


@ProcessSetting
@contextmanager
def _own_pixel_limit() -> Iterator[None]:
    """Lifts Pillow's limit, which is below a phone's 200 megapixels, only while we read."""
    theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    yield
    Image.MAX_IMAGE_PIXELS = theirs


def _header(file: IO[bytes], suffix: str) -> Image.Image:
    """The undecoded picture, from the reader that its first bytes call for."""
    file.seek(0)
    head = file.read(32)
    if not head:
        raise ValueError("the file is empty")
    if raw.has_raw_mark(head) or (head.startswith(TIFF_MARKS) and suffix in RAW_SUFFIXES):
        return raw.RawPhoto(file)
    if head.startswith(TIFF_MARKS):
        from findspot.media.formats import tiff

        page = tiff.first_page(file)
        if page is not None and tiff.is_raw(page):
            return raw.RawPhoto(file)
        if page is not None and tiff.is_beyond_pillow(page):
            return tiff.TiffPage(file, page)
    if head[4:8] != b"ftyp" or head[8:12] not in _HEIF_BRANDS or b"avif" in head:
        return Image.open(file, formats=_FORMATS)
    try:
        import pillow_heif
    except ModuleNotFoundError:
        raise ValueError(f"HEIC needs pillow-heif: {install_hint('heic')}") from None
    pillow_heif.register_heif_opener()
    return Image.open(file, formats=["HEIF"])


def _orientation(picture: Image.Image) -> int:
    """The EXIF turn still to be applied, 1 for none."""
    if picture.format == "TIFF":  # Pillow turns these itself.
        return 1
    try:
        # The base method reads the header only; PNG's own would decode the picture to look behind it.
        value = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
    except Exception:  # Viewers show a photo whose metadata is damaged, and so do we.
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _decoded(picture: Image.Image, file: IO[bytes]) -> Image.Image:
    if picture.format not in ("JPEG", "MPO"):
        return with_lost_contrast(picture, file)
    try:
        picture.load()
    except OSError:
        if whole := jpeg.completed(file, progressive="progressive" in picture.info):
            return whole
        raise
    return picture


def _rgb(picture: Image.Image) -> np.ndarray:
    picture.load()
    if picture.mode.startswith(("I", "F")):
        grey, nodata = np.asarray(picture), picture.info.get("transparency")
        picture = Image.fromarray(shallow([grey], None if nodata is None else grey != nodata)[..., 0])
    width, height = picture.size
    image = np.empty((height, width, 3), np.uint8)
    # Strips stay in the cache, and spare a huge photo two more copies of itself.
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = picture.crop((0, top, width, min(top + rows, height)))
        if strip.has_transparency_data:
            strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
        image[top : top + rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return image


def _as_pillow(image: np.ndarray, suffix: str) -> Image.Image:
    """A copy for Pillow to save; or no copy, for the JPEG of a huge ``Drawing``, whose pixels are laid out so."""
    canvas = image.base
    if (
        suffix in (".jpg", ".jpeg")
        and isinstance(canvas, np.ndarray)
        and canvas.shape == (*image.shape[:2], 4)
        and image.shape[2:] == (3,)
        and canvas.dtype == image.dtype == np.uint8
        and canvas.flags.c_contiguous
        and (image.ctypes.data, image.strides) == (canvas.ctypes.data, canvas.strides)
    ):
        return Image.frombuffer("RGBX", canvas.shape[1::-1], canvas, "raw", "RGBX", 0, 1)
    return Image.fromarray(_checked(image))


def _checked(image: np.ndarray) -> np.ndarray:
    if image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise FindspotError(
            f"a picture array is RGB, height x width x 3, but this one has shape {image.shape}"
        )
    if image.dtype != np.uint8:
        raise FindspotError(
            f"a picture array is uint8 from 0 to 255, but this one is {image.dtype}: convert it"
        )
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise FindspotError(f"the picture array is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return np.ascontiguousarray(image)
