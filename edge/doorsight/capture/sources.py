"""Opens whatever `source` names. PyAV takes 17 MB, so it is imported only for the sources that need it."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from doorsight.capture.folder import FrameFolder
from doorsight.capture.frames import Pacer, Source
from doorsight.capture.live import Camera, LiveSource
from doorsight.capture.picamera import PiCamera
from doorsight.capture.webcam import Webcam
from doorsight.errors import DoorsightError
from doorsight.settings import Settings

URL = re.compile(r"(?is)(rtsps?|https?)(://.*)")
WIDEST_ASPECT = 4


def open_source(settings: Settings) -> Source:
    aspect = aspect_of(settings)
    source = _open(settings)
    source.rotation, source.aspect = settings.rotation, aspect
    return source


def is_camera(settings: Settings) -> bool:
    """Whether it names a device or a URL, which may work later if it fails now."""
    return bool(_device_opener(settings) or URL.fullmatch(settings.source.strip()))


def aspect_of(settings: Settings) -> float | None:
    if not (text := settings.aspect):
        return None
    width, height = map(int, text.split(":"))
    if max(width / height, height / width) > WIDEST_ASPECT:
        raise DoorsightError(f"no camera has the aspect {text}; give the true shape of its picture, such as 16:9")
    return width / height


def _open(settings: Settings) -> Source:
    pacer = Pacer(settings.fps)
    if opener := _device_opener(settings):
        return LiveSource(opener(), opener, pacer)
    if parts := URL.fullmatch(settings.source.strip()):
        from doorsight.capture.stream import Stream, open_url

        opened = open_url(url := parts[1].lower() + parts[2], pacer)
        return LiveSource(opened, partial(Stream, url, pacer), pacer) if isinstance(opened, Stream) else opened
    if os.path.isdir(settings.source):  # noqa: PTH112 (Path raises an error that quotes an overlong name)
        return FrameFolder(Path(settings.source), settings.fps)
    if os.path.exists(settings.source):  # noqa: PTH110
        from doorsight.capture.recorded import VideoFile

        return VideoFile(Path(settings.source), settings.fps)
    kinds = "picamera, a webcam number, an rtsp:// or http:// URL, a video file or a folder of frames"
    if re.fullmatch(r"([A-Za-z]:[\\/])?[^:@?=&;]*", settings.source):
        raise DoorsightError(f"the source {settings.source} does not exist; give {kinds}")
    # A mistyped URL may hold a password anywhere, so only a plain path is repeated.
    raise DoorsightError(f"the source is no file, and does not begin as a camera's address must; give {kinds}")


def _device_opener(settings: Settings) -> Callable[[], Camera] | None:
    name = settings.source.strip()
    if name in ("picamera", "picamera2"):
        return partial(PiCamera, settings.camera_width, settings.fps, settings.camera_tuning)
    if re.fullmatch(r"[0-9]{1,3}", name):
        return partial(Webcam, int(name), settings.camera_width)
    if name.startswith(("/dev/video", "/dev/v4l/")):
        return partial(Webcam, name, settings.camera_width)
    return None
