"""Looks across people for mix-ups and gaps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition.background import Background
from doorsight.recognition.views import Cover
from doorsight_tools.gallery.enrolment.finding import Candidate
from doorsight_tools.gallery.enrolment.selection import Entry, whitened
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.gallery.training.samples import Sample

SAME_PERSON, LOOK_ALIKE = 0.62, 0.42
ENOUGH_OCCASIONS, TURNED_YAW, FAIR_QUALITY = 3, 0.15, 0.55
PLAINLY_BARE, LIKELY_HIDDEN = 0.01, 0.2

People = Mapping[str, Sequence[Entry]]


def mean_faces(people: People, background: Background) -> Array:
    return unit(np.array([whitened(reference_faces(entries), background).mean(0) for entries in people.values()]))


def reference_faces(entries: Sequence[Entry]) -> list[Candidate]:
    """The faces that say who a person is: those of their photographs or, with none, their views from the door."""
    photographed = [candidate for entry in entries if not entry.from_the_door for candidate in entry.used]
    return photographed or [candidate for entry in entries for candidate in entry.used]


def name_the_misfiled(people: People, background: Background) -> None:
    """Leave out a photograph that is plainly another resident's, and say whose."""
    names, faces = list(people), mean_faces(people, background)
    for own, entries in enumerate(people.values()):
        total = whitened(reference_faces(entries), background).sum(0)
        for entry in entries:
            if len(entry.candidates) != 1 or entry.from_the_door or entry.is_spare:
                continue
            face = whitened(entry.candidates, background)[0]
            likeness = faces @ face
            likeness[own] = unit(total - face * len(entry.used)) @ face
            other = int(likeness.argmax())
            spared = entry.used and sum(bool(each.used) and not each.from_the_door for each in entries) <= 2
            if not spared and likeness[other] >= max(LOOK_ALIKE, likeness[own] + 0.3):
                entry.leave_out(f"looks like {names[other]}; move it to their folder")


def stranger_albums(entries: Sequence[Entry], people: People, background: Background) -> list[Album]:
    """Every face in `_strangers/`, grouped by likeness, but for residents who are in the same picture."""
    residents = dict(zip(people, mean_faces(people, background), strict=True)) if people else {}
    groups: list[list[Sample]] = []
    leaders: list[Array] = []
    for entry in entries:
        if entry.reason:
            continue
        in_company = any(candidate.place for candidate in entry.candidates)
        for candidate, face in zip(entry.candidates, whitened(entry.candidates, background), strict=True):
            likeness, name = max(((float(own @ face), name) for name, own in residents.items()), default=(0, ""))
            if likeness >= (LOOK_ALIKE + 0.08 if in_company else SAME_PERSON):
                entry.remark = f"a face in it looks like {name}" + (", and was passed over" if in_company else "")
                if in_company:
                    continue
            entry.used.append(candidate)
            if groups and (alike := np.array(leaders) @ face).max() >= SAME_PERSON:
                groups[int(alike.argmax())].append(candidate.sample)
            else:
                groups.append([candidate.sample])
                leaders.append(face)
        if not entry.used:
            entry.reason = "shows only residents; remove it"
    return [Album([group]) for group in groups]


def mix_ups(people: People, background: Background) -> Iterator[str]:
    names, faces = list(people), mean_faces(people, background)
    likeness = np.triu(faces @ faces.T, 1)
    for first, second in np.argwhere(likeness >= LOOK_ALIKE):
        pair = f"{names[first]} and {names[second]}"
        if likeness[first, second] >= SAME_PERSON:
            yield f"{pair} seem to be one person, who may then get neither name; if they are, merge them"
        else:
            yield f"{pair} look alike, and may get `unsure` more often; add varied photographs of both"


def always_covered(people: People, background: Background) -> Iterator[str]:
    for name, entries in people.items():
        if part := _always_hidden(entries, background):
            yield f"all of {name}'s pictures seem to hide the {part}; add one that shows the whole face"


def _always_hidden(entries: Sequence[Entry], background: Background) -> str | None:
    """One picture seldom settles it, so they are pooled: none is plainly bare, and together they point to a cover."""
    samples = [candidate.sample for entry in entries for candidate in entry.used]
    chances = np.array([background.covers(sample.view, sample.cues) for sample in samples])
    hidden = (chances.min(0) > PLAINLY_BARE) & (chances.mean(0) > LIKELY_HIDDEN)
    return get_args(Cover)[int((hidden * chances.mean(0)).argmax())] if hidden.any() else None


def what_to_add(entries: Sequence[Entry], background: Background) -> str:
    """Empty if the person is well covered."""
    used = [candidate for entry in entries for candidate in entry.used]
    missing = ENOUGH_OCCASIONS - len({entry.occasion for entry in entries if entry.used})
    wanted = [f"{missing} more from other days"] if missing > 0 else []
    if part := _always_hidden(entries, background):
        wanted.append(f"one that shows the {part}")
    if max(candidate.sample.quality(background) for candidate in used) < FAIR_QUALITY:
        wanted.append("one that is sharp, close and well lit")
    # A view from the door was aligned there, and its pose is not kept.
    if max(abs(candidate.yaw) for candidate in used) < TURNED_YAW and not any(e.from_the_door for e in entries):
        wanted.append("one with the head half turned")
    if min(abs(candidate.yaw) for candidate in used) > 2 * TURNED_YAW:
        wanted.append("one that faces the camera")
    return "; ".join(wanted)
