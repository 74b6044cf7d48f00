"""People, ids, answers and rebuilds, as the commands and the page change them."""

import json
import re
import shutil
import threading
from pathlib import Path

import cv2
import pytest
from click import UsageError

from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.vision.engine import Engine
from doorsight_tools import build_gallery
from doorsight_tools.gallery.enrolment.finding import faces_of
from doorsight_tools.gallery.enrolment.folder import SimilarNameError, folder_for
from doorsight_tools.gallery.recorded.judging import Judge
from doorsight_tools.gallery.recorded.visits import VisitLoader
from doorsight_tools.household.answers import IGNORED, read_answers
from doorsight_tools.household.home import StaleError
from learning_support import ADA, BEN, CLEO, ORL, VISITOR, cli, contents, ids_in, make_home, make_visit, say

BUILD = "build", "people", "-o", "home.gallery"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_home(tmp_path, Ada=ADA[:3], Ben=BEN[:3])


def named(home, *paths):
    judge, loader = Judge(Gallery.load(home.gallery)), VisitLoader(home.parts())
    return [judge.name_for(loader.load(path)) for path in paths]


def used_photographs(home, name):
    return [entry.path.name for entry in home.survey().household.people[name] if entry.used and not entry.from_the_door]


@pytest.mark.parametrize("light", [0.03, 0.2])
def test_a_right_answer_in_the_dark_does_not_oust_the_only_photograph(home, light):
    make_home(Path(), Cleo=CLEO[:1])
    later = [make_visit(home.visits, photo) for photo in CLEO[2:8]]
    cli(*BUILD)
    before = named(home, *later).count("Cleo")
    say(home, "Cleo", make_visit(home.visits, CLEO[1], light=light))
    cli(*BUILD)
    assert used_photographs(home, "Cleo") == [CLEO[0].name]
    assert named(home, *later).count("Cleo") >= before > 0


@pytest.mark.parametrize(("album", "why"), [(BEN, "looks like Ben"), (VISITOR, "does not look like Ada's photographs")])
def test_wrong_answers_are_held_back_and_the_photographs_stand(home, album, why):
    wrong, right = [make_visit(home.visits, photo) for photo in album[4:8]], make_visit(home.visits, ADA[5])
    say(home, "Ada", *wrong, right)
    assert f"4 visits answered as Ada are held back ({why})" in cli(*BUILD)
    assert len(used_photographs(home, "Ada")) == 3
    assert "Ada" not in named(home, *wrong)
    assert Gallery.load(home.gallery).people[0].files == 4
    home.confirm(wrong[0].stem, "Ada")
    assert any(e.used for e in home.survey().household.people["Ada"] if wrong[0].stem in str(e.path))


def test_classic_holds_back_answers_that_look_like_another_resident(home):
    say(home, "Ada", *(make_visit(home.visits, photo) for photo in BEN[4:7]))
    assert "answered as Ada are held back (looks like Ben)" in cli(*BUILD, "--engine", "classic")


def test_the_build_says_when_every_picture_hides_the_same_part(home):
    Path("people/Cleo").mkdir()
    engine = Engine(home.parts())
    for photo in CLEO[:3]:
        image = cv2.imread(str(photo))
        eyes = next(faces_of(photo, engine))[3].face.landmarks[:2]
        for x, y in eyes.round().astype(int):
            cv2.ellipse(image, (x, y), (14, 9), 0, 0, 360, (25, 20, 20), cv2.FILLED, cv2.LINE_AA)
        cv2.imwrite(f"people/Cleo/{photo.stem}.png", image)
    assert re.findall(r"all of (\w+)'s pictures seem to hide the (\w+)", cli(*BUILD)) == [("Cleo", "eyes")]


def test_build_and_inspect_say_when_there_is_no_minifasnet(home):
    for output in (cli(*BUILD, "--engine", "classic"), cli("inspect", "home.gallery")):
        assert "no MiniFASNet, so the picture check goes on with the cue that needs no network" in output


def test_a_wrong_answer_stands_out_among_people_who_have_no_photographs(tmp_path):
    home = make_home(tmp_path)
    say(home, "Ada", *(make_visit(home.visits, photo) for photo in [*ADA[:3], BEN[5]]))
    say(home, "Ben", *(make_visit(home.visits, photo) for photo in BEN[:3]))
    assert [entry.rival for entry in home.survey().household.entries if not entry.used] == ["Ben"]


