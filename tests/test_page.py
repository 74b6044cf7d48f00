"""The household's page in Chromium: by touch at a phone's width, and by keyboard at a laptop's."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import Nearness
from doorsight_tools.household.answers import IGNORED, read_answers
from doorsight_tools.household.page.portraits import for_the_eye
from learning_support import ADA, BEN, CLEO, ORL, cli, eventually, ids_in, make_home, make_visit, say
from page_support import LAPTOP, PHONE, button, card_of, served, tab

MARKUP = "<img src=x onerror=alert(1)> & Zoë"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_home(tmp_path, Ada=ADA[:3], Ben=BEN[:3])


@pytest.fixture
def address(home):
    with served(home) as address:
        yield address


def test_the_timeline_explains_filters_and_corrects_in_one_tap(home, address, browser):
    near = {"nearest": [Nearness("Ada", 3)], "nearest_probability": 0.6}
    dark = make_visit(home.visits, ADA[5], light=0.2, reason="too_dark", **near)
    held_up = make_visit(home.visits, ADA[6], reason="picture", age_s=5, **near)
    masked = make_visit(home.visits, CLEO[6], reason="covered", age_s=9)
    make_visit(home.visits, BEN[5], "Ben", door="back", age_s=86400)
    with tab(browser, address, **PHONE) as page:
        expect(card_of(page, dark)).to_contain_text("It was too dark to be sure. Probably Ada.")
        expect(card_of(page, held_up)).to_contain_text("a photograph or a screen")
        expect(card_of(page, masked)).to_contain_text("such as a mask")
        expect(button(card_of(page, held_up), "Ada")).to_have_count(0)
        expect(card_of(page, dark).get_by_alt_text("Ada")).to_have_js_property("naturalWidth", 224)
        assert card_of(page, dark).get_by_alt_text("The visitor").bounding_box()["width"] > 130
        button(card_of(page, dark), "Ben").tap()
        expect(card_of(page, dark)).to_contain_text("You said: Ben")

        page.reload()
        button(card_of(page, dark), "Change…").tap()
        button(page.get_by_role("dialog"), "Ada").tap()
        expect(card_of(page, dark)).to_contain_text("You said: Ada")
        assert read_answers(home.people) == {dark.stem: "Ada"}

        for label, value, count in [("Door", "back", 1), ("Person", "Ada", 2), ("Verdict", "A picture", 1)]:
            page.get_by_label(label, exact=True).select_option(label=value)
            expect(page.locator(".visit")).to_have_count(count)
            page.get_by_label(label, exact=True).select_option(index=0)
            expect(page.locator(".visit")).to_have_count(4)

        button(card_of(page, masked), "Other…").tap()
        button(page, "Delete this visit…").tap()
        expect(page.get_by_role("dialog")).to_contain_text("cannot be undone")
        button(page, "Delete").tap()
        expect(card_of(page, masked)).to_have_count(0)
        page.get_by_role("link", name="To review").tap()
        expect(page.locator(".member")).to_have_count(1)


def test_keys_follow_the_focus_and_quick_answers_all_count(home, address, browser):
    for album in ORL[3:7]:
        for _ in range(2):
            make_visit(home.visits, album[0])
    with tab(browser, f"{address}#review", **LAPTOP) as page:
        expect(page.locator(".member")).to_have_count(8)
        groups = [
            group.locator(".member").evaluate_all("all => all.map(each => each.dataset.visit)")
            for group in page.locator(".group").all()
        ]
        page.locator(".group").nth(1).locator("input").last.uncheck()
        page.keyboard.press("n")
        page.keyboard.type(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator("#toast span")).to_have_text(f"1 visit saved as {MARKUP}")
        expect(page.locator(".member")).to_have_count(7)
        expect(page.locator(".group").nth(1).locator("input")).not_to_be_checked()
        with home.locked():  # as while a rebuild writes
            for key in "j2dku":
                page.keyboard.press(key)
        expect(page.locator("#toast")).to_contain_text("Undone: 2 visits ignored")
        assert read_answers(home.people) == {groups[1][0]: MARKUP} | dict.fromkeys(groups[2], "Ben")


def test_two_tabs_follow_the_disk_and_undo_only_their_own(home, address, browser):
    first = make_visit(home.visits, CLEO[0])
    with tab(browser, address, **LAPTOP) as laptop, tab(browser, address, **PHONE) as phone:
        button(card_of(laptop, first), "Ada").click()
        second = make_visit(home.visits, CLEO[1])
        button(card_of(phone, second), "Stranger").tap()
        expect(card_of(laptop, second)).to_contain_text("You said: a stranger")
        laptop.keyboard.press("u")
        expect(button(card_of(phone, first), "Ada")).to_be_visible()
        eventually(lambda: read_answers(home.people) == {second.stem: "_strangers"})

        say(home, IGNORED, second, was="_strangers")
        phone.keyboard.press("u")
        expect(phone.locator("#toast")).to_contain_text("changed that answer meanwhile")
        assert read_answers(home.people) == {second.stem: IGNORED}


def test_undo_brings_back_only_a_person_who_went_with_the_answer(home, address, browser):
    say(home, "Cleo", hers := make_visit(home.visits, CLEO[0]))
    say(home, "Ben", his := make_visit(home.visits, BEN[5]))
    with tab(browser, address, **LAPTOP) as page:
        for visit in (his, hers):
            button(card_of(page, visit), "Change…").click()
            button(page.get_by_role("dialog"), "Ada").click()
            expect(card_of(page, visit)).to_contain_text("You said: Ada")
        cli("forget", "Ben", "--yes")
        page.keyboard.press("u")
        expect(card_of(page, hers)).to_contain_text("You said: Cleo")
        page.keyboard.press("u")
        expect(page.locator("#toast")).to_contain_text("nobody called Ben")
    assert read_answers(home.people) == {hers.stem: "Cleo", his.stem: "Ada"}


def test_no_key_answers_for_a_group_with_nothing_ticked(home, address, browser):
    make_visit(home.visits, CLEO[0])
    with tab(browser, f"{address}#review", **LAPTOP) as page:
        page.locator(".member input").uncheck()
        page.keyboard.press("n")
        expect(page.locator("#toast")).to_contain_text("Tick at least one")


def test_a_doubtful_crop_that_was_moved_by_hand_is_shown_as_a_picture(home, address, browser):
    say(home, "Ada", make_visit(home.visits, BEN[5]))
    next(home.people.glob("Ada/visit-*")).rename("people/Ada/door")
    with tab(browser, f"{address}#person?name=Ada", **PHONE) as page:
        expect(page.locator(".tile.unused")).to_contain_text("Looks like Ben")


def test_a_double_tap_answers_for_one_group(home, address, browser):
    for album in ORL[3:5]:
        make_visit(home.visits, album[0])
    with tab(browser, f"{address}#review", **PHONE) as page:
        expect(page.locator(".group")).to_have_count(2)
        page.evaluate("for (const _ of 'ab') document.querySelector('.group button').click()")
        expect(page.locator("#toast")).to_contain_text("1 visit saved as Ada")
        expect(page.locator(".group")).to_have_count(1)
    assert len(read_answers(home.people)) == 1


def test_a_mistyped_person_is_no_dead_end_and_rebuild_says_what_it_did(home, address, browser):
    visit = make_visit(home.visits, CLEO[0])
    Path("people/Ada/notes.txt").write_text("mine")
    with tab(browser, f"{address}#review", **LAPTOP) as page:
        expect(page.locator("#standing")).to_have_text("No gallery yet")
        button(page, "Other…").click()
        page.locator("dialog input").fill("Adà")
        page.keyboard.press("Enter")
        button(page, "No, add Adà").click()
        expect(card_of(page, visit)).to_have_count(0)
        page.keyboard.press("r")
        expect(page.get_by_role("dialog")).to_contain_text("now knows 3 people")
        expect(page.get_by_role("dialog")).to_contain_text("Ada/notes.txt: not a photograph")
        page.keyboard.press("Escape")
        expect(page.locator("#standing")).to_have_text("Gallery up to date")
        page.keyboard.press("u")
        expect(page.locator("#standing")).to_have_text("Gallery out of date")
        page.keyboard.press("r")
        expect(page.get_by_role("dialog")).to_contain_text("Adà would no longer be named")
        assert "Adà" in ids_in(home.gallery)
        button(page, "Use it anyway").click()
        expect(page.get_by_role("dialog")).to_contain_text("now knows 2 people")


def test_people_are_added_corrected_renamed_merged_and_forgotten_from_a_phone(home, address, browser):
    say(home, "Ada", wrong := make_visit(home.visits, BEN[5]))
    cli("build", "people", "-o", "home.gallery")
    Path("notes.txt").write_text("mine")
    with tab(browser, f"{address}#people", **PHONE) as page:
        with page.expect_file_chooser() as chooser:
            button(page, "Add a person…").tap()
        chooser.value.set_files([CLEO[0], CLEO[1], "notes.txt"])
        page.locator("dialog input").fill("Cloe")
        button(page, "Save").tap()
        expect(page.locator("#toast")).to_contain_text("Added 2 pictures. Left out notes.txt")
        expect(page.locator(".person")).to_contain_text("Worth adding: 1 more from other days")
        page.locator(".tile").first.tap()
        button(page, "Remove this picture").tap()
        expect(page.locator(".tile")).to_have_count(1)
        page.keyboard.press("u")
        expect(page.locator(".tile")).to_have_count(2)
        button(page, "Rename…").tap()
        page.locator("dialog input").fill("Cleo")
        button(page, "Save").tap()
        expect(page.locator(".person h2")).to_have_text("Cleo")

        page.goto(f"{address}#person?name=Ada")
        expect(page.locator(".dispute")).to_contain_text("It looks more like Ben")
        button(page, "It is Ben").tap()
        expect(page.locator(".dispute")).to_have_count(0)
        assert read_answers(home.people) == {wrong.stem: "Ben"}

        make_home(Path(), Benny=BEN[7:9])
        page.goto(f"{address}#person?name=Benny")
        button(page, "Merge…").tap()
        button(page.get_by_role("dialog"), "Ben").tap()
        button(page, "Merge").tap()
        expect(page.locator(".person")).to_contain_text("5 photographs and 1 visit")
        button(page, "Forget…").tap()
        button(page, "Forget Ben").tap()
        expect(page.locator("a.person h2")).to_have_text(["Ada", "Cleo"])
    assert "Ben" not in ids_in(home.gallery)
    assert wrong.read_bytes() == b""


def test_visits_from_before_somebody_was_in_the_gallery_are_not_held_against_them(home, address, browser):
    build = "build", "people", "-o", "home.gallery"
    say(home, "Cleo", *(make_visit(home.visits, photo, age_s=60) for photo in CLEO[:2]))
    cli(*build)
    make_visit(home.visits, CLEO[2], "Cleo")
    say(home, "Cleo", make_visit(home.visits, CLEO[3]))
    cli(*build)
    with tab(browser, f"{address}#person?name=Cleo", **PHONE) as page:
        expect(page.locator(".person")).to_contain_text("Named on 1 of their last 2 visits")


def test_a_damaged_visit_or_a_bad_folder_is_named_and_stops_nothing(home, address, browser):
    make_visit(home.visits, ADA[5])
    cut = make_visit(home.visits, ADA[6])
    cut.write_bytes(cut.read_bytes()[:100])
    Path("people/caf\udce9").mkdir()
    with tab(browser, f"{address}#review", **PHONE) as page:
        expect(page.locator(".warning")).to_contain_text(["rename the folder", cut.name])
        expect(page.locator(".member")).to_have_count(1)


@pytest.mark.parametrize("level", [3, 15, 50])
def test_a_dark_face_is_shown_bright(level):
    face = cv2.resize(cv2.imread(str(ADA[0])), (112, 112))
    shown = cv2.imdecode(np.frombuffer(for_the_eye(cv2.convertScaleAbs(face, alpha=level / 150)), np.uint8), 0)
    assert 85 < shown[56:168, 56:168].mean() < 135


def test_wrong_folders_get_their_cause(home):
    Path("notes.txt").write_text("mine")
    make_visit(home.visits, ADA[5])
    for arguments, cause in [
        (["nowhere", "people"], "no folder"),
        (["visits", "nowhere"], "no folder.*--empty"),
        (["people", "visits"], "visits folder first"),
        (["-o", "nowhere/home.gallery"], "its folder does not exist"),
        (["-o", "notes.txt"], "not a Doorsight gallery"),
    ]:
        with pytest.raises(DoorsightError, match=cause):
            cli("review", *arguments)


def test_the_contact_sheet_shows_each_file_and_why_it_was_left_out(home, browser):
    make_home(Path(), **{MARKUP: CLEO[:3]})
    Path("people/Ben/<i>broken.jpg").write_text("no picture")
    shutil.copy(CLEO[5], "people/Ada/misfiled.pgm")
    cli("build", "people", "-o", "home.gallery", "--report", "sheet.html")
    with tab(browser, Path("sheet.html").absolute().as_uri(), **PHONE) as page:
        expect(page.locator("h2").first).to_have_text(MARKUP)
        expect(page.locator("figure")).to_have_count(11)
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [112] * 10
        expect(page.locator(".left-out", has_text="<i>broken.jpg")).to_contain_text("not a photograph")
        expect(page.locator(".left-out", has_text="misfiled.pgm")).to_contain_text(MARKUP)
