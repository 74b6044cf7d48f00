import os
import shutil
import unicodedata

import pytest
from msgspec.structs import replace

from doorsight.gallery.file import Gallery
from doorsight.publish.recording.visit_file import Nearness
from doorsight_tools.gallery import building
from doorsight_tools.gallery.enrolment.cache import cache_folder
from doorsight_tools.household.forgetting.visits import Subject, erase, find_traces
from learning_support import contents, recorded, visits_in
from support import doorsight, error_of


@pytest.fixture
def visits(scene, gallery, tmp_path):
    return shutil.copytree(recorded(gallery, scene.clip)[0], tmp_path / "visits")


@pytest.fixture
def home(scene, models, tmp_path, visits):
    for name in ("Ada", "Zoë"):
        shutil.copytree(scene.people / name, tmp_path / "people" / name)
    building.build(tmp_path / "people", tmp_path / "home.gallery", "classic", "gabor", models)
    path, visit = next(iter(visits_in(visits).items()))
    path.write_bytes(replace(visit, verdict="recognized", name="Zoë").encode())
    return tmp_path


def test_it_shows_what_will_go_and_removes_nothing_without_a_yes(home):
    before, cached = contents(home), contents(cache_folder(home / "people"))
    result = doorsight("forget", "Zoë", cwd=home, input="n\n", check=False)
    plan = result.stdout.partition("Go on?")[0]
    for part in ("rebuild home.gallery", "delete people/Zoë, with 5 files", "cache", "of theirs", "--host"):
        assert part in plan
    assert result.returncode == 1
    assert contents(home) == before
    assert contents(cache_folder(home / "people")).items() <= cached.items()


def test_nothing_of_them_is_left_and_nothing_of_others_is_lost(home, visits):
    others = {path: visit.crops[0].jpeg for path, visit in visits_in(visits).items() if visit.name != "Zoë"}
    ada = contents(home / "people/Ada")
    doorsight("forget", unicodedata.normalize("NFD", "Zoë"), cwd=home, input="y\n")
    assert not [path for path, data in contents(home).items() if "Zoë" in str(path) or "Zoë".encode() in (data or b"")]
    assert not cache_folder(home / "people").exists()
    assert {path: visit.crops[0].jpeg for path, visit in visits_in(visits).items()} == others
    assert contents(home / "people/Ada") == ada
    gallery = Gallery.load(home / "home.gallery")
    assert ([person.name for person in gallery.people], gallery.engine.name) == (["Ada"], "classic")

    assert "holds nobody else" in doorsight("forget", "Ada", "--yes", cwd=home).stdout
    assert not (home / "home.gallery").exists()


def test_it_refuses_before_anything_is_lost(home):
    (home / "people/Ada").rename(home / "elsewhere")
    before = contents(home)
    assert "Ada, who has no folder" in error_of("doorsight", "forget", "Zoë", "--yes", cwd=home)
    assert "found nothing" in error_of("doorsight", "forget", "..", "--yes", cwd=home)
    assert "not a person" in error_of("doorsight", "forget", "_strangers", "--yes", cwd=home)
    assert "typo" in error_of("doorsight", "forget", "Zoë", "--yes", "--gallery", "typo", cwd=home)
    assert contents(home) == before


def test_a_linked_folder_is_unlinked_and_its_photographs_stay(home):
    (home / "people/Zoë").rename(home / "album")
    (home / "people/Zoë").symlink_to(home / "album")
    doorsight("forget", "Zoë", "--yes", cwd=home)
    assert list(home.glob("people/*")) == [home / "people/Ada"]
    assert len(contents(home / "album")) == 5


def test_review_outranks_the_daemon_on_whose_visit_it_was(visits):
    paths, (visit, *_) = list(visits_in(visits)), visits_in(visits).values()
    cases = [  # the daemon's name, its probability for Noor, and what review said
        ("Noor", 0.99, None),
        (None, 0.0, True),
        (None, 0.7, None),
        ("Noor", 0.99, False),
        (None, 0.7, False),
        (None, 0.2, None),
    ]
    for path, (name, probability, _) in zip(paths, cases, strict=True):
        changed = replace(visit, name=name, nearest=[Nearness("Noor", 3)], nearest_probability=probability)
        path.write_bytes(changed.encode())
        os.utime(path, (1000, 1000))
    reviewed = {path.stem: case[2] for path, case in zip(paths, cases, strict=True) if case[2] is not None}
    erase(find_traces(visits, Subject("Noor", reviewed)), "Noor", leave_marks=False)
    assert [path for path in paths if path.exists()] == paths[3:]
    assert all(b"Noor" not in path.read_bytes() and path.stat().st_mtime == 1000 for path in paths[3:])
