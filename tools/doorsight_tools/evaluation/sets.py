"""Shakhnarovich, Fisher and Darrell's protocol: a set of frames goes to the person whose Gaussian is nearest."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array, Image, unit
from doorsight.errors import DoorsightError
from doorsight.recognition.gaussian import Gaussians, fit, principal_axes
from doorsight.vision.features import gabor
from doorsight_tools.evaluation import rules
from doorsight_tools.evaluation.collection import Collection, Split, owners
from doorsight_tools.evaluation.frames import Patterns, percent

SIDE = 22
ENERGIES = (0.5, 0.6, 0.7, 0.8, 0.9)
SETS, MOST_RANKS = 1200, 10
MOST_PEOPLE, MOST_TRAINING = 200, 2000
RIDGE = 1.0
"""As a share of the mean eigenvalue. docs/evaluation.md says how it was chosen."""


def pixels(face: Image) -> Array:
    return gabor.standardised(face).ravel()


@dataclass(frozen=True)
class Recipe:
    title: str
    describe: Callable[[Image], Array]
    mirror: bool = False
    whiten: bool = False
    shared_floor: bool = False


RECIPES = {
    "paper": Recipe("the paper's recipe", pixels),
    "gabor": Recipe("+ Gabor magnitudes", gabor.magnitudes),
    "mirrored": Recipe("+ mirror images", gabor.magnitudes, mirror=True),
    "whitened": Recipe("+ whitening", gabor.magnitudes, mirror=True, whiten=True),
    "improved": Recipe("+ one shared ρ: the improved recipe", gabor.magnitudes, True, True, shared_floor=True),
}
"""Each adds one step to the one before."""
COMPARED = ("paper", "improved")
"""These are also run at each of `ENERGIES`."""


@dataclass(frozen=True)
class Protocol:
    size: int
    energy: float
    train: int | None
    splits: int
    seed: int


@dataclass(frozen=True, eq=False)
class Draw:
    split: Split
    members: Array
    """sets × size: indices into the collection"""
    truth: Array


@dataclass(frozen=True)
class RuleScores:
    """In percent."""

    error: float
    error_by_energy: dict[float, float]
    within_rank: list[float]
    """The sets whose person is among the first 1, 2, … of the rule's choices."""
    people_missed: int
    """How many different people the errors fall on."""


@dataclass(frozen=True)
class SetResults:
    sets: int
    size: int
    recipes: dict[str, dict[str, RuleScores]]


def evaluate_sets(collection: Collection, faces: Sequence[Image], protocol: Protocol) -> SetResults:
    draws = draw_sets(collection, protocol)
    people, training = len(collection.names), max(sum(map(len, draw.split.training)) for draw in draws)
    if people > MOST_PEOPLE or training > MOST_TRAINING:
        raise DoorsightError(
            f"{people} people and {training} training pictures are past the limits of {MOST_PEOPLE} and"
            f" {MOST_TRAINING}; choose a smaller folder, or lower --train"
        )
    truth = np.concatenate([draw.truth for draw in draws])
    recipes = {}
    for name, recipe in RECIPES.items():
        patterns = Patterns.of(faces, recipe.describe, recipe.mirror)
        energies = sorted({protocol.energy, *(ENERGIES if name in COMPARED else ())})
        ranks: dict[str, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        for draw in draws:
            for energy, costs in _costs(patterns, draw, recipe, energies):
                for rule, cost in costs.items():
                    ranks[rule][energy] += rules.ranks(cost, draw.truth).tolist()
        recipes[name] = {rule: _scores(ranks[rule], protocol.energy, truth) for rule in rules.RULES}
    return SetResults(len(truth), draws[0].members.shape[1], recipes)


def draw_sets(collection: Collection, protocol: Protocol) -> list[Draw]:
    """About `SETS` in all, as many for each person, and no larger than the fewest test pictures that anyone has."""
    rng = np.random.default_rng(protocol.seed)
    whole_series = collection.series > 1 and protocol.train is None
    turns = collection.series if whole_series else protocol.splits
    splits = [collection.split(turn, protocol.train, rng) for turn in range(turns)]
    fewest = min(len(own) for split in splits for own in split.test)
    size = min(protocol.size, fewest)
    count = min(math.comb(fewest, size), max(1, SETS // (turns * len(collection.names))))
    draws = []
    for split in splits:
        sets = [np.array([rng.choice(own, size, replace=False) for _ in range(count)]) for own in split.test]
        draws.append(Draw(split, np.vstack(sets), owners(sets)))
    return draws


def whitening(training: Array) -> Callable[[Array], Array]:
    """Shrinks the directions in which all the training pictures vary most, such as pose and spectacles.

    One session cannot show that spectacles come off, so the within-person covariance would take them for identity.
    """
    mean, axes, variances = principal_axes(training)
    ridge = RIDGE * variances.sum() / max(len(variances), 1)
    losses = 1 - np.sqrt(ridge / (variances + ridge))
    return lambda patterns: unit(patterns - mean - ((patterns - mean) @ axes.T * losses) @ axes)


def _costs(
    patterns: Patterns, draw: Draw, recipe: Recipe, energies: Sequence[float]
) -> Iterator[tuple[float, dict[str, Array]]]:
    """All that is fitted comes from the training pictures."""
    used, places = np.unique(draw.members, return_inverse=True)
    members, frames = places.reshape(draw.members.shape), patterns.plain[used].astype(np.float64)
    groups = [patterns.for_training(own).astype(np.float64) for own in draw.split.training]
    if recipe.whiten:
        whiten = whitening(np.vstack(groups))
        groups, frames = [whiten(group) for group in groups], whiten(frames)
    floor = max(float(np.mean([group.var(0).mean() for group in groups])), 1e-9) if recipe.shared_floor else None
    for energy in energies:
        people = Gaussians.stack([fit(group, energy=energy, floor=floor) for group in groups])
        sets = Gaussians.stack([fit(frames[own], energy=energy, floor=floor) for own in members])
        yield energy, rules.costs(frames, members, sets, people)


def _scores(ranks: dict[float, list[int]], energy: float, truth: Array) -> RuleScores:
    errors = {each: percent(np.array(places) > 1) for each, places in ranks.items()}
    places = np.array(ranks[energy])
    within = [percent(places <= rank) for rank in range(1, min(MOST_RANKS, truth.max() + 1) + 1)]
    return RuleScores(errors[energy], errors, within, len(set(truth[places > 1])))
