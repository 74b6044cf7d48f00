import dataclasses
import hashlib
import json
import shutil
import struct
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from doorsight import DoorsightError, Gallery
from doorsight.gallery.file import HEADER
from doorsight_tools.gallery.training.assemble import assemble
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.gallery.training.samples import Sample
from doorsight_tools.models import pretrained
from support import doorsight, error_of

DAMAGE = {
    "cannot read": None,
    "truncated (0 bytes)": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "altered": lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
    "newer format 3": lambda data: data[:12] + struct.pack("<I", 3) + data[16:],
    "not a Doorsight gallery": lambda data: b"PK" + data,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_gallery_gets_one_line(gallery, scene, tmp_path, cause):
    if DAMAGE[cause]:
        (tmp_path / "bad").write_bytes(DAMAGE[cause](gallery.read_bytes()))
    assert cause in error_of("doorsightd", "--gallery", tmp_path / "bad", "--source", scene.clip)
    assert cause in error_of("doorsight", "inspect", tmp_path / "bad")


def test_no_changed_bit_goes_unnoticed(gallery_for, tmp_path):
    data, rng = gallery_for("classic").read_bytes(), np.random.default_rng(0)
    for position in [*range(HEADER.size), *rng.integers(len(data), size=20)]:
        changed = bytearray(data)
        changed[position] ^= 1 << int(rng.integers(8))
        (tmp_path / "bad").write_bytes(changed)
        with pytest.raises(DoorsightError):
            Gallery.load(tmp_path / "bad")


@pytest.mark.parametrize("fault", ["os.kill(os.getpid(), 9)", "os.write(os.open('/dev/full', os.O_WRONLY), b'x')"])
def test_a_build_that_dies_while_writing_leaves_the_previous_gallery_whole(gallery, scene, tmp_path, fault):
    shutil.copyfile(gallery, tmp_path / "g")
    script = f"import os; os.fsync = lambda _: {fault}; from doorsight_tools.cli import main; main()"
    command = [sys.executable, "-c", script, "build", scene.people, "-o", tmp_path / "g", "--engine", "classic"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == -9 or "No space left" in result.stderr
    assert (tmp_path / "g").read_bytes() == gallery.read_bytes()


def test_inspect_says_who_is_in_it_and_how_it_was_built(gallery_for):
    facts = json.loads(doorsight("inspect", gallery_for("classic", "dog"), "--json").stdout)
    assert (facts["engine"], facts["set_features"]) == ("classic", "dog")
    assert facts["people"][-1] == {"name": "Zoë", "id": "zoe-c6a1", "files": 5, "views": 5}
    assert "Zoë" in doorsight("inspect", gallery_for("classic", "dog")).stdout


def test_the_file_is_private(gallery):
    assert gallery.stat().st_mode & 0o077 == 0


def test_a_person_adds_at_most_32_kb_however_many_pictures_went_in(models, tmp_path):
    rng, parts = np.random.default_rng(0), pretrained.engine_parts("hybrid", "gabor", models)

    def album():
        shapes = (1568,), (128,), (61,), (3, 128), (3, 61)
        return Album([[Sample(*(rng.normal(0, 0.5, shape).astype(np.float32) for shape in shapes))] for _ in range(12)])

    people, sizes = {f"person {number}": album() for number in range(200)}, {}
    for count in (8, 199, 200):
        assemble(dict(list(people.items())[:count]), [], parts).save(tmp_path / "g")
        sizes[count] = (tmp_path / "g").stat().st_size
    assert sizes[200] - sizes[199] <= 32_000
    assert sizes[8] <= 15_000_000


def test_format_2_is_read_and_written_with_these_fields(gallery):
    """Galleries in users' hands have them. A change needs a new format version, and a migration from this one."""

    def fields(value):
        if dataclasses.is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, dict):
            return "(" + " ".join(key + fields(item) for key, item in value.items()) + ")"
        return fields(value[0]) if isinstance(value, list | tuple) else ""

    gaussians, whitening = "(means bases variances floors)", "(mean matrix)"
    expected = (
        "(people(name id files views) built_at built_by engine(name features yunet sface landmark_steps minifasnet) "
        f"background(whitening{whitening} promise_weights cover_weights quality_weights offsets photograph "
        "calibration(deviation strangers other_days same_day overshoot stranger_odds) cohort(mean deviation)) "
        f"templates(models{gaussians} residents cohort(mean deviation) projection) "
        f"frame_rbf frame_whitening{whitening})"
    )
    assert (
        fields(msgspec.msgpack.decode(gallery.read_bytes()[HEADER.size :])) == fields(Gallery.load(gallery)) == expected
    )


def test_the_background_statistics_are_those_of_their_provenance():
    recorded = json.loads((pretrained.MODELS / "provenance.json").read_text())["sha256"]
    assert len(recorded) == 4
    assert {name: hashlib.sha256((pretrained.MODELS / name).read_bytes()).hexdigest() for name in recorded} == recorded
