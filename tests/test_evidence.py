"""The likelihood ratio, and the pooling of views."""

import numpy as np
import pytest

from doorsight.base.arrays import unit
from doorsight.gallery.backgrounds import background
from doorsight.recognition.evidence import Cohort, face_gaussians, pooled_correlation, scores
from doorsight.recognition.matcher import Match, corroborated
from doorsight.recognition.tunables import SET_SIZE
from doorsight.recognition.views import View, ViewSet

AXES = np.eye(128, dtype=np.float32)


def view(quality, error, camera=0):
    return View(quality * AXES[0] + np.sqrt(1 - quality**2, dtype=np.float32) * AXES[error], quality, camera=camera)


@pytest.mark.parametrize(("seen", "known"), [(0.1, 0.9), (0.5, 0.5), (0.8, 0.95)])
def test_strangers_score_as_standard_normals_whatever_the_spreads(seen, known):
    faces = unit(np.random.default_rng(0).standard_normal((4000, 128), np.float32))
    found, _ = scores(face_gaussians(faces, np.full(4000, seen)), face_gaussians(AXES[:1], np.array([known])))
    assert (found.mean(), found.std()) == pytest.approx((0, 1), abs=0.05)


def test_the_right_person_scores_what_is_expected():
    found, expected = scores(face_gaussians(view(0.4, 1).features[None], [0.5]), face_gaussians(AXES[:1], [0.8]))
    assert found == pytest.approx(expected, rel=1e-3)


def test_views_that_are_alike_count_once_and_different_ones_add_up():
    assert ViewSet([view(0.5, 1)] * 6).quality == pytest.approx(0.5, abs=1e-4)
    turning = ViewSet([view(0.5, error) for error in range(1, 7)])
    assert turning.quality == pytest.approx(pooled_correlation(np.full(6, 0.5))) == turning.direction[0]


def test_a_poorer_view_counts_for_more_when_it_is_another_cameras():
    same, other = (ViewSet([view(0.5, 1), view(0.35, 2, camera)]).direction[0] for camera in (0, 1))
    assert 0.5 < same < other == pytest.approx(pooled_correlation(np.array([0.5, 0.35])), abs=0.005)


def test_a_residents_template_bears_out_a_likeness_or_tells_against_it():
    ada, faintly_ada, stranger = (Match(np.array([ratio, -4.0]), 2) for ratio in (12, 5, -5))
    assert corroborated(2, ada, faintly_ada) == pytest.approx(3.5, abs=0.01)
    assert corroborated(2, ada, stranger) == corroborated(2, stranger, ada) == pytest.approx(-1.5, abs=0.01)
    assert corroborated(2, stranger, stranger) == pytest.approx(2, abs=0.05)
    nobody_enrolled = Match(np.empty(0), 0)
    assert corroborated(2, nobody_enrolled, nobody_enrolled) == 2


def test_a_full_set_keeps_the_view_that_differs():
    different = view(0.5, 2)
    kept = ViewSet([different]).plus([view(0.55, 1)] * 20).views
    assert len(kept) == SET_SIZE
    assert different in kept


@pytest.mark.parametrize("features", ["sface", "gabor", "dog"])
@pytest.mark.parametrize("same_day", [False, True])
def test_the_ratio_rises_with_the_score_and_no_face_is_no_evidence(features, same_day):
    ratios, found = background(features).calibration.log_ratios, np.linspace(-3, 12, 100)
    for expected in (0.5, 2, 5, 9):
        assert (np.diff(ratios(found, np.full(100, expected), same_day)) > -1e-3).all()
    assert ratios(found[:40], np.full(40, 1e-3), same_day) == pytest.approx(0, abs=0.02)


def test_what_a_set_shares_with_the_whole_household_is_taken_off():
    alone, shared = (Cohort(0, 1).corrected(np.array([5.0, *[level] * 30]), np.full(31, 7))[0][0] for level in (0, 2))
    assert (alone, shared) == pytest.approx((5, 3.2), abs=0.05)


def test_a_rival_or_a_larger_household_lowers_the_odds_of_a_name():
    assert Match(np.array([9.0]), 1).name_odds == pytest.approx(9)
    assert Match(np.array([9.0, *[-30] * 39]), 40).name_odds == pytest.approx(9 - np.log(40))
    for residents in (2, 1):  # the rival is another resident, or a face never to name
        assert Match(np.array([9.0, 9.0]), residents).name_odds < 0
