"""KL against 100 people at d = 484, from a set of 60: the low-rank form beside the paper's dense one."""

import timeit

import measuring  # noqa: F401

# isort: split
import numpy as np

from doorsight.recognition.gaussian import Gaussians, divergence, fit

D, rng = 484, np.random.default_rng(0)


def random_set() -> np.ndarray:
    """With a spectrum that falls off about as that of faces does."""
    axes = np.linalg.qr(rng.normal(size=(D, 200)))[0].T
    return (rng.normal(size=(60, 200)) / np.arange(1, 201) ** 0.6 @ axes).astype(np.float32)


def covariance(models: Gaussians, k: int) -> np.ndarray:
    excess = models.variances[k] - models.floors[k]
    return models.bases[k].T * excess @ models.bases[k] + models.floors[k] * np.eye(D, dtype=np.float32)


def dense() -> np.ndarray:
    own, results = covariance(probe := fit(frames), 0), []
    own_log = np.linalg.slogdet(own)[1]
    for mean, theirs in zip(people.means, covariances, strict=True):
        inverse, offset = np.linalg.inv(theirs), mean - probe.means[0]
        results.append(np.linalg.slogdet(theirs)[1] - own_log + (inverse * own).sum() + offset @ inverse @ offset - D)
    return np.array(results) / 2


frames = random_set()
for count in (1000, 100):
    people = Gaussians.stack([fit(random_set()) for _ in range(count)])
    quick = min(timeit.repeat(lambda people=people: divergence(fit(frames), people), number=5, repeat=5)) / 5
    print(f"low rank, {count} people of rank {people.bases.shape[1]}: {1000 * quick:.2f} ms")
covariances = [covariance(people, k) for k in range(len(people))]
slow = min(timeit.repeat(dense, number=1, repeat=2))
error = np.abs(dense() / divergence(fit(frames), people)[0] - 1).max()
print(f"dense, 100 people: {1000 * slow:.0f} ms, {slow / quick:.0f} times as long; they differ by {error:.0e}")
