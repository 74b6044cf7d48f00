"""`doorsight fit-background`."""

import shutil

import numpy as np

from doorsight.recognition.evidence import Cohort
from doorsight_tools.gallery.training.samples import Sample
from doorsight_tools.models.background.fit import FitOptions, fit_background
from doorsight_tools.models.background.survey import MeasuredWalk, Surveyed
from support import error_of


def test_it_calibrates_on_fewer_people_than_its_largest_household():
    rng = np.random.default_rng(0)

    def surveyed(person, face):
        views, cues = face + rng.normal(0, 0.5, (9, 32)), rng.normal(size=(9, 3))
        walk = MeasuredWalk("", 0.4 * np.arange(5), np.zeros(5), cues[4:], views[4:])
        return Surveyed(person, Sample(views[0], views[0], cues[0], views[1:4], cues[1:4]), [walk, walk])

    survey = [surveyed(str(person), face) for person, face in enumerate(rng.normal(size=(30, 32))) for _ in range(3)]
    calibration = fit_background(survey, FitOptions(24, 0.8, Cohort(0.5, 1), 0.1)).calibration
    assert calibration.strangers.argmax() < calibration.other_days.argmax()
    assert 0 < calibration.overshoot < 1


def test_only_people_with_two_usable_photographs_count_and_a_refusal_writes_nothing(scene, tmp_path):
    for number in range(300):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "empty.jpg").touch()
    for person, photo in [(0, "Ada/1"), (0, "Ada/3"), (1, "Ben/1")]:
        shutil.copyfile(scene.people / f"{photo}.pgm", tmp_path / str(person) / f"{photo[-1]}.jpg")
    assert "holds 1 person with two usable" in error_of("doorsight", "fit-background", tmp_path, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
