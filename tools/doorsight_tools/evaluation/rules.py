"""KL and the rules that Shakhnarovich, Fisher and Darrell compare it with. Each gives a cost: sets × people."""

import numpy as np

from doorsight.base.arrays import Array
from doorsight.recognition.gaussian import Gaussians, divergence, squared_distances

RULES = {
    "kl": "KL, D(p₀‖pₖ)",
    "kl_reverse": "KL, D(pₖ‖p₀)",
    "kl_reverse_entropy": "KL, H(pₖ) + D(pₖ‖p₀)",
    "mutual_subspace": "mutual subspace",
    "product": "product",
    "mean_face": "mean face",
    "max_likelihood": "max, likelihood",
    "min_likelihood": "min, likelihood",
    "mean_likelihood": "mean, likelihood",
    "majority_likelihood": "majority, likelihood",
    "max_distance": "max, subspace distance",
    "min_distance": "min, subspace distance",
    "mean_distance": "mean, subspace distance",
    "majority_distance": "majority, subspace distance",
    "one_frame": "one frame alone",
}


def costs(frames: Array, members: Array, sets: Gaussians, people: Gaussians) -> dict[str, Array]:
    """`members` is sets × size: which of `frames` each of `sets` was fitted on. The least cost wins."""
    nll = negative_log_likelihoods(frames, people)[members]
    distances = subspace_distances(frames, people)[members]
    reverse = divergence(people, sets).T
    return {
        "kl": divergence(sets, people),
        "kl_reverse": reverse,
        "kl_reverse_entropy": reverse + people.log_determinants / 2,
        "mutual_subspace": smallest_angles(sets, people),
        "product": nll.mean(1),
        "mean_face": negative_log_likelihoods(sets.means, people),
        "max_likelihood": nll.min(1),
        "min_likelihood": nll.max(1),
        "mean_likelihood": -np.logaddexp.reduce(-nll, axis=1),
        "majority_likelihood": votes_against(nll),
        "max_distance": distances.max(1),
        "min_distance": distances.min(1),
        "mean_distance": distances.mean(1),
        "majority_distance": votes_against(distances),
        "one_frame": nll[:, 0],
    }


def negative_log_likelihoods(frames: Array, people: Gaussians) -> Array:
    """−log pₖ(x), but for a constant: the divergence from a Gaussian shrunk to the point x. frames × people"""
    no_axes = np.zeros((len(frames), 0, frames.shape[1]))
    return divergence(Gaussians(frames, no_axes, no_axes[..., 0], np.full(len(frames), 1e-20)), people)


def subspace_distances(frames: Array, people: Gaussians) -> Array:
    """From the plane through each person's mean along their leading axes. frames × people"""
    along = np.tensordot(frames, people.bases, (1, 2)) - people.means_in_bases
    distances: Array = np.sqrt(np.maximum(squared_distances(frames, people.means) - (along**2).sum(2), 0))
    return distances


def smallest_angles(sets: Gaussians, people: Gaussians) -> Array:
    cosines = np.tensordot(sets.bases, people.bases, (2, 2)).transpose(0, 2, 1, 3)
    squared = np.linalg.eigvalsh(cosines @ cosines.swapaxes(2, 3)).max(2, initial=0)
    angles: Array = np.arccos(np.sqrt(np.minimum(squared, 1)))
    return angles


def votes_against(frame_costs: Array) -> Array:
    """Of sets × frames × people. The mean cost settles a tied vote."""
    people = frame_costs.shape[2]
    against = (frame_costs.argmin(2)[..., None] != np.arange(people)).sum(1)
    settled: Array = against + frame_costs.mean(1).argsort(1).argsort(1) / people
    return settled


def ranks(cost: Array, truth: Array) -> Array:
    """Where the right person comes, from 1. A tie counts against them."""
    places: Array = (~(cost > cost[np.arange(len(cost)), truth, None])).sum(1)
    return places
