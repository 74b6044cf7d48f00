import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from msgspec.structs import replace

from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.publish.recording.visit_file import Nearness, read_visit
from doorsight_tools.gallery.enrolment import household
from doorsight_tools.gallery.enrolment.cache import content_key
from doorsight_tools.household.forgetting.plan import Forgetting
from doorsight_tools.household.forgetting.visits import Subject, erase, find_traces
from doorsight_tools.household.home import StaleError
from learning_support import ADA, CLEO, cli, contents, ids_in, make_home, make_visit, say, visits_in


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOORSIGHT_CACHE", str(tmp_path / "cache"))
    home = make_home(tmp_path, Ada=ADA[:2], Zoë=CLEO[:2])
    make_visit(home.visits, CLEO[5], "Zoë")
    make_visit(home.visits, ADA[5], "Ada", nearest=[Nearness("Ada", 6), Nearness("Zoë", 1)])
    cli("build", "people", "-o", "home.gallery", "--engine", "classic")
    return home


def traces(*names):
    """Files that hold a name, her id, or the features of her photographs."""
    marks = [*(name.encode() for name in ("Zoë", *names)), b"zoe-c6a1", *(content_key(each).encode() for each in CLEO)]
    return [path for path, data in contents(Path()).items() for mark in marks if mark in bytes(path) + (data or b"")]


def test_it_shows_what_will_go_and_removes_nothing_without_a_yes(home):
    before = contents(Path())
    with pytest.raises(DoorsightError, match="nothing was removed"):
        cli("forget", "Zoë", input="n\n")
    assert contents(Path()) == before
    plan = cli("forget", "Zoë", input="y\n").partition("Go on?")[0]
    for part in ("rebuild home.gallery", "delete people/Zoë, with 2 files", "cache", "1 visit of theirs", "--host"):
        assert part in plan


def test_nothing_of_them_is_left_and_nothing_of_others_is_lost(home):
    ada = contents(Path("people/Ada"))
    cli("build", "people", "-o", "spare.gallery", "--engine", "classic", "--report", "sheet.html")
    cli("evaluate", "people", "people")
    shutil.copy("home.gallery", ".home.gallery.x1.part.gallery")
    hers = next(path for path, visit in visits_in(home.visits).items() if visit.name == "Zoë")
    hers.with_name(f".{hers.name}.x1.part").write_bytes(hers.read_bytes()[:-100])
    Path("people/Empty").mkdir()
    cli("forget", unicodedata.normalize("NFD", "Zoë"), "--yes")
    assert traces() == []
    assert [visit.name for visit in visits_in(home.visits).values()] == ["Ada"]
    assert contents(Path("people/Ada")) == ada
    assert list(ids_in("spare.gallery")) == list(ids_in("home.gallery")) == ["Ada"]
    assert Gallery.load("home.gallery").engine.name == "classic"
    cli("forget", "Ada", "--yes")
    assert ids_in("home.gallery") == {}


def test_it_reaches_what_was_written_before_the_folder_moved(home):
    cli("build", "people", "-o", "spare.gallery", "--engine", "classic")
    Path("people").rename("family")
    cli("forget", "Zoë", "--people", "family", "--yes")
    assert traces() == []


@pytest.mark.parametrize("how", ["command", "by hand", "by hand, and built"])
def test_it_reaches_what_was_recorded_under_a_former_name(home, how):
    if how == "command":
        cli("rename", "Zoë", "Mum")
    else:
        Path("people/Zoë").rename("people/Mum")
    if how.endswith("built"):
        cli("build", "people", "-o", "home.gallery", "--engine", "classic")
    with pytest.raises(DoorsightError, match="now called Mum"):
        cli("forget", "Zoë", "--yes")
    cli("forget", "Mum", "--yes")
    assert traces("people/Mum") == []
    assert list(ids_in("home.gallery")) == ["Ada"]


