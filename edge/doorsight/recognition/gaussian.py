"""Shakhnarovich, Fisher and Darrell's set model, and the KL divergence between such models without a d×d matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorsight.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Gaussians:
    """K Gaussians in d dimensions, each with Σ = Uᵀ diag(λ − ρ) U + ρ I. A row of zeros in U pads a lower rank."""

    means: Array
    """μ: K × d"""
    bases: Array
    """U: K × M × d, with orthonormal rows"""
    variances: Array
    """λ: K × M, equal to ρ where U is padded"""
    floors: Array
    """ρ: K"""

    def __len__(self) -> int:
        return len(self.means)

    @classmethod
    def stack(cls, parts: Sequence["Gaussians"]) -> "Gaussians":
        rank = max(part.bases.shape[1] for part in parts)
        bases, variances = [], []
        for part in parts:
            missing = rank - part.bases.shape[1]
            bases.append(np.pad(part.bases, ((0, 0), (0, missing), (0, 0))))
            variances.append(np.hstack([part.variances, part.floors[:, None].repeat(missing, 1)]))
        means, floors = [part.means for part in parts], [part.floors for part in parts]
        return cls(np.vstack(means), np.vstack(bases), np.vstack(variances), np.concatenate(floors))

    @cached_property
    def log_determinants(self) -> Array:
        rest = self.means.shape[1] - self.bases.shape[1]
        total: Array = np.log(self.variances).sum(1) + rest * np.log(self.floors)
        return total

    @cached_property
    def means_in_bases(self) -> Array:
        projected: Array = (self.bases @ self.means[..., None])[..., 0]
        return projected


def principal_axes(samples: Array, weights: Array | None = None) -> tuple[Array, Array, Array]:
    """The mean, the eigenvectors (as rows) and the eigenvalues of a set, largest first, without those that are zero."""
    shares = (np.ones(len(samples)) / len(samples) if weights is None else weights / weights.sum()).astype(
        samples.dtype
    )
    mean = shares @ samples
    centred = (samples - mean) * np.sqrt(shares)[:, None]
    # A set has fewer members than dimensions, so its Gram matrix is the small one.
    values, mixtures = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(values > 1e-5 * values[-1] + 1e-10)[::-1]
    return mean, mixtures[:, kept].T @ centred / np.sqrt(values[kept, None]), values[kept]


def rank_for(eigenvalues: Array, energy: float) -> int:
    """M: how many leading eigenvalues it takes to hold the fraction E of the variance."""
    return min(int((np.cumsum(eigenvalues) < energy * eigenvalues.sum()).sum()) + 1, len(eigenvalues))


def fit(
    samples: Array,
    weights: Array | None = None,
    *,
    energy: float = 0.8,
    most_axes: int | None = None,
    shrinkage: float = 0.0,
    prior_variance: float = 1.0,
    floor: float | None = None,
) -> Gaussians:
    """One Gaussian for a set: its M leading axes, and the mean ρ of the other eigenvalues, unless `floor` gives ρ.

    The covariance is first moved `shrinkage` of the way to `prior_variance`·I, which lets a set of one be a Gaussian.
    """
    mean, axes, eigenvalues = principal_axes(samples, weights)
    rank = len(eigenvalues[: rank_for(eigenvalues, energy)][:most_axes])
    if floor is None:
        rest = float(eigenvalues[rank:].sum()) / max(len(mean) - rank, 1)
        floor = max((1 - shrinkage) * rest + shrinkage * prior_variance, 1e-9)
    variances = np.maximum((1 - shrinkage) * eigenvalues[:rank] + shrinkage * prior_variance, floor)
    return Gaussians(mean[None], axes[None, :rank], variances[None], np.array([floor], samples.dtype))


def divergence(p: Gaussians, q: Gaussians) -> Array:
    """D(p‖q) = ½ [log(|Σq|/|Σp|) + tr(Σq⁻¹Σp) + (μq−μp)ᵀΣq⁻¹(μq−μp) − d], for every pair: len(p) × len(q).

    With Σq⁻¹ = I/ρq + Uqᵀ diag(1/λq − 1/ρq) Uq, all that is needed is the cosines between the two bases.
    """
    (p_count, p_rank, d), (q_count, q_rank, _) = p.bases.shape, q.bases.shape
    p_axes, q_axes = p.bases.reshape(p_count * p_rank, d), q.bases.reshape(q_count * q_rank, d)
    p_excess = p.variances - p.floors[:, None]
    cosines = (p_axes @ q_axes.T).reshape(p_count, p_rank, q_count * q_rank)
    spread = (p_excess[:, None] @ cosines**2)[:, 0] + p.floors[:, None]
    offsets = p.means @ q_axes.T - q.means_in_bases.ravel()
    along_q = (spread + offsets**2).reshape(p_count, q_count, q_rank)
    overall = (p_excess.sum(1) + d * p.floors)[:, None] + squared_distances(p.means, q.means)
    quadratic = overall / q.floors + (along_q * (1 / q.variances - 1 / q.floors[:, None])).sum(2)
    divergences: Array = (q.log_determinants - p.log_determinants[:, None] + quadratic - d) / 2
    return divergences


def squared_distances(a: Array, b: Array) -> Array:
    distances: Array = np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0)
    return distances
