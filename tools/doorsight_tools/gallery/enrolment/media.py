"""Decodes photographs and videos into upright pictures of a workable size."""

import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from doorsight.base.arrays import Image
from doorsight.capture.recorded import VideoFile
from doorsight.errors import DoorsightError

VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2t", ".m2ts", ".m4v", ".mkv"),
    *(".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".vob", ".webm", ".wmv"),
}
MOST_JPEG_PIXELS, MOST_PIXELS = 250_000_000, 110_000_000
"""Only JPEG can be decoded at a reduced size. Any other format takes four bytes a pixel."""
LONGEST_VIDEO_S = 30 * 60
WORKING_SIDE = 1600
VIDEO_MOMENTS, MOST_MOMENTS_A_SECOND = 40, 5
END_OF_JPEG = b"\xff\xd9"

pillow_heif.register_heif_opener()
# Pillow warns at its limit and refuses at twice that.
Pillow.MAX_IMAGE_PIXELS = MOST_JPEG_PIXELS // 2
warnings.filterwarnings("ignore", module=r"PIL\.")


class UnusableFileError(DoorsightError):
    """The message is the reason to list beside the file."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def pictures(path: Path) -> Iterator[Image]:
    """The photograph, or moments spread evenly through the video."""
    if is_video(path):
        yield from _moments(path)
    else:
        yield read_photo(path)


def read_photo(path: Path) -> Image:
    try:
        try:
            photo = _decoded(path)
        except OSError as error:
            if "truncated" not in str(error) or not (whole := _without_end_marker(path)):
                raise
            photo = whole
    except Pillow.DecompressionBombError as error:
        limits = f"{MOST_PIXELS // 10**6} megapixels, or {MOST_JPEG_PIXELS // 10**6} as a JPEG"
        raise UnusableFileError(f"larger than {limits}; save a smaller copy") from error
    except MemoryError as error:
        raise UnusableFileError("too large for this computer's memory; save a smaller copy") from error
    except UnidentifiedImageError as error:
        raise UnusableFileError("not a photograph or video that Doorsight can read; export it as JPEG") from error
    except Exception as error:  # decoders raise every kind on a damaged file
        raise UnusableFileError(f"damaged ({' '.join(str(error).split())}); copy it again") from error
    return cv2.cvtColor(_workable(np.asarray(photo)), cv2.COLOR_RGB2BGR)


def _decoded(file: Path | io.BytesIO) -> Pillow.Image:
    """Upright and in RGB. A large photograph is reduced a band at a time, so that it is in memory only once."""
    with Pillow.open(file) as opened:
        shrink = max(opened.size) / WORKING_SIDE
        opened.draft(None, (max(1, int(opened.width / shrink)), max(1, int(opened.height / shrink))))
        if opened.width * opened.height > MOST_PIXELS:
            raise Pillow.DecompressionBombError
        opened.load()
        (width, height), factor = opened.size, max(1, max(opened.size) // (2 * WORKING_SIDE))
        photo, rows = Pillow.new("RGB", (-(-width // factor), -(-height // factor))), 256 * factor
        for top in range(0, height, rows):
            band = opened.crop((0, top, width, min(top + rows, height)))
            photo.paste(_rgb(band).reduce(factor), (0, top // factor))
        photo.getexif()[ExifTags.Base.Orientation] = opened.getexif().get(ExifTags.Base.Orientation, 1)
    return ImageOps.exif_transpose(photo)


def _rgb(photo: Pillow.Image) -> Pillow.Image:
    if photo.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "grey"), photo.convert("RGBA"))
    return photo.convert("RGB")


def _without_end_marker(path: Path) -> Pillow.Image | None:
    """Some phones leave the marker out of a JPEG. Every pixel is there if none depends on what is put before it."""
    content = path.read_bytes()
    first, second = (_decoded(io.BytesIO(content + filler * 64 + END_OF_JPEG)) for filler in (b"\x00", b"\xaa"))
    return first if first.tobytes() == second.tobytes() else None


def _moments(path: Path) -> Iterator[Image]:
    frame = None
    try:
        with closing(VideoFile(path, MOST_MOMENTS_A_SECOND)) as video:
            if video.duration_s > LONGEST_VIDEO_S:
                minutes = LONGEST_VIDEO_S // 60
                raise UnusableFileError(f"longer than {minutes} minutes; trim it to the part with the face")
            video.thin_to(1 / max(video.duration_s / VIDEO_MOMENTS, 1 / MOST_MOMENTS_A_SECOND))
            for frame in islice(video.frames(), VIDEO_MOMENTS):
                yield _workable(frame.image)
    except UnusableFileError:
        raise
    except DoorsightError as error:
        if not frame:  # what came before the damage will do
            raise UnusableFileError("damaged, or not a video; copy it again") from error


def _workable(image: Image) -> Image:
    return resized(image, WORKING_SIDE) if max(image.shape[:2]) > WORKING_SIDE else image


def resized(image: Image, longest_side: int) -> Image:
    scale = longest_side / max(image.shape[:2])
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
