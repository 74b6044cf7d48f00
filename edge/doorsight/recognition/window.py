"""Howell and Buxton's confidence discard and time window, on the outputs of an RBF network."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from doorsight.base.arrays import Array


@dataclass(frozen=True)
class Label:
    index: int
    """Of the highest output."""
    confidence: float
    """The highest output's share of the highest two: from 0.5 for a tie, to 1."""
    accepted: bool


@dataclass(frozen=True)
class Gate:
    """Accepts a label whose output reaches `floor` and is `ratio` times the runner-up's."""

    ratio: float = 1.8
    floor: float = 0.15

    def label(self, outputs: Array) -> Label:
        index = int(outputs.argmax())
        highest = max(float(outputs[index]), 1e-9)
        second = max(float(np.partition(outputs, -2)[-2]), 0) if len(outputs) > 1 else 0
        return Label(index, highest / (highest + second), highest >= max(self.floor, self.ratio * second))


class TimeWindow:
    """A running total of the last few outputs. The last accepted label holds through discarded frames."""

    def __init__(self, length: int, gate: Gate) -> None:
        self._recent: deque[Array] = deque(maxlen=length)
        self._gate = gate
        self.stable: Label | None = None

    def add(self, outputs: Array) -> Label:
        self._recent.append(outputs)
        label = self._gate.label(np.add.reduce(self._recent) / len(self._recent))
        if label.accepted:
            self.stable = label
        return label
