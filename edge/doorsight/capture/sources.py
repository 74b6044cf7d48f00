"""Opens whatever `source` names."""

from pathlib import Path

from doorsight.capture.frames import Source
from doorsight.capture.recorded import FrameFolder, VideoFile
from doorsight.errors import DoorsightError
from doorsight.settings import Settings


def open_source(settings: Settings) -> Source:
    path = Path(settings.source)
    if path.is_dir():
        return FrameFolder(path, settings.fps)
    if path.exists():
        return VideoFile(path, settings.fps)
    kinds = "picamera, a webcam number, an rtsp:// or http:// URL, a video file or a folder of frames"
    raise DoorsightError(f"the source {settings.source} does not exist; give {kinds}")
