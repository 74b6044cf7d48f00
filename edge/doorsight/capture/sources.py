"""Opens whatever `source` names."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from doorsight.capture.frames import Source
from doorsight.capture.framing import Rotated
from doorsight.capture.live import Camera, LiveSource
from doorsight.capture.picamera import PiCamera
from doorsight.capture.recorded import FrameFolder, Video, VideoFile
from doorsight.capture.stream import Stream
from doorsight.capture.webcam import open_webcam
from doorsight.errors import DoorsightError
from doorsight.settings import Settings, without_secrets


def open_source(settings: Settings) -> Source:
    source = _open_unturned(settings)
    return Rotated(source, settings.rotation) if settings.rotation else source


def _open_unturned(settings: Settings) -> Source:
    if opener := _camera_opener(settings):
        camera = opener()
        # A file on a web server ends. Opening it again would announce its visits again, for ever.
        if isinstance(camera, Stream) and camera.is_recording:
            return Video(camera.capture, settings.fps)
        return LiveSource(camera, opener, settings.fps)
    path = Path(settings.source)
    if settings.source and path.is_dir():
        return FrameFolder(path, settings.fps)
    if settings.source and path.exists():
        return VideoFile(path, settings.fps)
    kinds = "picamera, a webcam number, an rtsp:// or http:// URL, a video file or a folder of frames"
    raise DoorsightError(f"the source {without_secrets(settings.source)} does not exist; give {kinds}")


def _camera_opener(settings: Settings) -> Callable[[], Camera] | None:
    source = settings.source.strip()
    if source in ("picamera", "picamera2"):
        return partial(PiCamera, settings.camera_width, settings.fps)
    if re.fullmatch(r"[0-9]{1,3}", source):
        return partial(open_webcam, int(source), settings.camera_width)
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return partial(open_webcam, source, settings.camera_width)
    if url := re.fullmatch(r"(?is)(rtsps?|https?)(://.*)", source):
        return partial(Stream, url[1].lower() + url[2])
    return None
