"""Takes one person out of a folder of recorded visits, on the laptop or on the Pi."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import WRITERS, RecordedVisit, visit_files
from doorsight_tools.household.recordings import read_dated

PROBABLY = 0.5


class Subject(msgspec.Struct, frozen=True):
    name: str
    reviewed: dict[str, bool]
    """By a visit's id, whether review said that it was this person. That outranks what the daemon thought."""
    former_names: list[str] = []
    names_until_s: dict[str, float] = {}
    """Former names that somebody else has now."""
    name_since_s: float = 0
    """Before this, `name` was somebody else's."""

    def names_at(self, time_s: float) -> set[str]:
        reused = (name for name, until_s in self.names_until_s.items() if time_s < until_s)
        return {*self.former_names, *reused, *([self.name] if time_s >= self.name_since_s else [])}


@dataclass
class Traces:
    theirs: list[str] = field(default_factory=list)
    probably_theirs: list[str] = field(default_factory=list)
    """Unnamed and unreviewed, but more likely them than not."""
    mentions: list[str] = field(default_factory=list)
    """Other people's visits whose evidence holds the name."""
    problems: list[str] = field(default_factory=list)


def find_traces(folder: Path, subject: Subject) -> Traces:
    traces = Traces()
    half_written = [path for pattern in (".*.visit.*.part", "*/.*.visit.*.part") for path in folder.glob(pattern)]
    for path in [*visit_files(folder), *half_written]:
        try:
            if not path.stat().st_size:
                continue
            visit, time_s = read_dated(path)
        except FileNotFoundError:  # the daemon has just deleted it
            continue
        except DoorsightError as error:
            if _might_show(subject, path):
                traces.probably_theirs.append(str(path))
            else:
                traces.problems.append(str(error))
            continue
        names = subject.names_at(time_s)
        nearest = visit.nearest[0].name if visit.nearest and visit.nearest_probability >= PROBABLY else None
        if subject.reviewed.get(path.stem, visit.name in names):
            traces.theirs.append(str(path))
        elif path.stem not in subject.reviewed and visit.name is None and nearest in names:
            traces.probably_theirs.append(str(path))
        elif _without(names, visit) != visit:
            traces.mentions.append(str(path))
    return traces


def erase(traces: Traces, subject: Subject, leave_marks: bool) -> None:
    """A mark is an empty file, which stops `pull` from fetching the visit again."""
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(partial(_remove, leave_marks), map(Path, traces.theirs + traces.probably_theirs)))
        list(pool.map(partial(_strike_out, subject), map(Path, traces.mentions)))


def _might_show(subject: Subject, damaged: Path) -> bool:
    with contextlib.suppress(OSError):
        data = damaged.read_bytes()
        named = any(msgspec.msgpack.encode(name) in data for name in (subject.name, *subject.former_names))
        return named or subject.reviewed.get(damaged.stem, False)
    return False


def _remove(leave_mark: bool, path: Path) -> None:
    if leave_mark and path.suffix == ".visit":
        write_atomically(path, b"")
    else:
        path.unlink(missing_ok=True)


def _strike_out(subject: Subject, path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        written_s = path.stat().st_mtime
        visit, time_s = read_dated(path)
        write_atomically(path, _without(subject.names_at(time_s), visit).encode())
        os.utime(path, (written_s, written_s))  # the age cap goes by this


def _without(names: set[str], visit: RecordedVisit) -> RecordedVisit:
    if visit.name in names:
        visit = replace(visit, verdict="unsure", name=None, reason="ambiguous")
    if visit.nearest and visit.nearest[0].name in names:
        visit = replace(visit, nearest_probability=0)
    return replace(
        visit,
        nearest=[near for near in visit.nearest if near.name not in names],
        crops=[replace(crop, label=None) if crop.label in names else crop for crop in visit.crops],
    )
