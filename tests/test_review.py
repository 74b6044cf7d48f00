import http.client
import json
import shutil
import threading
from contextlib import closing
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from doorsight.base.arrays import unit
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.recognition.views import View, ViewSet
from doorsight_tools.gallery.recorded.grouping import GROUP_SIZE, group_visits
from doorsight_tools.gallery.recorded.visits import LoadedVisit
from doorsight_tools.household.page.server import open_server
from doorsight_tools.household.page.session import Review
from doorsight_tools.models import pretrained
from learning_support import contents, recorded, stop, visits_in
from support import BIN, doorsight, doorsightd, error_of

MARKUP = "<img src=x onerror=alert(1)> & Zoë"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def people(scene, tmp_path_factory):
    """One place for every test, so that the cache of features serves them all."""
    return tmp_path_factory.mktemp("review") / "people"


@pytest.fixture
def home(scene, gallery, people):
    shutil.rmtree(people.parent)
    shutil.copytree(scene.people, people)
    shutil.copytree(recorded(gallery, scene.clip)[0], people.parent / "visits")
    return people.parent


def review_of(home, models, engine="hybrid"):
    return Review(home / "visits", home / "people", home / "home.gallery", engine, models=models)


@pytest.fixture
def review(home, models):
    return review_of(home, models)


