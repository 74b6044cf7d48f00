"""Holds back reviewed visits that contradict a person's photographs, until somebody confirms or moves them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from doorsight.base.arrays import unit
from doorsight.recognition.background import Background
from doorsight_tools.gallery.enrolment.audit import People, mean_faces, reference_faces
from doorsight_tools.gallery.enrolment.folder import CONFIRMED
from doorsight_tools.gallery.enrolment.selection import Entry, whitened
from doorsight_tools.terminal import counted

UNLIKE = 0.2
"""With SFace, a person's own visits are seldom less like their photographs than this, and others' seldom more."""
RIVAL_LEAD = 0.2
HELD_BACK = "held back"


def hold_back_disputed(people: People, background: Background, discriminative: bool) -> Iterator[str]:
    """Yields a warning for each kind of dispute."""
    names, means = list(people), mean_faces(people, background)
    for own, (name, entries) in enumerate(people.items()):
        visits = _visits(entries)
        photographed = any(entry.used and not entry.from_the_door for entry in entries)
        faces = {folder: whitened(reference_faces(views), background).sum(0) for folder, views in visits.items()}
        confirmed = [folder for folder in visits if (folder / CONFIRMED).exists()]
        total = whitened(reference_faces(entries), background).sum(0)
        rivals: dict[Path, str] = {}
        for folder in [folder for folder in visits if folder not in confirmed]:
            face = unit(faces[folder])
            likeness = means @ face
            itself = likeness[own] if photographed else unit(total - faces[folder]) @ face
            itself = likeness[own] = max([itself, *(unit(faces[each]) @ face for each in confirmed)])
            if likeness.max() >= max(itself, UNLIKE / 2) + RIVAL_LEAD:
                rivals[folder] = names[int(likeness.argmax())]
            elif discriminative and photographed and itself < UNLIKE:
                rivals[folder] = ""
        if not photographed and len(rivals) == len(visits):
            continue  # nothing would be left of them, and the audit says whom they are like
        for folder, rival in rivals.items():
            for entry in visits[folder]:
                entry.rival = rival
                entry.leave_out(f"{_likeness(name, rival)}; confirm or correct this answer in `doorsight review`")
        for rival, count in Counter(rivals.values()).items():
            held = f"{counted(count, 'visit')} answered as {name} {'are' if count > 1 else 'is'} {HELD_BACK}"
            yield f"{held} ({_likeness(name, rival)}); look under People in `doorsight review`"


def _visits(entries: Sequence[Entry]) -> dict[Path, list[Entry]]:
    visits = defaultdict(list)
    for entry in entries:
        if entry.from_the_door and entry.used:
            visits[entry.occasion].append(entry)
    return visits


def _likeness(name: str, rival: str) -> str:
    return f"looks like {rival}" if rival else f"does not look like {name}'s photographs"
