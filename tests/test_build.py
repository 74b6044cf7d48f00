"""People folders as households really make them."""

import re
import shutil
import struct
import subprocess
import unicodedata
import zlib
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from doorsight.base.names import person_id
from doorsight.errors import DoorsightError
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Box
from doorsight_tools.gallery.enrolment import household
from doorsight_tools.gallery.enrolment.cache import cache_folder
from doorsight_tools.gallery.enrolment.finding import examine, faces_of, portrait_name
from doorsight_tools.gallery.enrolment.folder import folder_for, read_people_folder, signature
from doorsight_tools.models import pretrained
from doorsight_tools.simulation.demo.orl import orl_photographs
from doorsight_tools.simulation.demo.scene import draw_person, hallway, write_clip
from learning_support import cli
from support import doorsightd, error_of

ORL = list(orl_photographs().values())
TURNS = {2: Image.FLIP_LEFT_RIGHT, 3: Image.ROTATE_180, 4: Image.FLIP_TOP_BOTTOM, 5: Image.TRANSPOSE}
TURNS |= {6: Image.ROTATE_90, 7: Image.TRANSVERSE, 8: Image.ROTATE_270}


def snapshot(*photos):
    scene = hallway()
    for place, photo in enumerate(photos):
        draw_person(scene, cv2.imread(str(photo)), Box.around(480 * (place + 1) / (len(photos) + 1), 150, 90, 115))
    return Image.fromarray(scene[..., ::-1])


def with_orientation(tag):
    def save(photo, path):
        exif = Image.Exif()
        exif[0x0112] = tag
        (photo.transpose(TURNS[tag]) if tag in TURNS else photo).save(path, exif=exif, quality=95)

    return save


def with_hidden_pixels(photo, path):
    pixels = np.array(photo.convert("RGBA"))
    pixels[:, :150] = np.array(snapshot(ORL[1][0], *[ORL[1][0]] * 3).convert("RGBA"))[:, :150] * (1, 1, 1, 0)
    Image.fromarray(pixels).save(path)


SAVED_AS = {f"exif{tag}.jpg": with_orientation(tag) for tag in range(1, 9)} | {
    "exif6.heic": with_orientation(6),
    "UPPER.JPG": lambda photo, path: photo.save(path, quality=95),
    "sideways-no-tag.jpg": lambda photo, path: photo.transpose(Image.ROTATE_90).save(path, quality=95),
    "cmyk.jpg": lambda photo, path: photo.convert("CMYK").save(path, quality=95),
    "progressive.jpg": lambda photo, path: photo.save(path, progressive=True, quality=95),
    "grey.jpg": lambda photo, path: photo.convert("L").save(path, quality=95),
    "really-heic.jpg": lambda photo, path: photo.save(path, "HEIF", quality=90),
    "photo.webp": lambda photo, path: photo.save(path, quality=95),
    "alpha.png": with_hidden_pixels,
    "palette.png": lambda photo, path: photo.quantize(256).save(path),
    "grey16.png": lambda photo, path: Image.fromarray(np.array(photo.convert("L"), np.uint16) * 257).save(path),
    "colour16.png": lambda photo, path: cv2.imwrite(str(path), np.array(photo, np.uint16)[..., ::-1] * 257),
    "tight.png": lambda photo, path: photo.crop((197, 98, 283, 206)).save(path),
    "selfie48mp.jpg": lambda photo, path: photo.crop((185, 80, 295, 226)).resize((6000, 8000)).save(path),
}


@pytest.fixture(scope="module")
def parts(models):
    return pretrained.engine_parts("hybrid", "gabor", models)


@pytest.fixture(scope="module")
def engine(parts):
    return Engine(parts)


@pytest.fixture
def people(tmp_path):
    """Ada and Ben, with four photographs each."""
    for name, photos in zip(("Ada", "Ben"), ORL, strict=False):
        (tmp_path / "people" / name).mkdir(parents=True)
        for photo in photos[:4]:
            shutil.copy(photo, tmp_path / "people" / name)
    return tmp_path / "people"