@pytest.fixture
def address(review):
    server, address = open_server(review, 0)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    yield address
    server.shutdown()


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    with closing(browser.new_page()) as page:
        page.set_default_timeout(60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def waiting(review):
    return [visit for group in review.groups().values() for visit in group]


def made_up(template, faces, names=None):
    records = [replace(template.record, name=name) for name in names or [None] * len(faces)]
    return [
        LoadedVisit(Path(str(number)), record, ViewSet([View(unit(face), 0.6)]))
        for number, (face, record) in enumerate(zip(faces, records, strict=True))
    ]


def test_no_chain_of_alike_views_joins_two_faces(review):
    background, rng = pretrained.background("sface"), np.random.default_rng(0)
    for _ in range(10):
        one, other = unit(rng.standard_normal((2, 128)))
        visits = made_up(waiting(review)[0], [share * one + (1 - share) * other for share in rng.permutation(8) / 7])
        groups = group_visits(visits, "sface")
        assert sorted(visit.id for group in groups for visit in group) == sorted(visit.id for visit in visits)
        assert 1 < len(groups) < len(visits)
        for group in groups:
            assert min(a.views.likeness(b.views) for a in group for b in group) > background.calibration.same_face


def test_a_group_fits_one_look_and_holds_one_name(review):
    names = [None, "Ada", None, "Ben"] * 10
    groups = group_visits(made_up(waiting(review)[0], np.ones((40, 128)), names), "sface")
    assert max(map(len, groups)) == GROUP_SIZE
    assert all(len({visit.record.name for visit in group} - {None}) <= 1 for group in groups)


def test_doubtful_visits_come_first(review):
    named = [bool(visit.record.name) for visit in waiting(review)]
    assert named == sorted(named)
    assert set(named) == {False, True}


def test_answers_last_and_undo_leaves_no_trace(home, review, models):
    before, ids = contents(home), [visit.id for visit in waiting(review)]
    for id, name in zip(ids, ["ada", "Noor", "_strangers", None], strict=False):
        review.decide([id], name)
    assert {path.parent.name for path in home.glob("people/*/visit-*")} == {"Ada", "Noor", "_strangers"}
    assert {visit.id for visit in waiting(review_of(home, models))} == set(ids[4:])
    with pytest.raises(DoorsightError, match="not waiting"):
        review.decide(ids[:1], "Ben")
    for _ in range(4):
        review.undo()
    assert contents(home) == before
    assert [visit.id for visit in waiting(review)] == ids


@pytest.mark.parametrize("name", ["", "..", "../outside", "a/b", ".hidden", "a\nb", "x" * 300])
def test_a_name_cannot_lead_out_of_the_folder(home, review, name):
    before = contents(home)
    with pytest.raises(DoorsightError, match="cannot be a folder's name"):
        review.decide([waiting(review)[0].id], name)
    assert contents(home) == before


def test_damaged_and_poor_visits_do_not_stop_a_review_or_get_enrolled(home, models):
    (cut, _), (poor, visit), (blank, other), *rest = visits_in(home / "visits").items()
    cut.write_bytes(cut.read_bytes()[:100])
    poor.write_bytes(replace(visit, crops=[replace(visit.crops[0], features=b"")]).encode())
    blank.write_bytes(replace(other, crops=[*other.crops, replace(other.crops[0], jpeg=b"")]).encode())
    review, before = review_of(home, models), contents(home)
    assert [cut.name in problem for problem in review.problems] == [True]
    assert waiting(review)[-1].id == poor.stem
    for path, cause in [(poor, "too poor"), (blank, "damaged")]:
        with pytest.raises(DoorsightError, match=cause):
            review.decide([rest[0][0].stem, path.stem], "Noor")
    assert contents(home) == before


def test_visits_from_one_engine_are_measured_again_for_another(home, models):
    review = review_of(home, models, "classic")
    visit = next(visit for visit in waiting(review) if not visit.record.name)
    review.decide([visit.id], "Noor")
    assert [(each.said, each.now) for each in review.rebuild().visits] == [("Noor", "Noor")]


@pytest.mark.parametrize(("answer", "name"), [("Noor", "Noor"), ("_strangers", None)])
def test_the_door_learns_a_new_person_or_a_face_never_to_name(home, scene, review, answer, name):
    stranger = next(visit for visit in waiting(review) if not visit.record.name)
    residents = {visit.record.name for visit in waiting(review)} - {None}
    review.decide([stranger.id], answer)
    assert [(each.said, each.now) for each in review.rebuild().visits] == [(name, name)]
    doorsightd("--gallery", review.output, "--source", scene.clip, "--visits-dir", home / "later")
    later = visits_in(home / "later").values()
    assert [visit.name for visit in later if visit.crops[0].label == answer] == [name]
    assert {visit.name for visit in later} >= residents


def test_a_rebuild_that_would_lose_somebody_is_refused(home, gallery, review):
    shutil.copyfile(gallery, home / "home.gallery")
    shutil.rmtree(home / "people" / review.names()[0])
    with pytest.raises(DoorsightError, match="would be lost"):
        review.rebuild()
    assert (home / "home.gallery").read_bytes() == gallery.read_bytes()


def test_only_the_page_itself_is_served(home, review, address):
    parts, before = urlsplit(address), contents(home)
    choice = json.dumps({"visits": [waiting(review)[0].id], "name": "Ada"})

    def status(method, path, body=choice, **headers):
        with closing(http.client.HTTPConnection(parts.netloc)) as connection:
            connection.request(method, path, body if method == "POST" else None, headers)
            return connection.getresponse().status

    own = f"http://{parts.netloc}"
    assert parts.hostname == "127.0.0.1"
    assert status("GET", f"{parts.path}state") == 200
    assert status("GET", f"{parts.path}state", Host=f"rebound.test:{parts.port}") == 403
    assert status("GET", f"{parts.path}state", Origin="http://other.test") == 403
    assert [status("GET", path) for path in ("/", "/state", f"{parts.path}server.py")] == [404] * 3
    for origin in [{}, {"Origin": "null"}, {"Origin": "http://other.test"}, {"Origin": "http://127.0.0.1"}]:
        assert status("POST", f"{parts.path}decide", **origin) == 403
    assert status("POST", f"{parts.path}decide", "{", Origin=own) == 400
    assert contents(home) == before
    assert status("POST", f"{parts.path}decide", Origin=own) == 200


def test_a_whole_review_in_a_browser(home, gallery, page):
    shutil.copy(gallery, home / "home.gallery")
    total, requested = len(visits_in(home / "visits")), []
    server = Popen([BIN / "doorsight", "review", "visits", "people", "--no-browser"], cwd=home, stdout=PIPE, text=True)
    try:
        address = server.stdout.readline().split()[2]
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        expect(page.locator(".visit")).to_have_count(total)
        page.locator(".group img").first.evaluate("image => image.decode()")
        expect(page.locator(".visit").first).to_contain_text("Nearest: ")

        page.keyboard.press("n")
        page.keyboard.type(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_have_text(f"1 visit added to {MARKUP}")
        expect(page.locator(".current button").first).to_have_text(MARKUP)
        for key, outcome in [("d", "1 visit discarded"), ("u", "Undone: 1 visit discarded"), ("s", "never to be")]:
            expect(page.locator("[aria-busy]")).to_have_count(0)
            page.keyboard.press(key)
            expect(page.locator("#toast")).to_contain_text(outcome)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        page.locator("button.likely").first.click()
        expect(page.locator(".visit")).to_have_count(total - 3)

        page.get_by_role("button", name="Rebuild").click()
        expect(page.locator("#result tr", has_text=MARKUP).locator("td")).to_have_text([MARKUP, "1", "0", "1", "0"])
        page.keyboard.press("Escape")
        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    finally:
        stop(server)
    assert MARKUP in [person.name for person in Gallery.load(home / "home.gallery").people]
    assert len(list(home.glob("people/_strangers/visit-*"))) == 1
    assert [url for url in requested if not url.startswith(address) or url.endswith("/x")] == []


@pytest.fixture
def twins(home):
    """Two more visits of each face."""
    for path, visit in visits_in(home / "visits").items():
        for digit in "01":
            path.with_name(f"{path.name[:17]}{digit}{path.name[19:-6]}f.visit").write_bytes(visit.encode())


def test_an_unticked_or_unseen_visit_is_not_enrolled(home, twins, review, address, page):
    first = next(iter(review.groups().values()))
    page.set_viewport_size({"width": 1200, "height": 500})
    page.goto(address)
    page.locator(".current input").last.uncheck()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.keyboard.press("1")
    expect(page.locator(".current .visits")).to_be_in_viewport()
    page.keyboard.press("2")
    expect(page.locator("#toast")).to_have_text(f"{len(first) - 1} visits added to Ben")
    assert set(home.glob("people/*/visit-*")) == {home / f"people/Ben/visit-{visit.id}" for visit in first[:-1]}
    expect(page.locator(".current .visit")).to_have_count(1)


def test_a_double_click_answers_for_one_group(review, address, page):
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.goto(address)
    for _ in range(2):
        page.locator(".current button").first.dispatch_event("click")
        expect(page.locator("#toast")).to_have_text("1 visit added to Ada")
    page.keyboard.press("u")
    expect(page.locator("#undo")).to_be_disabled()
    assert review.history == []


def test_wrong_folders_get_one_line(home):
    assert "no folder" in error_of("doorsight", "review", "nowhere", "people", cwd=home)
    assert "no folder" in error_of("doorsight", "review", "visits", "nowhere", cwd=home)
    (home / "notes.txt").write_text("mine")
    assert "not a Doorsight gallery" in error_of("doorsight", "review", "visits", "people", "-o", "notes.txt", cwd=home)


def test_the_contact_sheet_shows_each_file_and_why_it_was_left_out(home, page):
    (home / "people/Ada").rename(home / "people" / MARKUP)
    (home / "people/Ben/<i>broken.jpg").write_text("no picture")
    shutil.copy(next((home / "people/Cleo").iterdir()), home / "people/Dev/misfiled.pgm")
    doorsight("build", "people", "-o", "home.gallery", "--report", "sheet.html", cwd=home)
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto((home / "sheet.html").as_uri())
    files = len(list(home.glob("people/*/*")))
    expect(page.locator("h2").first).to_have_text(MARKUP)
    expect(page.locator("figure")).to_have_count(files)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [112] * (files - 1)
    expect(page.locator(".left-out", has_text="<i>broken.jpg")).to_contain_text("not a photograph")
    expect(page.locator(".left-out", has_text="misfiled.pgm")).to_contain_text("Cleo")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
