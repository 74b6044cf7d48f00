import errno
import os

import pytest

from doorsight.base.files import Output, leftovers, marked, replacing
from doorsight.errors import DoorsightError

NOTE = Output("a note", "--note", marked(b"<own>"))


@pytest.mark.parametrize("before", [None, b"", b"<own> old", b"." * 200_000 + b"<own>"], ids=range(4))
def test_an_output_replaces_its_own_kind_through_a_link(tmp_path, before):
    target = tmp_path / ("x" * 250)
    if before is not None:
        target.write_bytes(before)
    (tmp_path / "link").symlink_to(target.name)
    NOTE.write(tmp_path / "link", b"<own> new")
    assert (tmp_path / "link").is_symlink()
    assert target.read_bytes() == b"<own> new"
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("mine"), "is not a note"),
        (os.mkfifo, "a pipe or a device"),
        (os.mkdir, "a folder"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.symlink_to("nowhere/file"), "folder does not exist"),
    ],
)
def test_anything_else_is_left_as_it_was(tmp_path, make, cause):
    make(path := tmp_path / "file")
    before = path.lstat()
    with pytest.raises(DoorsightError, match=f"{cause}.*--note"):
        NOTE.write(path, b"<own>")
    assert (path.lstat().st_ino, path.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "note.txt").write_text("<own> old")
    with pytest.raises(DoorsightError, match="No space left"), NOTE.writing(path) as scratch:
        scratch.write_text("<own> ha")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert scratch.suffix == ".txt"
    assert {each: each.read_text() for each in tmp_path.iterdir()} == {path: "<own> old"}


def test_a_killed_writers_file_can_be_found(tmp_path):
    with replacing(tmp_path / "[home].gallery") as scratch:
        assert leftovers(tmp_path / "[home].gallery") == [scratch]
        assert leftovers(tmp_path / "other.gallery") == []