def test_a_build_says_who_would_go_and_asks(home):
    cli(*BUILD)
    shutil.rmtree("people/Ben")
    for reply in (None, "n\n"):
        with pytest.raises(DoorsightError, match=r"would lose Ben.*--yes"):
            cli(*BUILD, input=reply)
    with pytest.raises(DoorsightError, match="would lose Ben"):
        build_gallery("people", "home.gallery")
    assert list(ids_in(home.gallery)) == ["Ada", "Ben"]
    assert "would lose Ben" in cli(*BUILD, input="y\n")
    assert list(ids_in(home.gallery)) == ["Ada"]


def test_a_build_says_whom_it_would_name_less_well(home):
    visits = [make_visit(home.visits, photo, "Ada") for photo in ADA[4:8]]
    home.remember("visits", home.visits)
    cli(*BUILD)
    say(home, "Ada", *visits)
    assert "less well" not in cli(*BUILD)
    make_home(Path(), _strangers=ADA)
    assert re.search(r"(?s)Ada would be named less well: on \d of Ada's 11 pictures and visits.*Wrote", cli(*BUILD))


def test_a_gallery_of_nobody_is_built_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "0 people" in cli(*BUILD, "--empty")
    assert json.loads(cli("inspect", "home.gallery", "--json"))["people"] == []
    assert "engine" in cli("inspect", "home.gallery")
    with pytest.raises(DoorsightError, match=r"holds nobody.*--empty"):
        cli(*BUILD)


@pytest.mark.parametrize("memory", ["ledger", "gallery", "both"])
def test_a_folder_renamed_by_hand_keeps_its_id(home, memory, monkeypatch, tmp_path):
    cli(*BUILD)
    before = ids_in(home.gallery)
    Path("people/Ada").rename("people/Mum")
    if memory == "gallery":
        monkeypatch.setenv("DOORSIGHT_CACHE", str(tmp_path / "fresh"))
    elif memory == "ledger":
        home.gallery.unlink()
    cli(*BUILD)
    assert ids_in(home.gallery) == {"Ben": before["Ben"], "Mum": before["Ada"]}
    shutil.copytree("people", "moved")
    make_home(Path(), Ada=CLEO[:2])
    cli(*BUILD)
    assert len(set(ids_in(home.gallery).values())) == 3
    assert [person.id for person in build_gallery("moved", "other.gallery").people] == [before["Ben"], before["Ada"]]


def test_somebody_new_does_not_inherit_the_id_of_somebody_who_left(home):
    cli(*BUILD)
    before = ids_in(home.gallery)
    shutil.rmtree("people/Ada")
    make_home(Path(), Cleo=CLEO[:3])
    cli(*BUILD, "--yes")
    assert ids_in(home.gallery)["Cleo"] not in before.values()


def test_rename_and_merge_keep_ids_pictures_and_answers(home):
    make_home(Path(), Benny=BEN[3:5])
    Path(f"people/Benny/{BEN[3].name}").rename(f"people/Benny/{BEN[0].name}")
    say(home, "Benny", visit := make_visit(home.visits, BEN[6]))
    cli(*BUILD)
    before = ids_in(home.gallery)
    cli("rename", "ada", "Ada  Lovelace")
    with pytest.raises(DoorsightError, match="merge them"):
        cli("rename", "Benny", "ben")
    cli("merge", "Benny", "Ben")
    assert ids_in(home.gallery) == {"Ada Lovelace": before["Ada"], "Ben": before["Ben"]}
    assert len(list(Path("people/Ben").glob("*.pgm"))) == 5
    assert read_answers(home.people) == {visit.stem: "Ben"}


@pytest.mark.parametrize("name", ["@Sam", "山田\u3000太郎", "علی\u200cرضا", "O'Neil <b>", "👩\u200d🚀"])
def test_a_name_that_is_accepted_is_listed_and_built(home, name):
    assert say(home, name, make_visit(home.visits, CLEO[0])) == name
    assert name in home.identities()
    assert name in home.survey().household.people


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "^the name is blank"),
        (" \u3000", "^the name is blank"),
        ("..", "dot"),
        ("Mum/Dad", "slash"),
        ("../outside", "slash"),
        ("a\x1b[2J", "control"),
        ("x" * 300, "longer"),
        ("Thumbs.db", "purpose"),
    ],
)
def test_a_name_that_is_refused_gets_the_true_cause_everywhere(home, name, cause):
    visit = make_visit(home.visits, CLEO[0])
    before = contents(Path())
    for attempt in (lambda: say(home, name, visit), lambda: home.rename("Ada", name)):
        with pytest.raises(DoorsightError, match=cause) as refusal:
            attempt()
        assert "\x1b" not in str(refusal.value)
    assert contents(Path()) == before


