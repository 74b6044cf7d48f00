"""Installs the project outside its checkout. These need the package index."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support import ROOT


def call(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=280, **options)


def must(*command, **options):
    result = call(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the work tree as it stands, so that no build litters the checkout."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("edge", "tools", "models", "systemd"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitattributes"):
        shutil.copy(ROOT / name, copy)
    git = ("git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.org")
    for arguments in (("init",), ("add", "."), ("commit", "-m", "All")):
        must(*git, *arguments)
    return copy


def test_the_daemon_runs_on_the_base_install_of_a_wheel(repository, gallery, scene, tmp_path):
    must(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, repository)
    must(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    must(
        sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", *tmp_path.glob("*.whl")
    )
    output = must(
        programs / "doorsightd", "--gallery", gallery, "--source", scene.clip, "--no-picture-check", cwd=tmp_path
    )
    names = {json.loads(line)["name"] for line in output.splitlines()}
    assert names == {passage.name for passage in scene.passages}
    assert "empty doorway" in must(programs / "doorsight", "bench", "--gallery", gallery, cwd=tmp_path)
    refused = call(programs / "doorsight", "build", scene.people, "-o", "g", cwd=tmp_path)
    assert refused.returncode == 1
    assert refused.stderr.count("\n") == refused.stderr.count("[tools]") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--mqtt", "mqtt://me:hunter2@broker"], "without the password"),
        (["--mqtt=broker"], "write --mqtt as"),
        (["--source"], "needs a value"),
        (["rtsp://me:hunter2@camera"], "a door's name"),
        (["--sorce=rtsp://me:hunter2@camera"], "--sorce is not an option"),
        (["front", "--purge"], "removes every door"),
    ],
)
def test_the_installer_refuses_bad_options_before_it_changes_anything(arguments, cause):
    result = call("bash", ROOT / "systemd" / "install.sh", *arguments)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("tables", ["", "[doors.a]\nfps = 5\n[doors.b]\nsource = '1'\n"])
def test_the_installer_sets_keys_and_keeps_the_rest_of_a_file(tmp_path, tables):
    path, url = tmp_path / "front.toml", 'rtsp://me:"\\1é=@camera'
    path.write_text((ROOT / "systemd" / "door.toml").read_text() + tables)
    path.chmod(0o640)
    before, script = tomllib.loads(path.read_text()), ROOT / "systemd" / "set_keys.py"
    for _ in range(2):
        must(sys.executable, script, path, input=f"source={url}\0mqtt=mqtt://b\0frames\0")
    assert tomllib.loads(text := path.read_text()) == before | {"source": url, "mqtt": "mqtt://b", "frames": True}
    assert "# rotation = 180" in text
    assert path.stat().st_mode & 0o777 == 0o640
    assert "as it was" in call(sys.executable, script, path, input="fps=fast\0").stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == [text]


def test_a_checkout_on_windows_keeps_the_line_ends_that_a_pi_needs(repository, tmp_path):
    must("git", "-c", "core.autocrlf=true", "clone", repository, tmp_path / "clone")
    for name in ("systemd/install.sh", "systemd/doorsight@.service", "models/gabor.background"):
        assert (tmp_path / "clone" / name).read_bytes() == (ROOT / name).read_bytes()


def test_an_install_from_a_git_url_builds_with_its_own_files(repository, scene, tmp_path):
    must(
        sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", f"git+{repository.as_uri()}"
    )
    script = "import sys; sys.path.insert(0, 'site'); import doorsight_models as m; print(m.__file__)\n"
    script += "from doorsight_tools.cli import main; main()"
    output = must(sys.executable, "-c", script, "build", scene.people, "-o", "g", "--report", "r.html", cwd=tmp_path)
    assert Path(output.splitlines()[0]).resolve().is_relative_to(tmp_path.resolve())
    assert "8 people" in output
    assert "Zoë" in (tmp_path / "r.html").read_text("utf-8")
