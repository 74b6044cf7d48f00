"""Rates, with intervals that do not take one person's trials for independent."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

Z_95 = 1.96


@dataclass(frozen=True)
class Rate:
    """`percent` of the trials, with a 95% interval from `low` to `high`."""

    count: int
    trials: int
    percent: float
    low: float
    high: float

    @classmethod
    def of(cls, happened: Sequence[bool], groups: Sequence[Hashable] | None = None) -> "Rate":
        """Wilson's interval, at the worst case that the trials of each group stand or fall together.

        A household has too few people, and too few errors, to estimate how much less than that they depend on each
        other. Groups of unequal size count as fewer, by Kish's formula.
        """
        count, trials = int(sum(happened)), len(happened)
        n = trials if groups is None else trials**2 / sum(size**2 for size in Counter(groups).values())
        share, pull = count / trials, Z_95**2 / n
        centre = (share + pull / 2) / (1 + pull)
        margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        low, high = (centre - margin if count else 0), (centre + margin if count < trials else 1)
        return cls(count, trials, 100 * share, 100 * low, 100 * high)
