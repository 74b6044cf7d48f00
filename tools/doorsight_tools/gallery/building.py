"""Says what a build did, in a summary that stays short however many files there were."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from doorsight.base.names import legible
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.gallery.enrolment.folder import STRANGERS, read_people_folder
from doorsight_tools.gallery.enrolment.household import Household, read_household
from doorsight_tools.gallery.enrolment.selection import Entry
from doorsight_tools.models import pretrained
from doorsight_tools.terminal import counted, print_table, with_progress

MOST_LINES = 20


def build(people: Path, output: Path, engine: EngineName, features: FrameFeatures, models: Path | None) -> Household:
    """For a gallery that is thrown away, as the demo's is. A household's own goes through `Home`."""
    parts = pretrained.engine_parts(engine, features, models)
    household = read_household(read_people_folder(people), parts, with_progress)
    household.refuse_the_unusable()
    household.gallery().save(output)
    return household


def print_summary(household: Household) -> None:
    groups = household.people | ({STRANGERS: household.stranger_files} if household.stranger_files else {})
    rows = [
        (
            name,
            f"{sum(bool(entry.used) for entry in entries)} of {len(entries)}",
            sum(len(entry.used) for entry in entries),
            household.to_add.get(name, ""),
        )
        for name, entries in groups.items()
    ]
    if rows:
        print_table("People", ("name", "files used", "views", "worth adding"), rows)
    for line in _file_notes(household):
        click.echo(legible(line))
    for warning in household.warnings[:MOST_LINES]:
        click.echo(f"warning: {warning}")
    if len(household.warnings) > MOST_LINES:
        click.echo(f"warning: and {len(household.warnings) - MOST_LINES} more, which --report lists")


def _file_notes(household: Household) -> Iterator[str]:
    """A line for each file while they are few; then those that need a hand come first, and the rest are counted."""
    noted = [entry for entry in household.entries if entry.reason or entry.remark]
    shown = noted
    if len(noted) > MOST_LINES:
        needing_a_hand = [entry for entry in noted if not entry.is_spare]
        shown = sorted(needing_a_hand, key=lambda entry: not entry.reason)[:MOST_LINES]
    for entry in shown:
        path = entry.path.relative_to(household.root)
        yield f"left out {path}: {entry.reason}" if entry.reason else f"note {path}: {entry.remark}"
    for text, count in Counter(_counting_line(entry) for entry in noted if entry not in shown).items():
        yield text.format(counted(count, "more file" if shown else "file"))


def _counting_line(entry: Entry) -> str:
    if entry.is_spare:
        return "left out {}: duplicates, or not needed beside more varied ones"
    return "left out {}; --report shows them" if entry.reason else "note on {}; --report shows them"
