"""Decodes photographs and videos into upright pictures of a workable size."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from doorsight.base.arrays import Image
from doorsight.capture.recorded import open_video
from doorsight.errors import DoorsightError

VIDEO_SUFFIXES = {".3gp", ".avi", ".h264", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
MOST_PIXELS, LONGEST_VIDEO_S = 250_000_000, 30 * 60
WORKING_SIDE = 1600
VIDEO_MOMENTS, LEAST_MOMENT_GAP_S, SEEK_BEYOND_S = 40, 0.2, 3

pillow_heif.register_heif_opener()
# Pillow warns at its limit and refuses at twice that.
Pillow.MAX_IMAGE_PIXELS = MOST_PIXELS // 2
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
        with Pillow.open(path) as opened:
            shrink = max(opened.size) / WORKING_SIDE
            opened.draft(None, (int(opened.width / shrink), int(opened.height / shrink)))
            photo = ImageOps.exif_transpose(opened)
    except Pillow.DecompressionBombError as error:
        raise UnusableFileError(f"larger than {MOST_PIXELS // 10**6} megapixels; save a smaller copy") from error
    except UnidentifiedImageError as error:
        raise UnusableFileError("not a photograph or video that Doorsight can read; export it as JPEG") from error
    except Exception as error:  # decoders raise every kind on a damaged file
        raise UnusableFileError(f"damaged ({' '.join(str(error).split())}); copy it again") from error
    if photo.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "grey"), photo.convert("RGBA"))
    return cv2.cvtColor(_workable(np.asarray(photo.convert("RGB"))), cv2.COLOR_RGB2BGR)


def _moments(path: Path) -> Iterator[Image]:
    try:
        video = open_video(path)
    except DoorsightError as error:
        raise UnusableFileError("its name is not UTF-8; rename it") from error
    try:
        if not video.grab():
            raise UnusableFileError("damaged, or not a video; copy it again")
        fps = video.get(cv2.CAP_PROP_FPS) or 25
        count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        if count / fps > LONGEST_VIDEO_S:
            raise UnusableFileError(f"longer than {LONGEST_VIDEO_S // 60} minutes; trim it to the part with the face")
        step = max(1, round(fps * LEAST_MOMENT_GAP_S), -(-count // VIDEO_MOMENTS))
        for moment in range(1, VIDEO_MOMENTS + 1):
            if (image := video.retrieve()[1]) is not None:
                yield _workable(image)
            seek = step / fps > SEEK_BEYOND_S and video.set(cv2.CAP_PROP_POS_FRAMES, moment * step)
            if not all(video.grab() for _ in range(1 if seek else step)):
                return
    finally:
        video.release()


def _workable(image: Image) -> Image:
    scale = WORKING_SIDE / max(image.shape[:2])
    if scale >= 1:
        return image
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
