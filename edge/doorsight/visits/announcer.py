"""Turns matches into events: one verdict for each visit, and none for a reflection or a quick return."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from doorsight.events import Event, EventType, Reason
from doorsight.gallery.file import Person
from doorsight.recognition.views import GOOD_QUALITY
from doorsight.recognition.window import Label
from doorsight.vision.sighting import Sighting
from doorsight.visits.matcher import Match, Matcher
from doorsight.visits.visit import Verdict, Visit

REMEMBERED_VISITS = 32
MISTAKEN_RETURN_RATE = 0.002
"""The chance that a stranger is taken for one particular resident who was just here, and so goes unannounced."""


class Announcer:
    def __init__(self, door: str, cooldown_s: float, dropped: Counter[str]) -> None:
        self._door, self._cooldown_s, self._dropped = door, cooldown_s, dropped
        self._last_visits: dict[str, Visit] = {}
        self._nameless: deque[Visit] = deque(maxlen=REMEMBERED_VISITS)

    def use(self, people: Sequence[Person], matcher: Matcher) -> None:
        self._people, self._same_face = people, matcher.same_face
        self._return_score = matcher.background.calibration.threshold(MISTAKEN_RETURN_RATE, 1)
        self._last_visits = {person: visit.without_views() for person, visit in self._last_visits.items()}
        self._nameless.clear()

    def judge(self, visit: Visit, present: Iterable[Visit], now_s: float, reason: Reason | None = None) -> list[Event]:
        """Give the verdict that is due, if any. `reason` says that the visit is over, and why it may be unsure."""
        over = reason is not None
        named = None if visit.person else visit.name_due(over)
        if named is None and visit.verdict:
            return []
        ended = (*self._last_visits.values(), *self._nameless)
        others = [*(other for other in ended if visit.first_s - other.tracked_s <= self._cooldown_s), *present]
        match, person, confidence = visit.match, None, None
        if match and named is None and (doubts := visit.doubts(others, self._same_face)):
            match = match.doubting({self._people.index(person): factor for person, factor in doubts.items()})
        verdict: Verdict
        if match and named is not None:
            verdict, person, confidence = "recognized", self._people[named], match.confidence
        elif match and visit.is_stranger(match, over):
            verdict, confidence = "stranger", match.stranger_probability
        elif over:
            verdict = "unsure"
        else:
            return []

        repeated = self._repeats(visit, verdict, match, person, others)
        visit.verdict, visit.person, visit.confidence = verdict, person, confidence
        # Someone who was called a stranger is owed the correction, even within the cooldown.
        if repeated and not visit.announced:
            self._dropped["repeat"] += 1
            return []
        visit.announced = True
        if reason and verdict == "unsure":
            self._dropped[reason] += 1
        return [self._event(verdict, visit, now_s, person, confidence, reason if verdict == "unsure" else None)]

    def end(self, visit: Visit, now_s: float) -> list[Event]:
        if visit.person:
            self._last_visits[visit.person.id] = visit
        else:
            self._nameless.append(visit)
        return [self._event("left", visit, now_s, visit.person, visit.confidence)] if visit.announced else []

    def frame(self, visit: Visit, sighting: Sighting, label: Label, stable: Label | None) -> Event:
        person = self._people[stable.index] if stable and stable.index < len(self._people) else None
        now = replace(visit, box=sighting.box, seen_s=sighting.time_s)
        return self._event("frame", now, sighting.time_s, person, label.confidence, discarded=not label.accepted)

    def _repeats(
        self, visit: Visit, verdict: Verdict, match: Match | None, person: Person | None, others: list[Visit]
    ) -> bool:
        here = {other.person.id for other in others if other.person}
        if person:
            return person.id in here
        plain_stranger = verdict == "stranger" and visit.views.quality >= GOOD_QUALITY
        if (
            match
            and not plain_stranger
            and match.scores.max() >= self._return_score
            and self._people[match.best].id in here
        ):
            return True
        # `stranger` says more than an earlier `unsure` did.
        told = [other for other in others if other.verdict != "unsure" or verdict == "unsure"]
        return visit.repeats(told, self._same_face)

    def _event(
        self,
        event_type: EventType,
        visit: Visit,
        now_s: float,
        person: Person | None,
        confidence: float | None,
        reason: Reason | None = None,
        discarded: bool | None = None,
    ) -> Event:
        return Event(
            event_type=event_type,
            visit=visit.id,
            door=self._door,
            name=person.name if person else None,
            person=person.id if person else None,
            confidence=None if confidence is None else round(confidence, 4),
            time=datetime.now().astimezone().isoformat(timespec="milliseconds"),
            offset_s=round(now_s, 3),
            seen_s=round(visit.seen_s, 3),
            box=visit.box.rounded(),
            reason=reason,
            discarded=discarded,
        )
