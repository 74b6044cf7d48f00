"""A few facts about every recorded visit, kept in step with the folder."""

import contextlib
import os
import time
from pathlib import Path

import msgspec

from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import FILE_NAME
from doorsight_tools.household.answers import teaches
from doorsight_tools.household.recordings import folder_stamps, read_dated

FULL_LOOK_S = 10
"""A file that is changed in place leaves its folder's time as it was."""


class VisitFacts(msgspec.Struct, frozen=True, gc=False):
    id: str
    path: str
    time_s: float
    door: str
    verdict: str
    name: str | None
    reason: str | None
    nearest: str | None
    nearest_probability: float
    crops: int
    teaches: bool


class VisitIndex:
    """For one thread at a time. What it hands out is replaced, never changed."""

    def __init__(self, folder: Path) -> None:
        self.by_id: dict[str, VisitFacts] = {}
        """The newest first."""
        self.problems: list[str] = []
        self._folder = folder
        self._read: dict[str, tuple[tuple[int, int], VisitFacts | str]] = {}
        self._stamps: dict[str, int] | None = None
        self._due_s = 0.0

    def refresh(self) -> bool:
        """Whether anything has changed."""
        stamps = folder_stamps(self._folder)
        if stamps == self._stamps and time.monotonic() < self._due_s:
            return False
        self._stamps, self._due_s, read = stamps, time.monotonic() + FULL_LOOK_S, {}
        for folder in stamps:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                for entry in os.scandir(folder):
                    with contextlib.suppress(FileNotFoundError):
                        if FILE_NAME.fullmatch(entry.name) and (status := entry.stat()).st_size:
                            stamp, known = (status.st_size, status.st_ctime_ns), self._read.get(entry.path)
                            read[entry.path] = known if known and known[0] == stamp else (stamp, _facts(entry))
        if read == self._read:
            return False
        self._read = read
        found = [facts for _, facts in read.values() if isinstance(facts, VisitFacts)]
        self.by_id = {facts.id: facts for facts in sorted(found, key=lambda facts: -facts.time_s)}
        self.problems = [problem for _, problem in read.values() if isinstance(problem, str)]
        return True


def _facts(entry: os.DirEntry[str]) -> VisitFacts | str:
    try:
        visit, time_s = read_dated(Path(entry.path))
    except DoorsightError as error:
        return str(error)
    return VisitFacts(
        entry.name.removesuffix(".visit"),
        entry.path,
        time_s,
        visit.door,
        visit.verdict,
        visit.name,
        visit.reason,
        visit.nearest[0].name if visit.nearest else None,
        visit.nearest_probability,
        len(visit.crops),
        teaches(visit),
    )
