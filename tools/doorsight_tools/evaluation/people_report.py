"""Runs `evaluate people` on a folder, and lays out what it found and what it could not measure."""

from collections.abc import Iterator, Sequence

from doorsight_tools.evaluation.intervals import Rate
from doorsight_tools.evaluation.people import Outcome, Trial, Trials, cross_validate
from doorsight_tools.evaluation.people_scores import (
    Confusion,
    PersonScores,
    confusions_in,
    next_steps,
    person_scores,
    rates_in,
    verdict_on,
)
from doorsight_tools.evaluation.plots import reliability_bins, reliability_plot, stacked_bars
from doorsight_tools.evaluation.report import Report, Section, shown
from doorsight_tools.gallery.enrolment.folder import STRANGERS
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.selection import Entry

OUTCOMES: dict[Outcome, tuple[str, str]] = {
    "named": ("named", "#2c7fb8"),
    "unsure": ("unsure", "#bdbdbd"),
    "stranger": ("called a stranger", "#fdae61"),
    "wrong_name": ("wrong name", "#b2182b"),
}
RATE_TITLES = {
    "named": "residents named",
    "unsure": "residents left unsure",
    "called_stranger": "residents called a stranger",
    "wrong_name": "residents given another's name",
    "false_name": "held-out people given a name",
    "flagged": "held-out people called a stranger",
    "outsiders_named": f"faces in {STRANGERS} named, were they not listed",
}
VERDICTS = {
    "good": "Good: everybody is named most of the time, and no trial got a wrong name.",
    "fair": "Fair: some people will often go unnamed, or could not be tried.",
    "poor": "Poor: do not rely on this gallery yet.",
    "unknown": "Not known: there are too few files to tell.",
}
MOST_BARS, MOST_NOTED_FILES = 30, 20


def people_report(household: Household, false_name_rate: float) -> Report:
    root, parts = household.root, household.parts
    trials = cross_validate(household, false_name_rate)
    rates, people, confusions = rates_in(trials), person_scores(household, trials), confusions_in(trials)
    # `confidence` supposes that half of all visitors are strangers, so each file must count once in each role.
    tried = {trial.person for trial in trials.enrolled}
    paired = [trial for trial in trials.enrolled + trials.unenrolled if trial.person in tried and trials.unenrolled]
    left_out = [entry for entries in household.people.values() for entry in entries if not entry.used]
    facts = {
        **rates,
        "files_left_out": len(left_out),
        "engine": parts.name,
        "false_name_rate": false_name_rate,
        "verdict": (verdict := verdict_on(rates, people)),
        "next_steps": (steps := dict(next_steps(household, people, confusions))),
        "people": people,
        "confusions": confusions,
        "reliability": reliability_bins(*_claims(paired)),
    }
    sections = [
        *([_steps_section(steps)] if steps else []),
        *([_rates_section(rates)] if any(rates.values()) else []),
        _people_section(people),
        *([_confusions_section(confusions)] if confusions else []),
        *([_reliability_section(paired)] if paired else []),
    ]
    summary = f"{VERDICTS[verdict]} Tried {len(people)} enrolled in {root}, with the {parts.name} engine."
    summary += f" {_summary(rates, confusions)}"
    if left_out:
        summary += f" Files that a build leaves out are not tried: {len(left_out)}, listed in the notes."
    notes = list(_notes(household, trials, left_out, false_name_rate))
    return Report("Your household", summary, facts, sections, notes, tone=verdict)


def _steps_section(steps: dict[str, str]) -> Section:
    rows: list[list[object]] = [[*step] for step in steps.items()]
    return Section("What to do next", "Then build, and evaluate again.", ["for", "next step"], rows)


def _claims(trials: Sequence[Trial]) -> tuple[list[float], list[bool], list[str]]:
    return [t.confidence for t in trials], [t.best == t.person for t in trials], [t.person for t in trials]


