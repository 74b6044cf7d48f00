"""Installs the project outside its checkout. These need the package index."""

import json
import shutil
import subprocess
import sys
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
    for name in ("edge", "tools", "models"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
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
    output = must(programs / "doorsightd", "--gallery", gallery, "--source", scene.clip, cwd=tmp_path)
    names = {json.loads(line)["name"] for line in output.splitlines()}
    assert names == {passage.name for passage in scene.passages}
    assert "empty doorway" in must(programs / "doorsight", "bench", "--gallery", gallery, cwd=tmp_path)
    refused = call(programs / "doorsight", "build", scene.people, "-o", "g", cwd=tmp_path)
    assert refused.returncode == 1
    assert refused.stderr.count("\n") == refused.stderr.count("[tools]") == 1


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
