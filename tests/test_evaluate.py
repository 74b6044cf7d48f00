"""`doorsight evaluate`, as a user runs it, and the accuracy floors."""

import json
import re
import shutil

import cv2
import numpy as np
import pytest

from doorsight.errors import DoorsightError
from doorsight_tools.evaluation import frames, sets
from doorsight_tools.evaluation.faces import Cropper, read_faces
from doorsight_tools.evaluation.people_report import people_report
from doorsight_tools.gallery.enrolment.folder import read_people_folder
from doorsight_tools.gallery.enrolment.household import read_household
from doorsight_tools.models import pretrained
from doorsight_tools.simulation.demo.orl import orl_photographs
from support import doorsight, error_of

ODD_NAME = "李明 $x^$ <script>&"


def copy_people(root, photographs):
    for name, paths in photographs.items():
        (root / name).mkdir(parents=True)
        for path in paths:
            shutil.copyfile(path, root / name / path.name)
    return root


def measured(*arguments, cwd):
    return json.loads(doorsight("evaluate", *arguments, "--json", cwd=cwd).stdout)


def faces_in(root, side=48, crop="auto", train=1):
    return read_faces(root, Cropper(pretrained.engine_parts("classic"), crop, side), train, 1)


def frame_score(faces, features, train):
    patterns = frames.Patterns.of(faces.images, frames.FEATURES[features], mirror=True)
    protocol = frames.Protocol(features, train, 2.2, 10, True, 10, 0)
    return frames.evaluate_frames(faces.collection, patterns, protocol).overall


def plots_in(path):
    """Fails unless the page stands alone and holds no picture."""
    page = path.read_text("utf-8")
    assert not re.search(r"<(img|image|script|link)\b|base64|src=|href=\"[^#]|url\([^#]", page)
    return page.count("<svg")


@pytest.fixture(scope="module")
def photos():
    return list(orl_photographs().values())


@pytest.fixture(scope="module")
def orl(tmp_path_factory, photos):
    return copy_people(tmp_path_factory.mktemp("orl"), {f"s{n}": paths for n, paths in enumerate(photos)})


@pytest.fixture
def two_series(tmp_path, photos):
    """Faces somewhere in a noisy picture, which boxes.csv locates. It is saved as a spreadsheet would save it."""
    rng, lines = np.random.default_rng(0), ["file,centre_x,centre_y,w,h"]
    for person, paths in enumerate(photos[:4]):
        for number, path in enumerate(paths):
            picture, (x, y) = rng.integers(0, 255, (240, 320), np.uint8), rng.integers(0, 120, 2)
            picture[y : y + 112, x : x + 92] = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            name = f"series{number // 5 + 1}/p{person}/{number}.png"
            (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / "data" / name), picture)
            lines.append(f"{name},{x + 46},{y + 56},92,112")
    (tmp_path / "data" / "boxes.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("features", "train", "floor"), [("gabor", 5, 99), ("gabor", 1, 88), ("a3", 5, 95), ("dog", 5, 85)]
)
def test_frame_accuracy_floor(orl, features, train, floor):
    score = frame_score(faces_in(orl), features, train)
    assert score.frames == 10 * 13 * (10 - train)
    assert score.correct >= floor
    assert score.after_discard >= 99


def test_shuffled_labels_score_as_chance(tmp_path, photos):
    for person, paths in enumerate(photos[:10]):
        for number, path in enumerate(paths):
            (tmp_path / str(number)).mkdir(exist_ok=True)
            shutil.copyfile(path, tmp_path / str(number) / f"{person}.pgm")
    assert frame_score(faces_in(tmp_path), "gabor", 5).correct < 25


def test_set_accuracy_floor(orl, tmp_path):
    result = measured("sets", orl, "--train", 3, "--size", 3, "--splits", 2, cwd=tmp_path)
    paper, improved = result["recipes"]["paper"], result["recipes"]["improved"]
    assert result["error"] == improved["kl"]["error"] <= 1 < paper["kl"]["error"]
    for scores in [*paper.values(), *improved.values()]:
        assert scores["error_by_energy"]["0.75"] == scores["error"] == pytest.approx(100 - scores["within_rank"][0])
        assert scores["within_rank"] == sorted(scores["within_rank"])
    assert plots_in(tmp_path / "doorsight-sets.html") == 4


def test_orl_targets(shared):
    faces = faces_in(shared / "data" / "orl")
    for train, correct, discarded in [(5, 98, 39), (4, 96, 43), (3, 93, 52), (2, 88, 60), (1, 75, 70)]:
        score = frame_score(faces, "gabor", train)
        assert score.correct >= correct
        assert score.discarded <= discarded
        assert score.after_discard >= 99


def test_pointing04_target(shared, monkeypatch):
    monkeypatch.setattr(sets, "RECIPES", {"improved": sets.RECIPES["improved"]})
    monkeypatch.setattr(sets, "ENERGIES", ())
    faces = faces_in(shared / "data" / "pointing04", sets.SIDE)
    results = sets.evaluate_sets(faces.collection, faces.images, sets.Protocol(10, 0.75, None, 10, 0))
    assert (results.sets, results.size) == (1200, 10)
    assert results.recipes["improved"]["kl"].error <= 1


