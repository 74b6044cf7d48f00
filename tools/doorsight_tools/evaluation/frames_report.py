"""Runs `evaluate frames` on a folder, and lays out what it found."""

from dataclasses import asdict
from pathlib import Path

from doorsight.base.arrays import unit
from doorsight_tools.evaluation.faces import Cropper, read_faces
from doorsight_tools.evaluation.frames import FEATURES, FrameResults, Patterns, Protocol, Score, evaluate_frames
from doorsight_tools.evaluation.plots import line_plot
from doorsight_tools.evaluation.report import Report, Section, shown
from doorsight_tools.models import pretrained

COLUMNS = ["correct", "discarded", "after discard"]


def frames_report(root: Path, protocol: Protocol, crop: str, models: Path | None) -> Report:
    sface = protocol.features == "sface"
    cropper = Cropper(pretrained.engine_parts("hybrid" if sface else "classic", "gabor", models), crop)
    faces = read_faces(root, cropper, protocol.train, 1)
    describe = (lambda portrait: unit(cropper.engine.view_features(portrait))) if sface else FEATURES[protocol.features]
    results = evaluate_frames(faces.collection, Patterns.of(faces.images, describe, protocol.mirror), protocol)
    people, swept = len(faces.collection.names), faces.collection.series > 1
    summary = (
        f"{root}: {people} people, {protocol.features} features, trained on {protocol.train} of each person's"
        f" pictures{' with their mirror images' if protocol.mirror else ''}, and tested on"
        f" {'another series' if swept else 'the rest'}. {shown(results.overall.correct)}% of frames are labelled"
        " correctly."
    )
    facts = {
        **asdict(results.overall),
        **asdict(protocol),
        "people": people,
        "pictures": len(faces.images),
        "by_split": results.by_split,
        "by_ratio": [{"ratio": ratio, **asdict(score)} for ratio, score in results.by_ratio.items()],
        "by_interval": results.by_interval,
        "by_window": [{"window": row.window, **asdict(row.score), "held": row.held} for row in results.by_window],
    }
    sections = [_overall(results, protocol), *([_intervals(results), _windows(results, protocol)] if swept else [])]
    return Report("Single frames", summary, facts, sections, faces.notes)


def _overall(results: FrameResults, protocol: Protocol) -> Section:
    ordered = sorted(results.by_split, key=lambda score: score.correct)
    rows = {f"all {protocol.splits} splits": results.overall, "worst split": ordered[0], "best split": ordered[-1]}
    plot = line_plot(
        [score.discarded for score in results.by_ratio.values()],
        {"correct after discard": [score.after_discard for score in results.by_ratio.values()]},
        "discarded, %",
        "correct, %",
    )
    return Section(
        "The RBF network, in percent",
        f"The gate keeps a frame whose highest output is at least {protocol.ratio:g} times the next, and not too low.",
        ["", *COLUMNS, "test frames"],
        [[title, *_cells(score), score.frames] for title, score in rows.items()],
        {f"What discarding buys, as the gate's ratio rises from 1 to {max(results.by_ratio):g}": plot},
    )


def _intervals(results: FrameResults) -> Section:
    rows = results.by_interval
    lines: dict[str, list[float | None]] = {
        "same sweep": [row.same_sweep.correct for row in rows],
        "same sweep, after discard": [row.same_sweep.after_discard for row in rows],
        "unrelated sweep": [row.unrelated.correct for row in rows],
        "unrelated sweep, after discard": [row.unrelated.after_discard for row in rows],
    }
    return Section(
        "By selection interval: " + ", ".join(COLUMNS),
        "The network is trained on every n-th frame of one series, and tested on the rest of it and on another.",
        ["interval", "training frames a person", "same sweep", "unrelated sweep"],
        [
            [row.interval, shown(row.training_frames), *(", ".join(_cells(s)) for s in (row.same_sweep, row.unrelated))]
            for row in rows
        ],
        {"Accuracy by interval": line_plot([row.interval for row in rows], lines, "selection interval", "correct, %")},
    )


def _windows(results: FrameResults, protocol: Protocol) -> Section:
    rows = results.by_window
    lines: dict[str, list[float | None]] = {
        "correct": [row.score.correct for row in rows],
        "after discard": [row.score.after_discard for row in rows],
        "held label correct": [row.held for row in rows],
    }
    return Section(
        f"By time window, on the unrelated sweep, at interval {protocol.interval}",
        "Outputs are added over the last few frames. The last accepted label is held through discarded frames.",
        ["window", *COLUMNS, "held label correct"],
        [[row.window, *_cells(row.score), shown(row.held)] for row in rows],
        {"Accuracy by window": line_plot([row.window for row in rows], lines, "frames in the window", "correct, %")},
    )


def _cells(score: Score) -> list[str]:
    return [shown(value) for value in (score.correct, score.discarded, score.after_discard)]
