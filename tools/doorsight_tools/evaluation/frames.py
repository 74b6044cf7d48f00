"""Howell and Buxton's protocol: an RBF network labels single frames, and a gate discards the doubtful ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.errors import DoorsightError
from doorsight.recognition.gaussian import squared_distances
from doorsight.recognition.window import Gate, Label, TimeWindow
from doorsight.vision.features import dog, gabor
from doorsight.vision.network import Network
from doorsight_tools.evaluation.collection import Collection, Split, owners
from doorsight_tools.gallery.training.rbf import RBF, cluster_means

FEATURES: dict[str, Callable[[Image], Array]] = {"dog": dog.zero_crossings, "a3": gabor.a3, "gabor": gabor.magnitudes}
INTERVALS, WINDOWS = (2, 5, 10, 20, 30, 50), (1, 3, 5, 10)
RATIOS = (1, 1.1, 1.25, 1.5, 1.8, 2.2, 2.7, 3.5, 5)
WIDTH = 2.0
"""Of every unit, in root-mean-square distances between centres. docs/evaluation.md says how it was chosen."""
MOST_CENTRES = 2000

Outputs = list[Array]
"""For each person: their test frames × the network's outputs."""


@dataclass(frozen=True)
class Protocol:
    features: str
    train: int
    ratio: float
    interval: int
    """Between the training frames of the network whose outputs the time windows add up."""
    mirror: bool
    splits: int
    seed: int


@dataclass(frozen=True)
class Score:
    """In percent."""

    correct: float
    discarded: float
    after_discard: float | None
    """None if every frame was discarded."""
    frames: int

    @classmethod
    def of(cls, labelled: Sequence[tuple[int, Label]]) -> "Score":
        right, kept = np.array([(label.index == person, label.accepted) for person, label in labelled]).T
        return cls(percent(right), percent(~kept), percent(right[kept]) if kept.any() else None, len(right))


@dataclass(frozen=True)
class IntervalScores:
    interval: int
    training_frames: float
    same_sweep: Score
    unrelated: Score


@dataclass(frozen=True)
class WindowScores:
    window: int
    score: Score
    held: float
    """The percentage of all frames at which the last accepted label is the right one."""


@dataclass(frozen=True)
class FrameResults:
    overall: Score
    by_split: list[Score]
    by_ratio: dict[float, Score]
    by_interval: list[IntervalScores]
    by_window: list[WindowScores]


@dataclass(frozen=True, eq=False)
class Patterns:
    plain: Array
    mirrored: Array | None

    @classmethod
    def of(cls, faces: Sequence[Image], describe: Callable[[Image], Array], mirror: bool) -> "Patterns":
        plain = np.array([describe(face) for face in faces])
        if not mirror:
            return cls(plain, None)
        if describe is gabor.magnitudes:
            return cls(plain, plain[:, gabor.mirror_order()])
        return cls(plain, np.array([describe(np.ascontiguousarray(face[:, ::-1])) for face in faces]))

    def for_training(self, indices: Array) -> Array:
        return np.vstack([side[indices] for side in (self.plain, self.mirrored) if side is not None])


def percent(flags: Array) -> float:
    return 100 * float(np.mean(flags))


def evaluate_frames(collection: Collection, patterns: Patterns, protocol: Protocol) -> FrameResults:
    if collection.series > 1 and collection.short_of(2, 2):
        raise DoorsightError("a sweep of one picture leaves none to test on; add pictures to each series")
    rng, gate = np.random.default_rng(protocol.seed), Gate(protocol.ratio)
    splits = [collection.split(turn, protocol.train, rng) for turn in range(protocol.splits)]
    runs = [_outputs(train_network(patterns, split.training), patterns, split.test) for split in splits]
    swept = {
        interval: list(_sweep_runs(collection, patterns, interval, protocol))
        for interval in (sorted({*INTERVALS, protocol.interval}) if collection.series > 1 else [])
    }
    by_interval = []
    for interval, sweep_runs in swept.items():
        counts, same, unrelated = zip(*sweep_runs, strict=True)
        by_interval.append(
            IntervalScores(interval, float(np.mean(counts)), _score(same, gate), _score(unrelated, gate))
        )
    windowed = [run for *_, run in swept.get(protocol.interval, [])]
    return FrameResults(
        _score(runs, gate),
        [_score([run], gate) for run in runs],
        {ratio: _score(runs, Gate(ratio)) for ratio in sorted({*RATIOS, protocol.ratio})},
        by_interval,
        [window_scores(windowed, length, gate) for length in WINDOWS] if windowed else [],
    )


def train_network(patterns: Patterns, training: Sequence[Array]) -> Network:
    """One unit for each training pattern, as in the paper. It runs as the daemon's does, from its ONNX export."""
    groups = [patterns.for_training(own) for own in training]
    centres = np.vstack([cluster_means(group, MOST_CENTRES // len(groups)) for group in groups])
    width = max(WIDTH * float(np.sqrt(squared_distances(centres, centres).mean())), 1e-3)
    targets = np.eye(len(groups))[owners(groups)]
    return Network(RBF.train(np.vstack(groups), targets, centres, np.full(len(centres), width)).to_onnx())


def window_scores(runs: Sequence[Outputs], length: int, gate: Gate) -> WindowScores:
    """Each sweep starts with an empty window, as each track does at the door."""
    labelled, held = [], []
    for run in runs:
        for person, sweep in enumerate(run):
            window = TimeWindow(length, gate)
            for outputs in sweep:
                labelled.append((person, window.add(outputs)))
                held.append(window.stable is not None and window.stable.index == person)
    return WindowScores(length, Score.of(labelled), percent(np.array(held)))


def every_nth(sweeps: Sequence[Array], interval: int, rng: np.random.Generator) -> Split:
    """From a random start in each sweep. The frames between are the test."""
    training = [sweep[rng.integers(min(interval, len(sweep))) :: interval] for sweep in sweeps]
    return Split(training, [np.setdiff1d(sweep, taken) for sweep, taken in zip(sweeps, training, strict=True)])


def _sweep_runs(
    collection: Collection, patterns: Patterns, interval: int, protocol: Protocol
) -> Iterator[tuple[float, Outputs, Outputs]]:
    """The training frames a person, and the outputs on the rest of that sweep and on the unrelated one."""
    rng = np.random.default_rng([protocol.seed, interval])
    for turn in range(protocol.splits):
        series = collection.across_series(turn)
        split = every_nth(series.training, interval, rng)
        network = train_network(patterns, split.training)
        count = sum(map(len, split.training)) / len(split.training)
        yield count, _outputs(network, patterns, split.test), _outputs(network, patterns, series.test)


def _outputs(network: Network, patterns: Patterns, test: Sequence[Array]) -> Outputs:
    outputs = network(patterns.plain[np.concatenate(test)])
    return np.split(outputs, np.cumsum([len(own) for own in test])[:-1])


def _score(runs: Sequence[Outputs], gate: Gate) -> Score:
    return Score.of([(person, gate.label(row)) for run in runs for person, own in enumerate(run) for row in own])