def test_series_get_intervals_and_windows_and_the_same_figures_each_time(two_series, tmp_path):
    before = sorted(two_series.rglob("*"))
    result = measured("frames", two_series, "--train", 3, cwd=tmp_path)
    assert result["correct"] >= 90
    assert result["frames"] == 10 * 4 * 5
    assert [row["interval"] for row in result["by_interval"]] == [2, 5, 10, 20, 30, 50]
    assert [row["window"] for row in result["by_window"]] == [1, 3, 5, 10]
    assert result["by_window"][0]["correct"] == result["by_interval"][2]["unrelated"]["correct"]
    assert plots_in(tmp_path / "doorsight-frames.html") == 3

    tables = doorsight("evaluate", "frames", two_series, "--train", 3, "--report", "r.html", cwd=tmp_path).stdout
    assert re.search(rf"all 10 splits +{result['correct']:.1f} +{result['discarded']:.1f}", tables)
    assert (tmp_path / "r.html").read_bytes() == (tmp_path / "doorsight-frames.html").read_bytes()
    assert sorted(two_series.rglob("*")) == before


def test_faces_are_detected_where_there_is_no_box(two_series):
    (two_series / "boxes.csv").unlink()
    detected, whole = (frame_score(faces_in(two_series, crop=crop), "gabor", 5).correct for crop in ("auto", "whole"))
    assert detected >= 85
    assert whole < detected


@pytest.mark.parametrize("row", ["a.png,1,2,3", "a.png,1,2,nan,4", "a.png,1,2,0,4", "a.png;1;2;3;4", "a.png,1,2,3,4"])
def test_bad_boxes_are_refused(two_series, row):
    (two_series / "boxes.csv").write_text(f"file,centre_x,centre_y,w,h\n{row}\n")
    with pytest.raises(DoorsightError, match=r"boxes\.csv"):
        faces_in(two_series)


def test_unusable_files_and_people_are_listed_and_an_unwritable_default_report_costs_nothing(tmp_path, photos):
    root = copy_people(tmp_path / "people", {"a": photos[0][:3], "b": photos[1][:3], "lonely": photos[2][:1]})
    shutil.copyfile(photos[0][0], root / "a" / "copy.pgm")
    (root / "a" / "notes\x1b\udce9.txt").write_text("no picture")
    (tmp_path / "doorsight-frames.html").mkdir()
    run = doorsight("evaluate", "frames", root, "--train", 1, "--features", "sface", "--json", cwd=tmp_path)
    result = json.loads(run.stdout)
    assert (result["people"], result["pictures"], result["correct"]) == (2, 6, 100)
    assert all(word in " ".join(result["notes"]) for word in ("copy.pgm", r"notes\x1b\udce9.txt", "lonely"))
    assert run.stderr.startswith("warning: cannot write")


def test_bad_input_gets_one_line(orl, tmp_path):
    for arguments, cause in [
        (["frames", orl, "--train", 10], "11 photographs"),
        (["frames", orl, "--ratio", "nan"], "--ratio"),
        (["sets", tmp_path / "missing"], "missing"),
        (["people", orl, "--report", tmp_path / "no" / "r.html"], "--report"),
    ]:
        assert cause in error_of("doorsight", "evaluate", *arguments, cwd=tmp_path)


def test_a_household_learns_who_is_confused_with_whom(tmp_path, photos):
    people = {"Anna": photos[0][:3], "Twin": photos[0][3:6], ODD_NAME: photos[1][:3], "Once": photos[2][:1]}
    result = measured("people", copy_people(tmp_path / "people", people), cwd=tmp_path)
    by_name = {person["name"]: person for person in result["people"]}
    assert by_name[ODD_NAME]["outcomes"]["named"] == by_name[ODD_NAME]["files"] > 1
    assert sum(by_name["Once"]["outcomes"].values()) == 0
    assert {(each["person"], each["taken_for"]) for each in result["confusions"]} == {
        ("Anna", "Twin"),
        ("Twin", "Anna"),
    }
    assert result["false_name"]["trials"] == result["named"]["trials"] + 1
    assert result["false_name"]["low"] < result["false_name"]["percent"] < result["false_name"]["high"]
    assert sum(each["right"]["trials"] for each in result["reliability"]) == 2 * result["named"]["trials"]
    assert plots_in(tmp_path / "doorsight-people.html") == 2


def test_a_video_is_one_trial(tmp_path, photos):
    root = copy_people(tmp_path, {"Anna": photos[0][:1], "_strangers": photos[1][:1]})
    video = cv2.VideoWriter(str(root / "Anna" / "walk.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 2, (212, 232))
    for path in photos[0][1:6]:
        video.write(cv2.copyMakeBorder(cv2.imread(str(path)), 60, 60, 60, 60, cv2.BORDER_CONSTANT))
    video.release()
    facts = people_report(read_household(read_people_folder(root), pretrained.engine_parts("classic")), 0.002).facts
    assert facts["named"].trials == 2
    assert (facts["outsiders_named"].count, facts["outsiders_named"].trials) == (0, 1)
    assert facts["false_name"] is facts["wrong_name"] is None


def test_one_photograph_measures_nothing_and_says_so(tmp_path, photos):
    root = copy_people(tmp_path / "people", {"Anna": photos[0][:1]})
    result = measured("people", root, "--engine", "classic", cwd=tmp_path)
    assert result["named"] is result["false_name"] is None
    assert result["reliability"] == []
    assert sum("cannot be measured" in note for note in result["notes"]) == 2
    assert plots_in(tmp_path / "doorsight-people.html") == 0
