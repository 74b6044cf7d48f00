"""The evaluation's rules, splits and intervals, each against a plain statement of what it should be."""

from pathlib import Path

import numpy as np
import pytest

from doorsight.recognition.gaussian import Gaussians, fit
from doorsight.recognition.window import Gate, Label
from doorsight_tools.evaluation import rules
from doorsight_tools.evaluation.collection import Collection, Picture, read_collection
from doorsight_tools.evaluation.frames import Score, every_nth, window_scores
from doorsight_tools.evaluation.intervals import Rate
from doorsight_tools.evaluation.people import file_folds, people_folds
from doorsight_tools.evaluation.plots import as_svg, reliability_bins, reliability_plot
from doorsight_tools.evaluation.sets import Protocol, draw_sets
from doorsight_tools.gallery.training.people import Album


def dense(model):
    basis, floor = model.bases[0], model.floors[0]
    return model.means[0], basis.T * (model.variances[0] - floor) @ basis + floor * np.eye(basis.shape[1])


def dense_costs(frames, own, person):
    def surprise(x):
        return ((x - mean) @ np.linalg.solve(covariance, x - mean) + np.linalg.slogdet(covariance)[1]) / 2

    def kl(p, q):
        ratio, gap = np.linalg.solve(q[1], p[1]), q[0] - p[0]
        return (np.trace(ratio) + gap @ np.linalg.solve(q[1], gap) - len(gap) - np.linalg.slogdet(ratio)[1]) / 2

    (mean, covariance), basis = dense(person), person.bases[0]
    surprises = np.array([surprise(frame) for frame in frames])
    distances = np.linalg.norm((frames - mean) - (frames - mean) @ basis.T @ basis, axis=1)
    return {
        "kl": kl(dense(own), dense(person)),
        "kl_reverse": kl(dense(person), dense(own)),
        "kl_reverse_entropy": kl(dense(person), dense(own)) + np.linalg.slogdet(covariance)[1] / 2,
        "mutual_subspace": np.arccos(np.linalg.norm(own.bases[0] @ basis.T, 2)),
        "product": surprises.mean(),
        "mean_face": surprise(frames.mean(0)),
        "max_likelihood": surprises.min(),
        "min_likelihood": surprises.max(),
        "mean_likelihood": -np.log(np.exp(-surprises).mean()),
        "max_distance": distances.max(),
        "min_distance": distances.min(),
        "mean_distance": distances.mean(),
        "one_frame": surprises[0],
    }


@pytest.mark.parametrize("seed", range(4))
def test_rules_agree_with_dense_algebra_but_for_a_constant(seed):
    rng = np.random.default_rng(seed)
    people = [fit(rng.normal(size=(count, 16)) * rng.uniform(0.5, 2, 16), energy=0.7) for count in (5, 9, 14)]
    frames, members = rng.normal(size=(12, 16)), np.arange(12).reshape(2, 6)
    sets = [fit(frames[own], energy=0.7) for own in members]
    costs = rules.costs(frames, members, Gaussians.stack(sets), Gaussians.stack(people))
    assert list(costs) == list(rules.RULES)
    for row, own in enumerate(members):
        expected = [dense_costs(frames[own], sets[row], person) for person in people]
        for rule in expected[0]:
            assert np.ptp(costs[rule][row] - [each[rule] for each in expected]) < 1e-6, rule


def test_the_majority_beats_the_mean_which_only_settles_ties():
    outvoted, tied = [[0, 1], [0, 1], [0, 1], [99, 0]], [[0, 1], [0, 1], [5, 0], [5, 0]]
    assert rules.votes_against(np.array([outvoted, tied])).argmin(1).tolist() == [0, 1]


def test_a_tie_or_a_nan_is_an_error():
    costs = np.array([[0, 1, 2], [1, 1, 2], [np.nan, 1, 2]])
    assert rules.ranks(costs, np.zeros(3, int)).tolist() == [1, 2, 3]


@pytest.mark.parametrize("series", [1, 2])
@pytest.mark.parametrize("train", [None, 3])
def test_no_set_holds_a_training_picture_or_another_person(series, train):
    counts = {"a": 7, "b": 12, "c": 9}
    pictures = [Picture(Path(), name, s) for name, count in counts.items() for s in range(series) for _ in range(count)]
    collection = Collection(pictures, series)
    for draw in draw_sets(collection, Protocol(10, 0.75, train, 4, 0)):
        training = np.concatenate(draw.split.training)
        assert not set(training) & set(draw.members.ravel())
        assert train is None or {len(own) for own in draw.split.training} == {train}
        for members, person in zip(draw.members, draw.truth, strict=True):
            assert len(set(members)) == len(members)
            assert {pictures[index].person for index in members} == {collection.names[person]}
            assert series == 1 or pictures[members[0]].series != pictures[training[0]].series