def _summary(rates: dict[str, Rate | None], confusions: Sequence[Confusion]) -> str:
    named, false_name = rates["named"], rates["false_name"]
    sentences = [
        f"{named.count} of {named.trials} held-out files got the right name." if named else "Naming is not measured.",
        f"{false_name.count} of {false_name.trials} got a name when their person was not enrolled."
        if false_name
        else "False names among residents are not measured.",
    ]
    return " ".join(sentences + (["Nobody was taken for anybody else."] if false_name and not confusions else []))


def _rates_section(rates: dict[str, Rate | None]) -> Section:
    return Section(
        "Rates",
        "Each photograph or video is shown to a gallery built without it, and to one built without its person. One"
        " person's files are not independent trials, so the intervals count people.",
        ["", "count", "percent", "95% interval"],
        [[RATE_TITLES[key], *_cells(rate)] for key, rate in rates.items() if rate],
    )


def _people_section(people: Sequence[PersonScores]) -> Section:
    tried = [person for person in people if any(person.outcomes.values())]
    worst = sorted(tried, key=lambda person: person.named_share)[:MOST_BARS]
    parts = {title: (colour, [each.outcomes[key] for each in worst]) for key, (title, colour) in OUTCOMES.items()}
    caption = "Least often named first" + (f": {len(worst)} of {len(tried)} people" if len(worst) < len(tried) else "")
    return Section(
        "Each person",
        "What became of each held-out file. “Most like” is who matches best when the person is not enrolled.",
        ["name", "files", *parts, "most like"],
        [
            [each.name, each.files, *(each.outcomes.values() if each in tried else "––––"), each.most_like or "–"]
            for each in people
        ],
        {caption: stacked_bars([each.name for each in worst], parts, "held-out files")} if worst else {},
    )


def _confusions_section(confusions: Sequence[Confusion]) -> Section:
    return Section(
        "Who is confused with whom",
        "Files that got a wrong name. Check that they are in the right folder, and add varied photographs of both.",
        ["person", "taken for", "when enrolled", "when not enrolled"],
        [[each.person, each.taken_for, each.when_enrolled, each.when_held_out] for each in confusions],
    )


def _reliability_section(trials: Sequence[Trial]) -> Section:
    return Section(
        "How far to trust the confidence",
        "The confidence in the best match, against how often that was the right person. Half of these trials are of"
        " people who are not enrolled, as the confidence supposes.",
        ["mean confidence, %", "right", "percent", "95% interval"],
        [[shown(100 * each.confidence), *_cells(each.right)] for each in reliability_bins(*_claims(trials))],
        {"Reliability": reliability_plot(*_claims(trials))},
    )


def _cells(rate: Rate) -> list[str]:
    return [f"{rate.count} of {rate.trials}", shown(rate.percent), f"{shown(rate.low)} to {shown(rate.high)}"]


def _notes(household: Household, trials: Trials, left_out: Sequence[Entry], false_name_rate: float) -> Iterator[str]:
    tried = {trial.person for trial in trials.enrolled}
    if untried := [name for name in household.people if name not in tried]:
        yield f"Naming cannot be measured from one usable file: add another, from another day, of {', '.join(untried)}."
    if not trials.unenrolled:
        remedy = "add a second person" + ("" if trials.outsiders else f", or other people's faces to {STRANGERS}")
        yield f"With one person nobody can be held out, so false names and the confidence cannot be measured: {remedy}."
    elif len(household.people) < (needed := round(3 / false_name_rate)):
        yield f"Confirming a false-name rate of {100 * false_name_rate:g}% would take about {needed} different people."
    for entry in sorted(left_out, key=lambda entry: entry.is_spare)[:MOST_NOTED_FILES]:
        yield f"Not tried, as a build leaves it out: {entry.path.relative_to(household.root)}: {entry.reason}."
    if len(left_out) > MOST_NOTED_FILES:
        yield f"Nor were {len(left_out) - MOST_NOTED_FILES} more files, which `doorsight build --report` shows."
    yield from (f"{warning}." for warning in household.warnings)
    if trials.enrolled:
        yield "Files from the same day, and photographs clearer than the door's camera, make these rates look better."
