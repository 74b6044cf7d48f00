"""Video files and folders of frames: as fast as they can be read, on their own timestamps."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from doorsight.capture.frames import Frame, Pacer
from doorsight.errors import DoorsightError

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def name_for_opencv(path: Path) -> str:
    """Absolute, so that FFmpeg cannot take a name with a colon for a protocol."""
    try:
        return str(path.absolute()).encode().decode()
    except UnicodeEncodeError as error:  # OpenCV would crash
        raise DoorsightError(f"the name of {str(path)!a} is not UTF-8; rename it") from error


def open_video(path: Path) -> cv2.VideoCapture:
    video = cv2.VideoCapture(name_for_opencv(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return video


class Video:
    live = False

    def __init__(self, grabbed: cv2.VideoCapture, fps: float) -> None:
        self._video, self._pacer = grabbed, Pacer(fps)
        self._period_s = 1 / (self._video.get(cv2.CAP_PROP_FPS) or fps)

    def frames(self) -> Iterator[Frame]:
        time_s = -self._period_s
        while True:
            stamp_s = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + self._period_s  # raw streams have no timestamps
            if self._pacer.admits(time_s) and (image := self._video.retrieve()[1]) is not None:
                yield Frame(image, time_s)
            if not self._video.grab():
                return

    def close(self) -> None:
        self._video.release()


class VideoFile(Video):
    def __init__(self, path: Path, fps: float) -> None:
        video = open_video(path)
        if not video.grab():
            raise DoorsightError(f"cannot read {path} as a video; check that it plays, and that you may read it")
        super().__init__(video, fps)


class FrameFolder:
    live = False

    def __init__(self, folder: Path, fps: float) -> None:
        images = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != ".")
        self._folder, self._paths, self._fps = folder, sorted(images, key=natural_order), fps

    def frames(self) -> Iterator[Frame]:
        unread = 0
        for number, path in enumerate(self._paths):
            try:
                image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
            except (OSError, cv2.error):
                image = None
            if image is None:
                unread += 1
                log.warning("skipped %s, which is not a readable image", path)
            else:
                yield Frame(image, number / self._fps)
        if unread == len(self._paths):
            raise DoorsightError(f"{self._folder} holds no readable frames; put JPEG or PNG files directly in it")

    def close(self) -> None:
        self._paths = []


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts `2.jpg` before `10.jpg`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]
