"""Decides which of the faces in a person's files are that person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition.background import Background
from doorsight_tools.gallery.enrolment.finding import PORTRAIT_SUFFIX, Candidate
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.gallery.training.rbf import spread_out

VIEWS_PER_VIDEO, VIEWS_PER_PERSON = 12, 60
DOMINANCE = 1.5
"""How much more prominent than the next face the subject of a picture is."""
DUPLICATE_LIKENESS, SAME_TAKE_LIKENESS, LINK_LIKENESS = 0.97, 0.6, 0.45
SFACE_BAR = 0.38
"""A perfect view of the right person is nearly always more like their other photographs than this."""
GOOD_QUALITY, SEEDS = 0.72, 300
DOOR_VOTE = 0.9
"""What all the views from the door count for together, where one photograph counts for 1."""


@dataclass(eq=False)
class Entry:
    """One file of the people folder, and what became of it."""

    path: Path
    key: str = ""
    candidates: list[Candidate] = field(default_factory=list)
    used: list[Candidate] = field(default_factory=list)
    reason: str = ""
    """Why nothing of it is used."""
    remark: str = ""
    rival: str | None = None
    """On a view from the door that is in dispute: the resident whom it looks like, or "" for nobody."""

    @property
    def from_the_door(self) -> bool:
        """Whether it is a view from the door, which somebody has looked at and named."""
        return self.path.name.endswith(PORTRAIT_SUFFIX)

    @property
    def occasion(self) -> Path:
        """Each file is one, but the views of one visit, which share a folder, are one together."""
        return self.path.parent if self.from_the_door else self.path

    @property
    def is_spare(self) -> bool:
        """Left out, with nothing wrong."""
        return self.reason.startswith(("duplicate", "not needed"))

    def leave_out(self, reason: str) -> None:
        self.used, self.reason = [], reason


def album_of(entries: Sequence[Entry]) -> Album:
    occasions = defaultdict(list)
    for entry in entries:
        for candidate in entry.used:
            occasions[entry.occasion].append(candidate.sample)
    return Album(list(occasions.values()))


def whitened(candidates: Sequence[Candidate], background: Background) -> Array:
    return background.whitening(np.array([candidate.sample.view for candidate in candidates]))


def find_the_person(entries: Sequence[Entry], background: Background, discriminative: bool) -> None:
    """Fill in `used` or `reason`. `discriminative` features (SFace's) can tell somebody else from one picture.

    The photographs say who the person is. Views from the door only settle a tie between them.
    """
    entries = [entry for entry in entries if entry.candidates and not entry.reason]
    if not entries:
        return
    faces = _Faces(entries, background)
    door_views = np.flatnonzero(faces.from_the_door).tolist()
    if (seed := faces.seed()) is not None:
        chosen = faces.grown_from([seed], discriminative, barred=door_views)
    elif door_views:
        chosen = faces.grown_from(door_views, discriminative)
    else:
        for entry in entries:
            entry.leave_out("several faces, and nothing to tell which is meant; add a photograph of them alone")
        return
    chosen = sorted({*chosen, *door_views})
    files_used = len(set(faces.files[chosen]))
    for index in chosen:
        entries[faces.files[index]].used.append(faces.candidates[index])
    for entry in entries:
        if len(entry.used) > VIEWS_PER_VIDEO:
            entry.used = [entry.used[i] for i in sorted(spread_out(whitened(entry.used, background), VIEWS_PER_VIDEO))]
        if entry.used and any(candidate.place for candidate in entry.candidates):
            entry.remark = "several faces; used the one that agrees with the other pictures, or stands out"
        if not entry.used:
            entry.reason = _why_not(entry, files_used)


def _why_not(entry: Entry, files_used: int) -> str:
    if any(candidate.place for candidate in entry.candidates):
        return "several faces, and cannot tell that any is this person; crop it to them"
    if files_used == 1:
        return "unlike the only photograph that was used, and cannot tell which is right; check both and add a third"
    return "looks like somebody else; if it is not, add more photographs like it"


def thin_out(entries: Sequence[Entry], background: Background) -> None:
    """Keep the most varied views. Those from the door displace no photograph from the first two thirds."""
    used = [(entry, candidate) for entry in entries for candidate in entry.used]
    features = whitened([candidate for _, candidate in used], background)
    from_the_door = np.array([entry.from_the_door for entry, _ in used])
    photographs, views = np.flatnonzero(~from_the_door), np.flatnonzero(from_the_door)
    for_views = min(len(views), max(VIEWS_PER_PERSON // 3, VIEWS_PER_PERSON - len(photographs)))
    varied = [
        int(index)
        for group, count in ((photographs, VIEWS_PER_PERSON - for_views), (views, for_views))
        if len(group)
        for index in group[sorted(spread_out(features[group], count))]
    ]
    kept: list[int] = []
    for index in varied:
        if (features[kept] @ features[index] < DUPLICATE_LIKENESS).all():
            kept.append(index)
    for entry in entries:
        entry.used = []
    for index in kept:
        used[index][0].used.append(used[index][1])
    for (entry, _), likeness in zip(used, features @ features[kept].T, strict=True):
        if entry.used:
            continue
        if likeness.max() >= DUPLICATE_LIKENESS:
            entry.reason = f"duplicate of {used[kept[int(likeness.argmax())]][0].path.name}"
        else:
            entry.reason = f"not needed: {len(kept)} more varied views are used"


class _Faces:
    """Every face in one person's files."""

    def __init__(self, entries: Sequence[Entry], background: Background) -> None:
        self.candidates = [candidate for entry in entries for candidate in entry.candidates]
        self.files = np.repeat(np.arange(len(entries)), [len(entry.candidates) for entry in entries])
        self._door_files = np.array([entry.from_the_door for entry in entries])
        self.from_the_door = self._door_files[self.files]
        self.pictures = np.cumsum([candidate.place == 0 for candidate in self.candidates]) - 1
        self.features = whitened(self.candidates, background)
        self.qualities = np.array([candidate.sample.quality(background) for candidate in self.candidates])
        self._file_starts = np.flatnonzero(np.diff(self.files, prepend=-1))
        self._smoothed = np.vstack([_averaged(group) for group in np.split(self.features, self._file_starts[1:])])
        runners_up = [after.prominence * bool(after.place) for after in self.candidates[1:]] + [0]
        self.stands_out = np.array(
            [
                face.place == 0 and face.prominence >= DOMINANCE * runner_up
                for face, runner_up in zip(self.candidates, runners_up, strict=True)
            ]
        )

    def seed(self) -> int | None:
        """The face that most photographs show, or None if another face of the same picture has as good a claim."""
        tried = np.argsort(~self.stands_out, kind="stable")
        tried = tried[~self.from_the_door[tried]][:SEEDS]
        if not len(tried):
            return None
        agreement = np.clip((self.features[tried] @ self.features.T - 0.1) / 0.3, 0, 1)
        shown = np.maximum.reduceat(agreement * np.where(self.stands_out, 1, 0.6), self._file_starts, axis=1)
        votes = np.where(self._door_files, DOOR_VOTE / max(1, self._door_files.sum()), 1)
        support = shown @ votes + 0.2 * agreement[:, ~self.from_the_door].mean(1) + 0.05 * self.qualities[tried]
        best = int(support.argmax())
        rivals = (self.pictures[tried] == self.pictures[tried[best]]) & (support > support[best] - 0.3)
        return int(tried[best]) if rivals.sum() == 1 or self.stands_out[tried[best]] else None

    def grown_from(self, seeds: list[int], discriminative: bool, barred: Sequence[int] = ()) -> list[int]:
        """Take in faces that agree with those already in, one for each picture, until none is left."""
        chosen, allowed = list(seeds), ~np.isin(np.arange(len(self.features)), barred)
        bars = (
            SFACE_BAR * np.maximum(self.qualities, 0.6)
            if discriminative
            else np.full(len(self.features), LINK_LIKENESS)
        )
        links = (self._smoothed @ self.features[seeds].T).max(1)
        while True:
            likeness = self._smoothed @ unit(self.qualities[chosen] @ self.features[chosen])
            margins = np.maximum(
                likeness - bars * min(1, self.qualities[chosen].max() / GOOD_QUALITY), links - LINK_LIKENESS
            )
            newcomers = self._best_of_each_picture(np.where(allowed & (margins >= 0), likeness, -np.inf), chosen)
            if not newcomers:
                break
            chosen += newcomers
            links = np.maximum(links, (self._smoothed @ self.features[newcomers].T).max(1))
        if not discriminative:
            # Gabor features of other days often agree no better than a stranger's. They count against a picture
            # only when nearly all the others were taken alike.
            alike = len(set(self.files[chosen])) >= max(3, 0.75 * (~self._door_files).sum())
            plausible = allowed & self.stands_out & (likeness >= (0.25 if alike else -1))
            chosen += self._best_of_each_picture(np.where(plausible, likeness, -np.inf), chosen)
        return sorted(chosen)

    def _best_of_each_picture(self, merits: Array, chosen: list[int]) -> list[int]:
        taken, best = set(self.pictures[chosen]), []
        for index in np.argsort(-merits, kind="stable")[: np.isfinite(merits).sum()]:
            if self.pictures[index] not in taken:
                taken.add(self.pictures[index])
                best.append(int(index))
        return best


def _averaged(faces: Array) -> Array:
    """Each face of one file, averaged with its like. Otherwise a video has forty chances to pass for somebody else."""
    return unit((faces @ faces.T >= SAME_TAKE_LIKENESS) @ faces)
