"""Finds a door's camera for `doctor` and `enrol`: through the daemon that holds it, or else directly."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from doorsight.base.picture import Picture
from doorsight.capture.frames import Frame, Pacer, Source
from doorsight.capture.sources import aspect_of, open_source
from doorsight.errors import DoorsightError
from doorsight.service.live.client import LocalView
from doorsight.service.live.protocol import DoorStatus
from doorsight.settings import DoorSettings, Settings, load_doors
from doorsight_tools.terminal import counted

INSTALLED_SETTINGS = Path("/etc/doorsight")


class HeldByServiceError(DoorsightError):
    def __init__(self, file: Path, fault: str) -> None:
        remedy = f"set live_view = true in {file}, and run `sudo systemctl restart doorsight@{file.stem}`"
        super().__init__(f"the service holds the camera; to share it, {remedy}")
        self.fault = fault
        """What the service says is wrong with the camera, if anything."""


def find_doors(
    name: str | None, config: Path | None, flags: Mapping[str, Any]
) -> tuple[list[DoorSettings], Path | None]:
    """And the file that they are in. Without `config`, `name` is an installed settings file or a door in one."""
    if config:
        return load_doors(config, {**flags, "door": name or flags.get("door")}), config
    files = sorted(INSTALLED_SETTINGS.glob("*.toml"))
    if not name and (flags.get("gallery") or not files):
        return load_doors(None, flags), None
    name = name or flags.get("door")
    if not name and len(files) > 1:
        raise DoorsightError(f"there are several doors here; name one of: {', '.join(file.stem for file in files)}")
    for file in files:
        if file.stem == name or not name:
            return load_doors(file, flags, instance=file.stem), file
    known = {door.settings.door: file for file in files for door in load_doors(file, {}, instance=file.stem)}
    if name not in known:
        remedy = f"name one of: {', '.join(known)}" if known else "name a settings file with --config"
        raise DoorsightError(f"{INSTALLED_SETTINGS} has no door {name}; {remedy}")
    return load_doors(known[name], {**flags, "door": name}), known[name]


def find_door(name: str | None, config: Path | None) -> DoorSettings:
    doors, config = find_doors(name, config, {})
    if not config:
        raise DoorsightError(f"{INSTALLED_SETTINGS} holds no settings; name a door's file with --config")
    if len(doors) > 1:
        names = " or ".join(door.settings.door for door in doors)
        raise DoorsightError(f"{config} has several doors; give --door {names}")
    return doors[0]


def pick_camera(door: DoorSettings, index: int) -> Settings:
    if index >= len(door.cameras):
        count = counted(len(door.cameras), "camera")
        raise DoorsightError(f"the door {door.settings.door} has {count}, counted from 0; give a lower --camera")
    return door.cameras[index]


def running(door: str) -> DoorStatus | None:
    with suppress(DoorsightError):
        return next((status for status in LocalView().doors() if status.door == door), None)
    return None


def open_camera(settings: Settings, index: int | None) -> Source:
    """`index` is its place among its door's cameras, or None for a source that the user has just named."""
    status = None if index is None else running(settings.door)
    if status and status.live_view and index is not None and index < len(status.cameras):
        return Viewed(status, index, settings)
    try:
        return open_source(settings)
    except DoorsightError as error:
        if "busy" not in str(error):
            raise
        for file, other, place in _installed_cameras(settings.source):
            if (status := running(other.door)) and place < len(status.cameras):
                if status.live_view:
                    return Viewed(status, place, settings)
                raise HeldByServiceError(file, status.cameras[place].fault) from error
        raise DoorsightError(f"{error}. If that is Doorsight's service, use sudo") from error


def _installed_cameras(source: str) -> Iterator[tuple[Path, Settings, int]]:
    for file in sorted(INSTALLED_SETTINGS.glob("*.toml")):
        with suppress(DoorsightError):
            for door in load_doors(file, {}, {}, instance=file.stem):
                yield from ((file, camera, at) for at, camera in enumerate(door.cameras) if camera.source == source)


class Viewed(Source):
    """A camera as a running daemon shows it, but turned and stretched as `settings` say, which may be newer."""

    live = True

    def __init__(self, status: DoorStatus, index: int, settings: Settings) -> None:
        super().__init__(Pacer(settings.fps))
        self._door, self._index, self.fault = status.door, index, status.cameras[index].fault
        self._turned = status.cameras[index].rotation
        self.rotation, self.aspect = settings.rotation, aspect_of(settings)

    def _read(self) -> Iterator[Frame | None]:
        for shown in LocalView().frames(self._door, self._index):
            if shown:
                as_sent = Picture(shown.image()).turned(-self._turned).bgr()
                yield Frame(Picture(as_sent), shown.time_s, time.monotonic())
            else:
                self.fault = status.cameras[self._index].fault if (status := running(self._door)) else ""
                yield None

    def close(self) -> None:
        pass
