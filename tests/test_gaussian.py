import numpy as np
import pytest

from doorsight.recognition.gaussian import Gaussians, divergence, fit, principal_axes

D = 9


def random_gaussian(rng, rank):
    basis = np.linalg.qr(rng.normal(size=(D, D)))[0][:rank]
    floor = rng.uniform(0.05, 1, 1)
    return Gaussians(rng.normal(size=(1, D)), basis[None], floor + rng.uniform(0, 5, (1, rank)), floor)


def covariance(g):
    return g.bases[0].T @ np.diag(g.variances[0] - g.floors[0]) @ g.bases[0] + g.floors[0] * np.eye(g.means.shape[1])


def dense_divergence(p, q):
    inverse, offset = np.linalg.inv(covariance(q)), (q.means - p.means)[0]
    log_ratio = np.linalg.slogdet(covariance(q))[1] - np.linalg.slogdet(covariance(p))[1]
    return (log_ratio + np.trace(inverse @ covariance(p)) + offset @ inverse @ offset - D) / 2


@pytest.mark.parametrize("rank", range(D + 1))
def test_kl_equals_the_dense_formula_in_both_directions(rank):
    rng = np.random.default_rng(rank)
    one, others = random_gaussian(rng, rank), [random_gaussian(rng, other) for other in range(D + 1)]
    stacked = Gaussians.stack(others)
    assert divergence(one, stacked)[0] == pytest.approx([dense_divergence(one, other) for other in others])
    assert divergence(stacked, one)[:, 0] == pytest.approx([dense_divergence(other, one) for other in others])
    assert divergence(one, one)[0, 0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("energy", [0.5, 0.75, 0.9])
def test_a_set_keeps_its_leading_axes_and_the_mean_of_the_rest(energy):
    samples = np.random.default_rng(0).normal(size=(30, D)) * np.geomspace(3, 0.2, D)
    values = np.linalg.eigvalsh(np.cov(samples.T, bias=True))[::-1]
    rank = next(m for m in range(1, D) if values[:m].sum() >= energy * values.sum())
    model = fit(samples, energy=energy)
    assert model.variances[0] == pytest.approx(values[:rank])
    assert model.floors[0] == pytest.approx(values[rank:].mean())


@pytest.mark.parametrize("size", range(1, 6))
def test_shrinkage_makes_a_proper_gaussian_of_a_tiny_set(size):
    samples = np.random.default_rng(size).normal(size=(size, 40))
    assert np.linalg.eigvalsh(covariance(fit(samples, shrinkage=0.5, prior_variance=2))).min() >= 1 - 1e-9


def test_copies_of_one_view_have_no_axes():
    assert len(principal_axes(np.ones((5, D), np.float32))[1]) == 0