def audited(people, parts):
    return household.read_household(read_people_folder(people), parts)


def reasons(people, parts):
    return {entry.path.name: entry.reason for entry in audited(people, parts).entries if entry.reason}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_photograph_enrols_alike_however_it_was_saved(engine, tmp_path, name):
    photo = snapshot(ORL[0][0])
    photo.save(tmp_path / "clean.png")
    SAVED_AS[name](photo, tmp_path / name)
    (clean,), (saved,) = (examine(tmp_path / file, engine).candidates for file in ("clean.png", name))
    assert clean.sample.view @ saved.sample.view > (0.8 if name == "tight.png" else 0.9)
    assert clean.yaw == pytest.approx(saved.yaw, abs=0.15)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg to write rotation metadata")
def test_a_phone_video_is_turned_upright_and_gives_varied_views(parts, people, tmp_path):
    for number in range(60):
        snapshot(ORL[0][4 + number // 10]).transpose(Image.ROTATE_270).save(tmp_path / f"{number:02}.jpg")
    ffmpeg = ["ffmpeg", "-v", "error"]
    subprocess.run([*ffmpeg, "-r", "10", "-i", tmp_path / "%02d.jpg", "-q:v", "2", tmp_path / "raw.mp4"], check=True)
    video, data = people / "Ada" / "IMG_1.MOV", bytearray((tmp_path / "raw.mp4").read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, -65536, 0, 65536, 0)
    video.write_bytes(data)
    (entry,) = (entry for entry in audited(people, parts).entries if entry.path == video)
    assert {candidate.moment // 5 for candidate in entry.used} == set(range(6))
    assert len(entry.used) <= 12


def test_clutter_is_passed_over_and_every_other_unused_file_has_its_reason(parts, people):
    ada = people / "Ada"
    for name in (".DS_Store", "._1.pgm", "Thumbs.db", "1.xmp", "IMG_1.AAE", "1.jpg.json"):
        (ada / name).write_bytes(b"clutter")
    (ada / "2024" / "June").mkdir(parents=True)
    shutil.copy(ORL[0][5], ada / "2024" / "June")
    (ada / "loop").symlink_to(ada)
    (ada / "gone.jpg").symlink_to("nowhere")
    (ada / "notes.txt").write_text("hello")
    (ada / "empty.mp4").touch()
    (ada / "caf\udce9.mp4").write_bytes(b"video")
    snapshot(ORL[0][6]).save(ada / "cut.jpg")
    (ada / "cut.jpg").write_bytes((ada / "cut.jpg").read_bytes()[:3000])
    snapshot().save(ada / "wall.jpg")
    shutil.copy(ORL[0][0], ada / "copy.pgm")
    Image.open(ORL[0][1]).save(ada / "resaved.jpg", quality=95)
    shutil.copy(ORL[0][0], people / "loose.pgm")
    header = b"IHDR" + struct.pack(">IIBBBBB", 30000, 30000, 8, 0, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in (header, b"IDAT")
    )
    (ada / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    slow = cv2.VideoWriter(str(ada / "long.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (16, 16))
    for _ in range(1900):
        slow.write(np.zeros((16, 16, 3), np.uint8))
    slow.release()

    assert {name: re.split(r"[;(]", reason)[0].strip() for name, reason in reasons(people, parts).items()} == {
        "gone.jpg": "a broken link or not a regular file",
        "notes.txt": "not a photograph or video that Doorsight can read",
        "empty.mp4": "damaged, or not a video",
        "caf\udce9.mp4": "damaged, or not a video",
        "cut.jpg": "damaged",
        "wall.jpg": "no face found",
        "copy.pgm": "duplicate of 1.pgm",
        "resaved.jpg": "duplicate of 2.pgm",
        "loose.pgm": "in nobody's folder",
        "huge.png": "larger than 110 megapixels, or 250 as a JPEG",
        "long.avi": "longer than 30 minutes",
    }
    assert audited(people, parts).gallery().people[0].files == 5


def test_somebody_else_in_a_folder_is_left_out(parts, people):
    shutil.copy(ORL[1][7], people / "Ada" / "0-ben.pgm")
    shutil.copy(ORL[9][0], people / "Ada" / "0-visitor.pgm")
    shutil.copy(ORL[9][1], people / "Ada" / "0-visitor-again.pgm")
    left_out = reasons(people, parts)
    assert left_out.pop("0-ben.pgm").startswith("looks like Ben")
    assert [reason.split(";")[0] for reason in left_out.values()] == ["looks like somebody else"] * 2


def test_the_doors_views_settle_a_tie_between_photographs(parts, engine, people):
    (people / "Cleo" / "visit-1").mkdir(parents=True)
    *_, portrait = next(faces_of(ORL[2][0], engine))
    cv2.imwrite(str(people / "Cleo" / "visit-1" / portrait_name(1, 0.75)), portrait)
    shutil.copy(ORL[9][0], people / "Cleo" / "0-visitor.pgm")
    shutil.copy(ORL[2][4], people / "Cleo" / "herself.pgm")
    assert list(reasons(people, parts)) == ["0-visitor.pgm"]


def test_a_typed_name_finds_its_folder_whatever_its_case_or_stray_spaces(people):
    (people / "Mum ").mkdir()
    assert [folder_for(people, name).name for name in ("Mum", " mum", "ADA", "Cleo")] == ["Mum ", "Mum ", "Ada", "Cleo"]
    assert list(read_people_folder(people).files) == ["Ada", "Ben", "Mum"]


@pytest.mark.parametrize("visitor", range(2, 13, 2))
def test_a_video_of_somebody_else_is_left_out(parts, people, visitor):
    write_clip((np.array(snapshot(photo))[..., ::-1] for photo in ORL[visitor] for _ in "12"), people / "Ada" / "v.mp4")
    ((name, reason),) = reasons(people, parts).items()
    assert (name, reason.split(";")[0]) == ("v.mp4", "looks like somebody else")


@pytest.mark.parametrize("place", range(3))
def test_a_group_photograph_gives_the_face_that_agrees_with_the_others(parts, engine, people, place):
    faces = [ORL[8][0], ORL[9][0]]
    faces.insert(place, ORL[0][6])
    snapshot(*faces).save(people / "Ada" / "group.png")
    (entry,) = (entry for entry in audited(people, parts).entries if entry.path.name == "group.png")
    (used,), (alone,) = entry.used, examine(ORL[0][6], engine).candidates
    assert len(entry.candidates) == 3
    assert used.sample.view @ alone.sample.view > 0.85


def test_a_couple_who_are_never_pictured_apart_cannot_be_told_apart(people, tmp_path):
    (people / "Cleo").mkdir()
    for number in range(3):
        snapshot(ORL[8][number], ORL[9][number]).save(people / "Cleo" / f"{number}.png")
    assert "nothing to tell which is meant" in error_of("doorsight", "build", people, "-o", tmp_path / "g")


def test_the_summary_warns_of_one_person_under_two_names_and_of_thin_coverage(people, tmp_path):
    (people / "[bold]Mum").mkdir()
    shutil.copy(ORL[0][8], people / "[bold]Mum")
    output = cli("build", people, "-o", tmp_path / "g")
    assert "warning: Ada and [bold]Mum seem to be one person" in output
    assert re.search(r"\[bold\]Mum +1 of 1 +1 +2 more from other days", output)


def test_a_name_is_one_person_whether_composed_or_not(parts, people):
    for form, photo in zip(("NFC", "NFD"), ORL[2], strict=False):
        (people / unicodedata.normalize(form, "Zoë")).mkdir(exist_ok=True)
        shutil.copy(photo, people / unicodedata.normalize(form, "Zoë"))
    assert [(person.name, person.files) for person in audited(people, parts).gallery().people][2:] == [("Zoë", 2)]


def test_ids_are_distinct_legal_and_stable():
    ids = [person_id(name) for name in ("Zoë", "Zoe", "李明", "O'Neil", "#+", "+#", "unknown", "x" * 300)]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z0-9-]{1,40}", each) for each in ids)
    assert ids[0] == person_id("Zoe\u0308") == "zoe-c6a1"


def test_a_rebuild_reads_only_new_content_and_forgets_what_was_removed(parts, people, monkeypatch):
    audited(people, parts)
    (people / "Ada" / "1.pgm").rename(people / "Ada" / "renamed.pgm")
    (people / "Ben" / "1.pgm").unlink()
    shutil.copy(ORL[1][9], people / "Ben" / "2.pgm")
    read = []
    monkeypatch.setattr(household, "examine", lambda path, engine: read.append(path) or examine(path, engine))
    audited(people, parts)
    assert read == [people / "Ben" / "2.pgm"]
    assert len(list(cache_folder(people).iterdir())) == 7
    for entry in cache_folder(people).iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert reasons(people, parts) == {}


@pytest.mark.parametrize("error", [MemoryError(), OSError(5, "Input/output error")])
def test_a_photograph_that_could_not_be_read_is_tried_again(parts, people, monkeypatch, error):
    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", Mock(side_effect=error))
        assert not audited(people, parts).people
    assert reasons(people, parts) == {}


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ([], "holds nobody"),
        (["_strangers"], "holds nobody"),
        (["Ada"], "Ada has no usable face"),
        (None, "No such file"),
    ],
)
def test_a_folder_that_cannot_be_built_gets_one_line_and_changes_nothing(tmp_path, folders, cause):
    (tmp_path / "g.gallery").write_text("DOORSIGHT")
    if folders is not None:
        (tmp_path / "people").mkdir()
    for name in folders or []:
        (tmp_path / "people" / name).mkdir()
        ImageOps.grayscale(snapshot()).save(tmp_path / "people" / name / "wall.jpg")
    with pytest.raises(DoorsightError, match=cause):
        cli("build", tmp_path / "people", "-o", tmp_path / "g.gallery")
    assert (tmp_path / "g.gallery").read_text() == "DOORSIGHT"


@pytest.mark.parametrize("name", ["hybrid", "classic"])
def test_one_person_with_one_photograph_builds_and_rejects_strangers(scene, tmp_path, name):
    resident = next(passage for passage in scene.passages if passage.name)
    (tmp_path / "people" / resident.name).mkdir(parents=True)
    shutil.copy(resident.photo, tmp_path / "people" / resident.name)
    cli("build", tmp_path / "people", "-o", tmp_path / "g", "--engine", name)
    events = doorsightd("--gallery", tmp_path / "g", "--source", scene.clip, "--no-picture-check")
    (named,) = (event for event in events if event["event_type"] == "recognized")
    assert resident.box(named["seen_s"]).overlap(Box(*named["box"])) > 0.3


def test_a_library_that_was_copied_into_the_people_folder_is_not_made_one_person(tmp_path):
    for name in ("ada", "ben"):
        (tmp_path / "faces" / name).mkdir(parents=True)
        (tmp_path / "faces" / name / "1.webp").touch()
    assert "move its folders up" in error_of("doorsight", "build", tmp_path, "-o", tmp_path / "g")


def test_a_restored_backup_is_the_same_people_folder(tmp_path):
    (tmp_path / "people" / "Ada").mkdir(parents=True)
    (tmp_path / "people" / "Ada" / "1.jpg").touch()
    subprocess.run(
        "tar -czf backup.tgz people && mkdir new && tar -xzf backup.tgz -C new", shell=True, cwd=tmp_path, check=True
    )
    assert signature(tmp_path / "new" / "people") == signature(tmp_path / "people")
