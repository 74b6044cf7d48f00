"""Howell and Buxton's radial basis function network: its definition, its training and its export."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from doorsight.base.arrays import Array
from doorsight.recognition.gaussian import squared_distances
from doorsight_tools.models.graphs import Graph


@dataclass(frozen=True, eq=False)
class RBF:
    """outputs = exp(−‖x − c‖² / σ²) W. There is no bias, so a pattern far from all centres gives low outputs."""

    centres: Array
    widths: Array
    weights: Array

    def __call__(self, patterns: Array) -> Array:
        outputs: Array = _hidden(patterns, self.centres, self.widths) @ self.weights
        return outputs

    @classmethod
    def train(cls, patterns: Array, targets: Array, centres: Array, widths: Array) -> "RBF":
        """Solve the output layer exactly, as the least-squares fit that the pseudo-inverse gives.

        Centres and weights are rounded to half floats, which is how the ONNX file holds them.
        """
        centres = centres.astype(np.float16).astype(np.float64)
        hidden = _hidden(patterns.astype(np.float64), centres, widths)
        gram = hidden.T @ hidden
        # Two photographs can be all but the same. This much ridge keeps their weights from cancelling at great size.
        gram[np.diag_indices_from(gram)] += 1e-4
        return cls(centres, widths, np.linalg.solve(gram, hidden.T @ targets).astype(np.float16).astype(np.float64))

    def to_onnx(self) -> bytes:
        graph = Graph(["patterns", self.centres.shape[1]])
        centres, weights = (
            graph.add("Cast", values.astype(np.float16), to=TensorProto.FLOAT)
            for values in (self.centres.T, self.weights)
        )
        crossed = graph.add("Gemm", Graph.INPUT, centres, (self.centres**2).sum(1), alpha=-2.0)
        distances = graph.add("Add", crossed, graph.add("ReduceSumSquare", Graph.INPUT, np.array([1])))
        hidden = graph.add("Exp", graph.add("Mul", distances, -1 / self.widths**2))
        return graph.serialise(graph.add("MatMul", hidden, weights))


def cluster_means(patterns: Array, most: int) -> Array:
    """At most `most` centres that cover the patterns: k-means, started from those farthest apart."""
    if len(patterns) <= most:
        return patterns
    centres = patterns[spread_out(patterns, most)]
    for _ in range(5):
        nearest = squared_distances(patterns, centres).argmin(1)
        centres = np.array([patterns[nearest == index].mean(0) for index in np.unique(nearest)])
    return centres


def spread_out(patterns: Array, most: int) -> list[int]:
    """The indices of up to `most` patterns, each as far as can be from those before it."""
    chosen, gaps = [0], squared_distances(patterns, patterns[:1])[:, 0]
    while len(chosen) < most and gaps.max() > 1e-5:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, squared_distances(patterns, patterns[chosen[-1:]])[:, 0])
    return chosen


def _hidden(patterns: Array, centres: Array, widths: Array) -> Array:
    activations: Array = np.exp(-squared_distances(patterns, centres) / widths**2)
    return activations
