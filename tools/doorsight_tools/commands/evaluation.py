"""`doorsight evaluate frames`, `sets` and `people`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorsight.errors import DoorsightError
from doorsight.settings import Settings
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.commands import options

if TYPE_CHECKING:
    from doorsight_tools.evaluation.report import Report


def _setting(name: str, kind: "click.ParamType[Any]", default: object, help: str) -> Callable[[Any], Any]:
    return click.option(name, type=kind, default=default, show_default=True, help=help)


folder = click.argument("folder", metavar="DIR", type=options.PATH)
splits = _setting("--splits", click.IntRange(1, 100), 10, "How many random splits into training and test.")
seed = _setting("--seed", click.IntRange(0), 0, "The same seed gives the same splits.")
crop = _setting(
    "--crop",
    click.Choice(["auto", "whole", "detect"]),
    "auto",
    "auto takes the face from DIR/boxes.csv, takes a picture of up to 160 px whole, and else detects it.",
)
report = click.option(
    "--report", type=options.PATH, help="The HTML report to write.  [default: doorsight-COMMAND.html]"
)


@click.group(cls=options.StrictGroup)
def evaluate() -> None:
    """Measure accuracy: on your own household, or by the two papers' protocols."""


@evaluate.command()
@folder
@_setting("--train", click.IntRange(1), 5, "Training pictures a person.")
@_setting("--features", click.Choice(["dog", "a3", "gabor", "sface"]), "gabor", "dog and a3 are the paper's inputs.")
@_setting("--ratio", options.NumberRange(1, 100), 2.2, "Keep a frame whose top output is this many times the next.")
@_setting("--interval", click.IntRange(2, 1000), 10, "The selection interval at which time windows are tried.")
@click.option("--mirror/--no-mirror", default=True, show_default=True, help="Also train on mirror images.")
@splits
@seed
@crop
@options.models
@report
@options.as_json
def frames(folder: Path, crop: str, models: Path | None, report: Path | None, as_json: bool, **protocol: Any) -> None:
    """Label single frames with the RBF network, as Howell and Buxton did.

    DIR holds a folder of photographs for each person. If it holds series1/ and series2/ of such folders, one series
    trains and the other tests, and selection intervals and time windows are tried too.
    """
    from doorsight_tools.evaluation.frames import Protocol
    from doorsight_tools.evaluation.frames_report import frames_report

    _publish(lambda: frames_report(folder, Protocol(**protocol), crop, models), report, as_json)


@evaluate.command()
@folder
@_setting("--size", click.IntRange(2, 200), 10, "Frames in a set.")
@_setting("--energy", options.NumberRange(0.05, 0.99), 0.75, "E: the share of the variance in the leading axes.")
@click.option("--train", type=click.IntRange(2), help="Training pictures a person.  [default: a series, or half]")
@splits
@seed
@crop
@report
@options.as_json
def sets(folder: Path, crop: str, report: Path | None, as_json: bool, **protocol: Any) -> None:
    """Match sets of frames by KL and by every rule that Shakhnarovich, Fisher and Darrell compare it with.

    DIR is laid out as for `evaluate frames`.
    """
    from doorsight_tools.evaluation.sets import Protocol
    from doorsight_tools.evaluation.sets_report import sets_report

    _publish(lambda: sets_report(folder, Protocol(**protocol), crop), report, as_json)


@evaluate.command()
@click.argument("people_dir", type=options.PATH)
@click.option(
    "--gallery", type=options.PATH, help="Measure this one's engine.  [default: the one last built from them]"
)
@options.kept_engine
@options.kept_features
@_setting("--false-name-rate", options.NumberRange(0.0001, 0.1), Settings().false_name_rate, "As the daemon's setting.")
@options.models
@report
@options.as_json
def people(
    people_dir: Path,
    gallery: Path | None,
    engine: EngineName | None,
    features: FrameFeatures | None,
    false_name_rate: float,
    models: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Find how often the people in PEOPLE_DIR would be named, and who is confused with whom.

    Each photograph or video is tried against a gallery built without it, and against one built without its person.
    """
    from doorsight.gallery.file import Gallery
    from doorsight_tools.evaluation.people_report import people_report
    from doorsight_tools.household.home import Home, Recipe, gallery_of
    from doorsight_tools.terminal import with_progress

    if gallery:
        Gallery.load(gallery)
    home = Home(people_dir, gallery or gallery_of(people_dir), recipe=Recipe(engine, features, models))

    def measure() -> "Report":
        survey = home.survey(with_progress, may_be_empty=False)
        survey.household.refuse_the_unusable()
        home.remember("report", report or _default_report(), survey)
        return people_report(survey.household, false_name_rate)

    _publish(measure, report, as_json)


def _default_report() -> Path:
    return Path(f"doorsight-{click.get_current_context().info_name}.html")


def _publish(measure: Callable[[], "Report"], chosen: Path | None, as_json: bool) -> None:
    """A report that was asked for is checked before the work. One that was not never costs the results."""
    from doorsight_tools.evaluation.report import REPORT

    if chosen:
        REPORT.check(chosen)
    results = measure()
    if as_json:
        results.print_json()
    else:
        results.print_tables()
    path = chosen or _default_report()
    try:
        results.write_page(path)
    except DoorsightError as error:
        if chosen:
            raise
        click.echo(f"warning: {error}", err=True)
    else:
        click.echo(f"Wrote {click.format_filename(path)}", err=True)


COMMANDS: list[click.Command] = [evaluate]
