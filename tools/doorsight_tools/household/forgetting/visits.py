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
from doorsight.publish.recording.visit_file import WRITERS, RecordedVisit, read_visit, visit_files

PROBABLY = 0.5


class Subject(msgspec.Struct, frozen=True):
    name: str
    reviewed: dict[str, bool]
    """By a visit's id, whether review said that it was this person. That outranks what the daemon thought."""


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
    for path in visit_files(folder):
        try:
            if not path.stat().st_size:
                continue
            visit = read_visit(path)
        except FileNotFoundError:  # the daemon has just deleted it
            continue
        except DoorsightError as error:
            traces.problems.append(str(error))
            continue
        nearest = visit.nearest[0].name if visit.nearest and visit.nearest_probability >= PROBABLY else None
        if subject.reviewed.get(path.stem, visit.name == subject.name):
            traces.theirs.append(str(path))
        elif path.stem not in subject.reviewed and visit.name is None and nearest == subject.name:
            traces.probably_theirs.append(str(path))
        elif _without(subject.name, visit) != visit:
            traces.mentions.append(str(path))
    return traces


def erase(traces: Traces, name: str, leave_marks: bool) -> None:
    """A mark is an empty file, which stops `pull` from fetching the visit again."""
    remove = partial(write_atomically, data=b"") if leave_marks else partial(Path.unlink, missing_ok=True)
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(remove, map(Path, traces.theirs + traces.probably_theirs)))
        list(pool.map(partial(_strike_out, name), map(Path, traces.mentions)))


def _strike_out(name: str, path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        written_s = path.stat().st_mtime
        write_atomically(path, _without(name, read_visit(path)).encode())
        os.utime(path, (written_s, written_s))  # the age cap goes by this


def _without(name: str, visit: RecordedVisit) -> RecordedVisit:
    if visit.name == name:
        visit = replace(visit, verdict="unsure", name=None, reason="ambiguous")
    if visit.nearest and visit.nearest[0].name == name:
        visit = replace(visit, nearest_probability=0)
    return replace(
        visit,
        nearest=[near for near in visit.nearest if near.name != name],
        crops=[replace(crop, label=None) if crop.label == name else crop for crop in visit.crops],
    )
