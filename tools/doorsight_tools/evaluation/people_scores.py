"""From a household's trials to rates, a verdict, and what to do for whom."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from doorsight_tools.evaluation.intervals import Rate
from doorsight_tools.evaluation.people import Outcome, Trial, Trials
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.selection import album_of

WELL_NAMED, POORLY_NAMED, WRONG_NAME_SHARE = 0.8, 0.5, 0.01


@dataclass(frozen=True)
class PersonScores:
    name: str
    files: int
    outcomes: dict[Outcome, int]
    most_like: str | None
    """The resident who most often matches best when this person is not enrolled."""

    @property
    def named_share(self) -> float:
        return self.outcomes["named"] / self.files


@dataclass(frozen=True)
class Confusion:
    person: str
    taken_for: str
    when_enrolled: int
    when_held_out: int


def rates_in(trials: Trials) -> dict[str, Rate | None]:
    def rate(group: Sequence[Trial], outcome: Outcome) -> Rate | None:
        return Rate.of([t.outcome == outcome for t in group], [t.person for t in group]) if group else None

    return {
        "named": rate(trials.enrolled, "named"),
        "unsure": rate(trials.enrolled, "unsure"),
        "called_stranger": rate(trials.enrolled, "stranger"),
        # With one resident there is no other name to give.
        "wrong_name": rate(trials.enrolled, "wrong_name") if trials.unenrolled else None,
        "false_name": rate(trials.unenrolled, "wrong_name"),
        "flagged": rate(trials.unenrolled, "stranger"),
        "outsiders_named": rate(trials.outsiders, "wrong_name"),
    }


def person_scores(household: Household, trials: Trials) -> list[PersonScores]:
    outcomes = Counter((trial.person, trial.outcome) for trial in trials.enrolled)
    people = []
    for name, entries in household.people.items():
        nearest = Counter(trial.best for trial in trials.unenrolled if trial.person == name)
        own = {outcome: outcomes[name, outcome] for outcome in get_args(Outcome)}
        files = len(album_of(entries).occasions)
        people.append(PersonScores(name, files, own, max(nearest, key=nearest.__getitem__, default=None)))
    return people


def confusions_in(trials: Trials) -> list[Confusion]:
    enrolled, held_out = (
        Counter((trial.person, trial.best) for trial in group if trial.outcome == "wrong_name")
        for group in (trials.enrolled, trials.unenrolled)
    )
    return [Confusion(*pair, enrolled[pair], held_out[pair]) for pair, _ in (enrolled + held_out).most_common()]


def verdict_on(rates: dict[str, Rate | None], people: Sequence[PersonScores]) -> str:
    if not (named := rates["named"]):
        return "unknown"
    wrong = [rate for key in ("wrong_name", "false_name", "outsiders_named") if (rate := rates[key]) and rate.count]
    if named.count < POORLY_NAMED * named.trials or any(rate.count > WRONG_NAME_SHARE * rate.trials for rate in wrong):
        return "poor"
    return "fair" if wrong or any(each.named_share < WELL_NAMED for each in people) else "good"


def next_steps(
    household: Household, people: Sequence[PersonScores], confusions: Sequence[Confusion]
) -> Iterator[tuple[str, str]]:
    """For those who need it most, first."""
    weak = [each for each in people if each.named_share < WELL_NAMED]
    if household.parts.name == "classic" and 2 * len(weak) > len(people):
        yield "everybody", "build with --engine hybrid, which names far more people"
    for person in sorted(people, key=lambda each: each.named_share):
        steps = [f"add {wanted}"] if (wanted := household.to_add[person.name]) else []
        if person in weak:
            steps.append("name a few of their visits in `doorsight review`, or add five photographs from other days")
        if others := [each.taken_for for each in confusions if each.person == person.name]:
            steps.append(f"check that no picture of {', '.join(others)} is among theirs")
        if steps:
            yield person.name, "; ".join(steps)