def test_a_name_that_has_passed_to_somebody_else_keeps_their_visits(home):
    home.rename("Ada", "Mum")
    make_home(Path(), Ada=ADA[8:])
    later = make_visit(home.visits, ADA[9], "Ada", age_s=-5)
    cli("forget", "Mum", "--yes")
    assert [path for path, visit in visits_in(home.visits).items() if visit.name == "Ada"] == [later]


def test_a_build_that_was_under_way_does_not_bring_them_back(home, monkeypatch):
    proposal = home.propose(home.survey())
    shutil.copy(CLEO[3], "people/Zoë/new.pgm")
    examine = household.examine

    def forget_meanwhile(path, engine):
        findings = examine(path, engine)
        monkeypatch.setattr(household, "examine", examine)
        cli("forget", "Zoë", "--yes")
        return findings

    monkeypatch.setattr(household, "examine", forget_meanwhile)
    cli("build", "people", "-o", "home.gallery", "--engine", "classic")
    with pytest.raises(StaleError):
        home.adopt(proposal)
    assert traces() == []


def test_undo_on_an_open_page_does_not_bring_them_back(home):
    say(home, "Zoë", visit := make_visit(home.visits, CLEO[6]))
    cli("forget", "Zoë", "--yes")
    for was in ("Zoë", None):
        with pytest.raises(StaleError):
            say(home, "Zoë", visit, was=was)
    assert traces() == []


def test_it_refuses_before_anything_is_lost(home):
    Path("people/Ada").rename("elsewhere")
    home.survey()  # which tidies the cache
    before = contents(Path())
    for arguments, cause in [
        (["Zoë"], "Ada, who has no folder"),
        ([".."], "found nothing"),
        (["_strangers"], "not a person"),
        (["Zoë", "--gallery", "typo"], "typo"),
    ]:
        with pytest.raises(DoorsightError, match=cause):
            cli("forget", "--yes", *arguments)
    assert contents(Path()) == before


def test_a_linked_folder_is_unlinked_and_its_photographs_stay(home):
    Path("people/Zoë").rename("album")
    Path("people/Zoë").symlink_to("../album")
    say(home, "Zoë", make_visit(home.visits, CLEO[6]))
    cli("forget", "Zoë", "--yes")
    assert list(Path("people").iterdir()) == [Path("people/Ada")]
    assert len(contents(Path("album"))) == 2


def test_review_outranks_the_daemon_on_whose_visit_it_was(tmp_path):
    cases = [  # the daemon's name, its probability for Noor, and what review said
        ("Noor", 0.99, None),
        (None, 0.0, True),
        (None, 0.7, None),
        ("Noor", 0.99, False),
        (None, 0.7, False),
        (None, 0.2, None),
    ]
    near = [Nearness("Noor", 3)]
    paths = [make_visit(tmp_path, ADA[0], name, nearest=near, nearest_probability=p) for name, p, _ in cases]
    for path in paths:
        os.utime(path, (1000, 1000))
    subject = Subject(
        "Noor", {path.stem: said for path, (*_, said) in zip(paths, cases, strict=True) if said is not None}
    )
    erase(find_traces(tmp_path, subject), subject, leave_marks=False)
    assert [path for path in paths if path.exists()] == paths[3:]
    assert all(b"Noor" not in path.read_bytes() and path.stat().st_mtime == 1000 for path in paths[3:])


def test_a_visit_that_arrives_after_the_plan_goes_too(home):
    for path in visits_in(home.visits):
        path.unlink()
    with home.locked():
        forgetting = Forgetting(home, "Zoë")
        make_visit(home.visits, CLEO[6], "Zoë")
        forgetting.run()
    assert traces() == []


def test_a_visit_with_a_damaged_time_stops_neither_a_build_nor_forget(home):
    for name in ("Ada", "Zoë"):
        path = make_visit(home.visits, CLEO[6], name)
        path.write_bytes(replace(read_visit(path), time="2027-13-45").encode())
    home.propose(home.survey())
    assert "is damaged" in cli("forget", "Zoë", "--yes")
    assert traces() == []