def test_no_second_person_is_made_unasked(home):
    make_home(Path(), **{"Zoë Lee": CLEO[:1]})
    assert folder_for(home.people, " zoë  lee").name == "Zoë Lee"
    with pytest.raises(SimilarNameError):
        folder_for(home.people, "Zoe Lee")
    assert folder_for(home.people, "Zoe Lee", distinct=True).name == "Zoe Lee"


def test_escape_codes_in_a_folder_never_reach_the_terminal(home):
    Path("people/Ada/\x1b[2J.txt").write_text("notes")
    assert "left out Ada/\\x1b[2J.txt" in cli(*BUILD)
    Path("people/Ben").rename("people/\x1b[31mBen")
    with pytest.raises(DoorsightError, match=r"\\x1b\[31mBen.*control"):
        cli(*BUILD)


@pytest.mark.parametrize("name", ["\x1b[31mBen", "B\udce9n"])
@pytest.mark.parametrize("command", [("rename", "Benny"), ("merge", "Ada")])
def test_a_folder_whose_name_cannot_be_one_is_named_legibly_and_left_alone(home, name, command):
    Path("people/Ben").rename(f"people/{name}")
    before = contents(Path())
    for typed in (name, "Nobody"):
        with pytest.raises(DoorsightError) as refusal:
            cli(command[0], typed, command[1])
        assert str(refusal.value).isprintable()
    assert contents(Path()) == before


def test_a_folder_is_not_merged_into_a_link_to_itself(home):
    say(home, "Ada", make_visit(home.visits, ADA[5]))
    Path("people/Mum").symlink_to("Ada")
    before = contents(Path())
    for names in (("Ada", "Mum"), ("Mum", "Ada")):
        with pytest.raises(DoorsightError, match="link"):
            home.merge(*names)
    assert contents(Path()) == before


@pytest.mark.parametrize("to", ["Ben", None])
@pytest.mark.parametrize(("link", "name", "folder"), [("Cleo", "Cleo", ""), ("Ada/album", "Ada", "album/")])
def test_no_picture_is_taken_out_of_a_linked_album(home, link, name, folder, to):
    Path("album").mkdir()
    shutil.copy(CLEO[0], "album/mine.pgm")
    Path("people", link).symlink_to(Path("album").absolute())
    before = contents(Path())
    with pytest.raises(DoorsightError, match="linked album"):
        home.move_picture(name, f"{folder}mine.pgm", to)
    assert contents(Path()) == before


@pytest.mark.parametrize("to", [IGNORED, None])
def test_the_last_copy_of_a_visit_goes_only_when_it_is_deleted(home, to):
    say(home, "Ada", visit := make_visit(home.visits, ADA[5]))
    visit.unlink()
    with pytest.raises(DoorsightError, match="all that is left"):
        say(home, to, visit, was="Ada")
    assert len(list(home.people.glob("Ada/visit-*/*.png"))) == 1
    home.delete_visit(visit.stem, None)
    assert read_answers(home.people) == {}


def test_every_answer_can_be_changed_and_taken_back(home):
    visit = make_visit(home.visits, CLEO[0])
    before, was = contents(Path()), None
    for to in ("Cloe", "Cleo", IGNORED, "_strangers", "Ada"):
        say(home, to, visit, was=was)
        assert read_answers(home.people) == {visit.stem: to}
        was = to
    with pytest.raises(StaleError):
        say(home, "Ben", visit, was="Cleo")
    visit.rename("expired")
    say(home, "Ben", visit, was="Ada")
    assert len(list(Path("people/Ben").glob("visit-*/*.png"))) == 1
    Path("expired").rename(visit)
    say(home, None, visit, was="Ben")
    assert contents(Path()) == before


def test_two_at_once_cannot_file_one_visit_under_two_people(home):
    visits, outcomes = [make_visit(home.visits, CLEO[0]) for _ in range(10)], []

    def answer_all(name):
        for visit in visits:
            try:
                outcomes.append(say(make_home(Path()), name, visit))
            except StaleError:
                outcomes.append(None)

    threads = [threading.Thread(target=answer_all, args=[name]) for name in ("Ada", "Ben")]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert outcomes.count(None) == len(list(home.people.glob("*/visit-*"))) == 10