@pytest.mark.parametrize(("interval", "counts"), [(2, {19, 20}), (10, {3, 4}), (50, {1})])
def test_every_nth_frame_trains_and_the_rest_test(interval, counts):
    split = every_nth([np.arange(39)] * 30, interval, np.random.default_rng(0))
    assert {len(own) for own in split.training} == counts
    for training, test in zip(split.training, split.test, strict=True):
        assert set(np.diff(training)) <= {interval}
        assert sorted([*training, *test]) == list(range(39))


def test_poses_are_put_in_the_order_of_a_sweep(tmp_path):
    order = ["-15_pan-30", "-15_pan+00", "-15_pan+30", "+00_pan+30", "+00_pan+00", "+00_pan-30", "+15_pan-30"]
    (tmp_path / "anna").mkdir()
    for pose in order:
        (tmp_path / "anna" / f"tilt{pose}.jpg").touch()
    assert [picture.path.stem[4:] for picture in read_collection(tmp_path).pictures] == order


def test_scores_count_as_the_paper_does():
    labels = [Label(0, 1, True), Label(0, 1, True), Label(0, 1, True), Label(1, 1, True), Label(1, 1, False)]
    assert Score.of([(0, label) for label in labels]) == Score(60, 20, 75, 5)
    assert Score.of([(0, Label(0, 0.5, False))]).after_discard is None


def test_a_window_rides_out_one_wrong_frame_and_a_label_is_held_through_doubt():
    sweep = np.array([[1, 0], [1, 0], [0, 0.9], [0.5, 0.4]])
    one, three = (window_scores([[sweep]], length, Gate(2)) for length in (1, 3))
    assert (one.score.correct, one.score.discarded, one.held) == (75, 25, 50)
    assert (three.score.correct, three.score.discarded, three.held) == (100, 25, 100)


def test_the_interval_is_wilsons_and_repeating_a_trial_does_not_narrow_it():
    rate = Rate.of([True] * 8 + [False] * 2)
    assert (rate.low, rate.high) == pytest.approx((49.0, 94.3), abs=0.1)
    repeated = Rate.of(([True] * 8 + [False] * 2) * 50, [*range(10)] * 50)
    assert (repeated.low, repeated.high) == pytest.approx((rate.low, rate.high))


@pytest.mark.parametrize("truth", [0.02, 0.5, 0.9])
def test_the_interval_covers_when_people_differ(truth):
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        people = np.repeat(np.arange(6), rng.integers(2, 40, 6))
        rates = rng.beta(0.5 * truth, 0.5 * (1 - truth), 6)
        rate = Rate.of((rng.random(len(people)) < rates[people]).tolist(), people.tolist())
        covered.append(rate.low <= 100 * truth <= rate.high)
    assert np.mean(covered) >= 0.95


def test_folds_hold_out_each_file_and_each_person_whole_and_once():
    albums = {f"p{n}": Album([[(n, file, frame) for frame in range(3)] for file in range(n)]) for n in range(1, 14)}
    for folds, least_files in ((file_folds, 2), (people_folds, 1)):
        tried = []
        for enrolled, held_out in folds(albums):
            known = {sample for album in enrolled.values() for sample in album.samples}
            for name, samples in held_out:
                assert not known & set(samples)
                assert (name in enrolled) == (folds is file_folds)
                tried.append(samples)
            assert all(album.occasions for album in enrolled.values())
        wanted = [album for album in albums.values() if len(album.occasions) >= least_files]
        assert sorted(tried) == [file for album in wanted for file in album.occasions]


def test_reliability_shows_calibration_and_its_absence():
    rng = np.random.default_rng(0)
    confidences = np.r_[rng.random(6000), 0, 1]
    honest, boastful = (rng.random(len(confidences)) < chance for chance in (confidences, confidences / 2))
    bins = reliability_bins(confidences, honest)
    assert sum(each.right.trials for each in bins) == len(confidences)
    assert all(abs(each.right.percent - 100 * each.confidence) < 4 for each in bins)
    assert reliability_bins(confidences, boastful)[-1].right.high < 60
    measured = reliability_plot(confidences, honest).axes[0].lines[-1]
    assert list(measured.get_ydata()) == [each.right.percent for each in bins]
    assert as_svg(reliability_plot([], [])).startswith("<svg")
