"""The settings, the files that ship with them, and the docs that describe them."""

import re

import pytest

from doorsight import DoorsightError, Settings
from doorsight.publish.mqtt.broker import Broker
from doorsight.settings import describe_settings, load_doors, without_secrets
from support import ROOT, error_of

HOUSE = """
gallery = "home.gallery"
fps = 5
visits_dir = "visits"
[doors.front]
source = ["picamera", {source = "rtsp://porch/sub", rotation = 90, fps = 4}]
[doors.back]
source = 0
fps = 8
region = [0.2, 0, 0.8, 1]
visits_dir = "elsewhere"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, flags=None, environment=None, **options):
        (tmp_path / "house.toml").write_bytes(text.encode())
        return load_doors(tmp_path / "house.toml", flags or {}, environment or {}, **options)

    return load


def test_a_flag_beats_the_environment_which_beats_the_file(load):
    text = '\ufeffdoor = "a"\r\nfps = 5\r\nsource = 0\r\nrotation = 90\r\n'
    environment = {"DOORSIGHT_DOOR": "b", "DOORSIGHT_FPS": "6", "DOORSIGHT_REGION": "0, 0.5, 1, 1"}
    (door,) = load(text, {"door": "c", "fps": None, "source": ()}, environment)
    assert door.cameras == (Settings(door="c", fps=6, source="0", rotation=90, region=(0, 0.5, 1, 1)),)


def test_a_camera_beats_its_door_which_beats_the_top_level(load):
    front, back = load(HOUSE, {"picture_check": False})
    cameras = [*front.cameras, *back.cameras]
    assert [(each.door, each.source, each.fps, each.rotation, each.visits_dir) for each in cameras] == [
        ("front", "picamera", 5, 0, "visits/front"),
        ("front", "rtsp://porch/sub", 4, 90, "visits/front"),
        ("back", "0", 8, 0, "elsewhere"),
    ]
    assert {(each.gallery, each.picture_check) for each in cameras} == {("home.gallery", False)}
    assert (front.settings.region, back.settings.region) == ((0, 0, 1, 1), (0.2, 0, 0.8, 1))


def test_a_flag_beats_every_table(load):
    assert {camera.fps for door in load(HOUSE, {"fps": "2"}) for camera in door.cameras} == {2}


def test_door_picks_one_table_and_source_may_be_repeated(load):
    (door,) = load(HOUSE, {"door": "back", "source": ("a.mp4", "b.mp4")})
    assert [(camera.door, camera.source, camera.fps) for camera in door.cameras] == [
        ("back", "a.mp4", 8),
        ("back", "b.mp4", 8),
    ]


def test_a_units_name_is_the_door_only_of_a_file_without_tables(load):
    assert [door.settings.door for door in load('door = "front"', instance="porch")] == ["porch"]
    assert [door.settings.door for door in load('door = "front"' + HOUSE, instance="front")] == ["front", "back"]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("rotaton = 90", {}, "did you mean rotation"),
        ("rotation = 45", {}, "'rotation' in .* has a bad value"),
        ("region = [0.5, 0, 0.4, 1]", {}, "right and bottom must exceed"),
        ("region = [10, 10, 300, 200]", {}, "each from 0 to 1"),
        ('door = "a/#"', {}, "'door' in"),
        ("mqtt_password = secret", {}, "is not TOML"),
        ('mqtt_password = ["secret"]', {}, "'mqtt_password' in"),
        (r'gallery = "a\u0000b"', {}, "control character"),
        (r'gallery = "C:\Users\me\home.gallery"', {}, "single quotes"),
        (r'gallery = "C:\Doorsight\home.gallery"', {}, "single quotes"),
        (r'gallery = "C:\temp\new.gallery"', {}, "single quotes"),
        ("source = []", {}, "lacks a camera"),
        ("source = [{rotation = 90}]", {}, "lacks a camera"),
        ('source = [["secret"]]', {}, "'source' in"),
        ('source = [{source = "0", mqtt = "secret"}]', {}, "a camera sets only"),
        ('source = [{source = "0", rotation = 1}]', {}, "'rotation' of 'source'"),
        ('doors = ["front"]', {}, r"such as \[doors.front\]"),
        ('[[doors]]\nsource = "0"', {}, r"such as \[doors.front\]"),
        ('[door.front]\nsource = "0"', {}, r"such as \[doors.front\]"),
        ('[cameras.front]\nsource = "0"', {}, r"such as \[doors.front\]"),
        ('[mqtt]\npassword = "secret"', {}, 'mqtt = "mqtt://HOST"'),
        ("snapshot = True", {}, "key = true"),
        ("mqtt_password = 1234", {}, "in quotes"),
        ('[doors."a b"]', {}, "the name of"),
        ('[doors.a]\ndoor = "b"', {}, "another name"),
        ("[doors.a]\nfsp = 3", {}, r"in \[doors.a\] .* did you mean fps"),
        ('[doors.a]\n[doors.b]\ngallery = "x"', {}, "differ in gallery"),
        ("[doors.a]\n[doors.b]", {}, "picamera is the source of two cameras"),
        ('source = ["0", 0]', {}, "0 is the source of two cameras"),
        (HOUSE, {"door": "side"}, "give front or back"),
        (HOUSE, {"source": ("0",)}, "say whose it is"),
    ],
)
def test_a_bad_setting_names_itself(load, text, flags, message):
    with pytest.raises(DoorsightError, match=message) as error:
        load(text, flags)
    assert "secret" not in str(error.value).rpartition(".toml")[2]


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:hunter2@camera/door",
        "me:hun ter2@camera/door",
        "127.0.0.1/cgi?user=a&password=hunter2",
        "camera/cgi?user=a&p=hunter2",
        "camera/user=a_password=hunter2_channel=1?x",
        "http://camera/user=a/stream?hunter2",
        "http://camera/password=hunter2/stream?x",
    ],
)
def test_no_url_shows_its_password(url):
    assert "ter2" not in without_secrets(url)
    assert "***" in without_secrets(url)


def test_a_path_that_the_locale_cannot_spell_is_explained(tmp_path):
    (tmp_path / "s.toml").write_text('gallery = "Zoë.gallery"', "utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "LANG=C.UTF-8" in error_of("doorsightd", "--config", tmp_path / "s.toml", env=ascii_only)


def test_a_cameras_address_with_no_scheme_is_explained(gallery):
    error = error_of("doorsightd", "--gallery", gallery, "--source", "me:hunter2@127.0.0.1:554/door")
    assert "rtsp:// or http://" in error
    assert "does not exist" not in error
    assert "hunter2" not in error


@pytest.mark.parametrize("text", ["a b ", "\ufeffa b \r\n", "a b \n  \n\n"])
def test_a_password_file_is_read_as_editors_save_it(tmp_path, text):
    (tmp_path / "password").write_bytes(text.encode())
    settings = Settings(mqtt="mqtt://me@broker", mqtt_password_file=str(tmp_path / "password"))
    assert Broker.from_settings(settings).password == "a b "


@pytest.mark.parametrize(("text", "cause"), [("\n", "0 lines"), ("me\nhunter2\n", "2 lines")])
def test_a_password_file_with_no_one_line_is_refused(tmp_path, text, cause):
    (tmp_path / "password").write_text(text)
    with pytest.raises(DoorsightError, match=cause):
        Broker.from_settings(Settings(mqtt="mqtt://me@broker", mqtt_password_file=str(tmp_path / "password")))


def test_half_a_password_is_not_quoted_back():
    assert "ter2" not in error_of("doorsightd", "--mqtt-password", "hun", "ter2")


def test_every_line_of_the_example_settings_works(load):
    text = re.sub(r"(?m)^# (?=\w+ = |\[)", "", (ROOT / "systemd" / "door.toml").read_text())
    front, garden = load(text)
    assert (front.settings.rotation, len(front.cameras), garden.settings.door) == (180, 2, "garden")


@pytest.mark.parametrize("page", ["settings", "container"])
def test_the_examples_in_the_docs_load(load, page):
    examples = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text())
    assert examples
    assert all(load(example) for example in examples)


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "settings.md").read_text()
    assert [key for key in describe_settings() if f"`{key}`" not in text] == []