def test_a_picture_or_a_damaged_visit_is_never_learnt(home):
    held_up, good = make_visit(home.visits, ADA[5], reason="picture"), make_visit(home.visits, ADA[6])
    with pytest.raises(DoorsightError, match="can be learnt"):
        say(home, "Cleo", held_up)
    say(home, "Ada", held_up)
    assert not list(home.people.glob("*/visit-*/*"))
    damaged = make_visit(home.visits, ADA[7])
    damaged.write_bytes(damaged.read_bytes().replace(b"\xff\xd8", b"\0\0"))
    before = contents(Path())
    with pytest.raises(DoorsightError, match="damaged"):
        say(home, "Cleo", good, damaged)
    assert contents(Path()) == before


def test_frigates_and_double_takes_libraries_build_as_they_lie(home):
    engine = Engine(home.parts())
    for name, album in {"ada": ADA[:6], "ben": BEN[:6], "cleo": CLEO[:6], "train": VISITOR[:2], "new": []}.items():
        Path("faces", name).mkdir(parents=True)
        for number, photo in enumerate(album):
            x, y, width, height = next(faces_of(photo, engine))[3].box.rounded()
            tight = cv2.imread(str(photo))[max(y, 0) : y + height, max(x, 0) : x + width]
            cv2.imwrite(f"faces/{name}/{name}-17000000{number}.webp", cv2.resize(tight, None, fx=0.6, fy=0.6))
    before = contents(Path("faces"))
    assert "no face" not in cli("build", "faces", "-o", "frigate.gallery")
    assert list(ids_in("frigate.gallery")) == ["ada", "ben", "cleo"]
    assert contents(Path("faces")) == before

    shutil.copytree("people", ".storage/train")
    shutil.copytree("faces/train", ".storage/matches")
    assert [person.name for person in build_gallery(".storage", "take.gallery").people] == ["Ada", "Ben"]


def test_thousands_of_files_give_a_summary_and_a_small_sheet(home):
    for number in range(1500):
        shutil.copy(ADA[0], f"people/Ada/copy{number}.pgm")
    for number in range(50):
        Path(f"people/Ben/{number}.txt").write_text(str(number))
    output = cli(*BUILD, "--report", "sheet.html")
    assert len(output.splitlines()) < 35
    assert "1500 more files: duplicates" in output
    assert Path("sheet.html").stat().st_size < 100_000


@pytest.mark.parametrize("option", ["-o", "--report"])
def test_a_build_replaces_only_its_own_kind_and_follows_links(home, option):
    name = "notes.gallery" if option == "-o" else "index.html"
    Path(name).write_text("mine")
    command = [*BUILD[: 2 if option == "-o" else 4], option]
    with pytest.raises(DoorsightError, match="would be overwritten"):
        cli(*command, name)
    assert Path(name).read_text() == "mine"
    Path(name).unlink()
    Path(name).symlink_to("target")
    for _ in range(2):
        cli(*command, name)
    assert Path(name).is_symlink()
    assert Path("target").stat().st_size > 1000


@pytest.mark.parametrize(
    "command", ["enrol Ada --source", "build people -o", "evaluate people people --report", "doctor --config"]
)
def test_an_option_that_takes_one_value_is_not_given_two(home, command):
    *_, option = words = command.split()
    with pytest.raises(UsageError, match="more than once"):
        cli(*words, "a", option, "b")


@pytest.mark.parametrize(
    "command",
    [
        "pull pi --ssh false --max-days",
        "pull pi --ssh false --max-mb",
        "push home.gallery pi --ssh false --wait",
        "enrol Ada --source a.mp4 --seconds",
        "evaluate sets people --energy",
    ],
)
def test_nan_is_in_no_range(home, command):
    with pytest.raises(UsageError, match="give a number"):
        cli(*command.split(), "nan")


def test_evaluate_people_measures_the_gallerys_engine_and_says_what_to_do(home):
    make_home(Path(), Cleo=ORL[5][:1])
    cli(*BUILD, "--engine", "classic")
    facts = json.loads(cli("evaluate", "people", "people", "--json").splitlines()[0])
    assert facts["engine"] == "classic"
    assert facts["verdict"] in ("fair", "poor")
    assert "2 more from other days" in facts["next_steps"]["Cleo"]
    assert f'class="summary {facts["verdict"]}"' in Path("doorsight-people.html").read_text()
