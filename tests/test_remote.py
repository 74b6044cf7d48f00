"""push, pull and forget through a real sshd on loopback. Only `forget` may use more than the base install."""

import getpass
import json
import os
import queue
import random
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest
from playwright.sync_api import expect

from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery, stored_checksum
from doorsight.settings import load_doors
from doorsight_tools.household.page import sites
from doorsight_tools.household.remote.host import Host
from doorsight_tools.simulation.demo.scene import RESIDENTS, film, hallway
from learning_support import (
    ADA,
    BEN,
    CLEO,
    base_install,
    cli,
    contents,
    eventually,
    ids_in,
    make_home,
    make_visit,
    recorded,
    stop,
    visits_in,
)
from page_support import LAPTOP, PHONE, button, served, tab
from support import BIN, doorsight, error_of, run

SUDO = """#!/bin/sh
[ "$1 $2 $3 $5" = "-n -u doorsight device" ] && [ -x "$4" ] || { echo "sudo: a password is required" >&2; exit 1; }
shift 3
echo "A login script says hello"
exec "$@"
"""


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    """A folder with an ssh configuration for the host `pi`, and a base install."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("needs OpenSSH's server")
    folder = tmp_path_factory.mktemp("ssh")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "sudo").write_text(SUDO)
    (folder / "sudo").chmod(0o755)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nUserKnownHostsFile {folder}/known\nBatchMode yes\nKexAlgorithms curve25519-sha256\n"
    )
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        f"StrictModes no\nUsePAM no\nPasswordAuthentication no\nSetEnv PATH={folder}:/usr/bin:/bin HOME={folder}\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(0o755, exist_ok=True)  # as root, sshd does not start without it
    base_install(folder)
    server = subprocess.Popen([sshd, "-D", "-f", folder / "server", "-E", folder / "log"])
    try:
        eventually(lambda: (folder / "log").exists() and "listening" in (folder / "log").read_text())
        yield folder
    finally:
        stop(server)


@dataclass
class Pi:
    root: Path
    program: Path
    options: list

    @property
    def gallery(self):
        return self.root / "home.gallery"

    @property
    def host(self):
        *places, _, ssh = self.options
        return Host("pi", ssh, True, *(place.partition("=")[2] for place in places))

    def run(self, *arguments, **options):
        return run(self.program, arguments[0], *self.options, *arguments[1:], **options)

    def error_of(self, *arguments):
        return error_of(self.program, arguments[0], *self.options, *arguments[1:])


@pytest.fixture
def pi(login, scene, gallery, tmp_path):
    root = tmp_path / "it's a $pi; really"
    shutil.copytree(recorded(gallery, scene.clip)[0], root / "visits")
    (root / "run/front").mkdir(parents=True)
    shutil.copy(gallery, root / "home.gallery")
    places = {"program": login / "doorsight", "gallery": root / "home.gallery", "visits": root / "visits"}
    options = [f"--remote-{key}={path}" for key, path in (places | {"runtime": root / "run"}).items()]
    return Pi(root, login / "doorsight", [*options, "--ssh", shlex.join(["ssh", "-F", str(login / "config")])])


@pytest.fixture
def newer(gallery, tmp_path):
    replace(Gallery.load(gallery), built_at="later").save(tmp_path / "newer.gallery")
    return tmp_path / "newer.gallery"


class EmptyHallway(BaseHTTPRequestHandler):
    """But for the frames that a test puts in `coming`."""

    coming = queue.SimpleQueue()

    def do_GET(self):
        empty = hallway()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while True:
                empty[:16, :16] = random.randrange(100, 120)  # or the camera would count as frozen
                jpeg = cv2.imencode(".jpg", empty if self.coming.empty() else self.coming.get())[1].tobytes()
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
                time.sleep(0.1)


@pytest.fixture
def serving(pi):
    """Runs a daemon on the Pi. Gives the checksum that it serves."""
    camera, status = ThreadingHTTPServer(("127.0.0.1", 0), EmptyHallway), pi.root / "run/front/gallery.json"
    threading.Thread(target=camera.serve_forever, args=[0.02]).start()
    command = [BIN / "doorsightd", "--gallery", pi.gallery, "--source", f"http://127.0.0.1:{camera.server_port}/"]
    daemon = subprocess.Popen(command, env=os.environ | {"RUNTIME_DIRECTORY": str(status.parent)})
    try:
        eventually(status.exists)
        yield lambda: json.loads(status.read_text())["serving"]
    finally:
        stop(daemon)
        camera.shutdown()


def test_push_says_whether_the_daemon_took_the_gallery(pi, newer, serving, tmp_path):
    assert "The door front took it" in pi.run("push", newer, "pi").stdout
    assert serving() == stored_checksum(newer)

    replace(Gallery.load(newer), frame_rbf=b"no network").save(tmp_path / "unfit.gallery")
    assert "front refused" in pi.error_of("push", tmp_path / "unfit.gallery", "pi")
    assert serving() == stored_checksum(newer)
    assert pi.gallery.read_bytes() == newer.read_bytes()
    assert sorted(path.name for path in pi.root.iterdir()) == ["home.gallery", "run", "visits"]


def test_push_does_not_claim_a_daemon_that_is_absent_or_silent(pi, login, gallery, newer):
    status = {"path": str(pi.gallery), "doors": ["front"], "serving": stored_checksum(gallery)}
    status |= {"refused": None, "error": None}
    (pi.root / "run/front/gallery.json").write_text(json.dumps(status))
    result = pi.run("push", newer, "pi", "--wait", 0.2, check=False)
    assert result.returncode == 1
    assert "front has not taken" in result.stderr

    by_hand = ["--no-sudo", "--remote-program=doorsight", "--remote-gallery=~/own.gallery"]
    assert "No daemon reports" in pi.run("push", newer, "pi", *by_hand).stdout
    assert (login / "own.gallery").read_bytes() == newer.read_bytes()


def test_half_a_gallery_never_replaces_a_whole_one(pi, newer):
    before = contents(pi.root)
    newer.write_bytes(newer.read_bytes()[:5000])
    assert "truncated" in pi.error_of("push", newer, "pi")
    with newer.open() as cut_off:
        assert "truncated" in error_of(pi.program, "device", "install", pi.gallery, pi.root, 0, stdin=cut_off)
    assert contents(pi.root) == before


def test_pull_fetches_each_visit_once(pi, tmp_path):
    pulled, count = tmp_path / "pulled", len(visits_in(pi.root / "visits"))
    assert f"Fetched {count} new visits" in pi.run("pull", "pi", "-o", pulled).stdout
    assert contents(pulled) == contents(pi.root / "visits")
    assert {path.stat().st_mode & 0o077 for path in [pulled, *pulled.rglob("*")]} == {0}
    discarded, deleted, *_ = visits_in(pulled)
    discarded.write_bytes(b"")
    deleted.unlink()
    assert "Fetched 1 new visit " in pi.run("pull", "pi", "-o", pulled).stdout
    assert discarded.read_bytes() == b""


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--remote-program=/nowhere/doorsight"], "--no-sudo"),
        (["--remote-program=/nowhere/doorsight", "--no-sudo"], "--remote-program"),
        (["--remote-visits=/nowhere"], "set visits_dir"),
        (["--ssh=/nowhere/ssh"], "install OpenSSH"),
    ],
)
def test_each_failure_names_its_remedy(pi, tmp_path, options, remedy):
    assert remedy in pi.error_of("pull", "pi", "-o", tmp_path / "pulled", *options)
    assert not (tmp_path / "pulled").exists()


def test_a_refused_login_names_its_remedy(pi, login, tmp_path):
    no_key = f"ssh -F {login}/config -o PubkeyAuthentication=no"
    assert "`ssh pi` logs you in" in pi.error_of("pull", "pi", "-o", tmp_path / "pulled", "--ssh", no_key)


def test_pulled_visits_that_the_pi_has_let_go_keep_to_the_caps(pi, tmp_path):
    pulled = tmp_path / "pulled"
    held, dropped, young = (make_visit(pi.root / "visits", ADA[0], age_s=days * 86400) for days in (20, 20, 2))
    cli("pull", "pi", "-o", pulled, *pi.options)
    dropped.unlink()
    young.unlink()
    assert "Deleted 1 " in cli("pull", "pi", "-o", pulled, *pi.options)
    assert [(pulled / "front" / path.name).exists() for path in (held, dropped, young)] == [True, False, True]


def test_a_pull_deletes_no_visit_of_a_door_elsewhere(pi, tmp_path):
    pulled = tmp_path / "pulled"
    elsewhere = make_visit(pulled, ADA[0], door="back")
    os.utime(elsewhere, (time.time() - 20 * 86400,) * 2)
    cli("pull", "pi", "-o", pulled, *pi.options)
    assert elsewhere.exists()


def test_two_pis_with_one_door_name_delete_only_their_own_visits(pi, tmp_path):
    pulled, other = tmp_path / "pulled", tmp_path / "other"
    first, second = (make_visit(visits, ADA[0], age_s=20 * 86400) for visits in (pi.root / "visits", other))
    cli("pull", "pi", "-o", pulled, *pi.options)
    from_other = ["pull", "other", "-o", pulled, *pi.options[:2], *pi.options[3:], "--remote-visits", other]
    cli(*from_other)
    cli("pull", "pi", "-o", pulled, *pi.options)
    assert {first.name, second.name} <= {path.name for path in visits_in(pulled)}
    second.unlink()
    assert "Deleted 1 " in cli(*from_other)

    later = make_visit(pi.root / "visits", ADA[0])
    cli("pull", "pi-by-another-name", "-o", pulled, *pi.options)
    assert all((pulled / "front" / path.name).exists() for path in (first, later))


def test_push_asks_only_if_the_pi_would_lose_somebody(pi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_home(tmp_path, Ada=ADA[:2], Ben=BEN[:2], Benny=BEN[2:4])
    cli("build", "people", "-o", "home.gallery", "--engine", "classic")
    push, before = ["push", "home.gallery", "pi", *pi.options], ids_in(pi.gallery)
    with pytest.raises(DoorsightError, match=r"would lose Cleo.*--yes"):
        cli(*push)
    assert ids_in(pi.gallery) == before
    cli(*push, "--yes")
    cli("merge", "Benny", "Ben")
    cli("rename", "Ada", "Mum")
    cli(*push)
    assert list(ids_in(pi.gallery)) == ["Ben", "Mum"]
    pi.gallery.write_bytes(pi.gallery.read_bytes()[:5000])
    assert "Copied" in cli(*push)


def test_a_pi_gets_its_first_gallery_once_it_is_reached(pi, browser, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sites, "RETRY_S", 0.5)
    home = make_home(tmp_path, Ada=ADA[:1])
    home.adopt(home.propose(home.survey()))
    pi.gallery.unlink()
    shutil.rmtree(pi.root / "visits")
    config, working = tmp_path / "config", (pi.program.parent / "config").read_text()
    config.write_text(f"PubkeyAuthentication no\n{working}")
    home.hosts = [replace(pi.host, ssh=f"ssh -F {config}")]
    with served(home, first_gallery=True) as address, tab(browser, address, **PHONE) as page:
        expect(page.locator("#standing")).to_have_text("A door cannot be reached")
        eventually(lambda: caplog.messages)
        config.write_text(working)
        eventually(pi.gallery.exists)
        expect(page.locator("#standing")).to_have_text("A door is not running")
    assert stored_checksum(pi.gallery) == home.checksum()
    assert ["ssh to pi failed" in line for line in caplog.messages] == [True]


def test_a_pi_with_no_gallery_is_not_told_to_set_visits_dir(pi, browser, tmp_path):
    home = make_home(tmp_path)
    home.hosts = [pi.host]
    pi.gallery.unlink()
    shutil.rmtree(pi.root / "visits")
    with served(home) as address, tab(browser, address, **PHONE) as page:
        expect(page.locator("#notices .warning")).to_contain_text(["no gallery on pi"])
        expect(page.locator("#notices")).not_to_contain_text("visits_dir")


def test_a_first_gallery_replaces_none(pi, scene, serving, browser, tmp_path):
    home, before = make_home(tmp_path), serving()
    home.hosts = [pi.host]
    shutil.copytree(scene.people, home.people, dirs_exist_ok=True)
    with served(home, first_gallery=True) as address, tab(browser, f"{address}#doors", **PHONE) as page:
        expect(page.locator("#standing")).to_have_text("A door has a different gallery")
        expect(page.locator(".door")).to_contain_text("Has a different gallery")
    with pytest.raises(DoorsightError, match="has a gallery"):
        home.deliver(pi.host, first=True)
    assert stored_checksum(pi.gallery) == before


def test_each_of_several_cameras_gets_a_region_of_its_own(gallery, browser, tmp_path):
    camera = ThreadingHTTPServer(("127.0.0.1", 0), EmptyHallway)
    threading.Thread(target=camera.serve_forever, args=[0.02]).start()
    url = f"http://127.0.0.1:{camera.server_port}/"
    with ExitStack() as stack:
        stack.callback(camera.shutdown)
        runtime = stack.enter_context(tempfile.TemporaryDirectory())
        command = [BIN / "doorsightd", "--gallery", gallery, "--source", url, "--source", f"{url}b", "--live-view"]
        stack.callback(stop, subprocess.Popen(command, env=os.environ | {"RUNTIME_DIRECTORY": runtime}))
        address = stack.enter_context(served(make_home(tmp_path), runtime=Path(runtime)))
        page = stack.enter_context(tab(browser, f"{address}#doors", **PHONE))
        expect(page.locator(".door button")).to_have_text(["Live view of camera 0", "Live view of camera 1"])
        button(page, "Live view of camera 1").tap()
        page.get_by_label("Top left corner").press("ArrowRight")
        expect(page.locator(".aiming")).to_contain_text("restart the daemon")
        entry = page.locator(".setting").inner_text().replace("…", f"{url}b")
    (tmp_path / "door.toml").write_text(f'source = ["{url}", {entry}]')
    (door,) = load_doors(tmp_path / "door.toml", {}, {})
    assert [each.region for each in door.cameras] == [(0, 0, 1, 1), (0.01, 0, 1, 1)]


def test_an_answer_that_cannot_be_read_names_its_remedy(tmp_path):
    other_version = shlex.join(["sh", "-c", "echo 'doorsight/1 [1]'"])
    with pytest.raises(DoorsightError, match="run its installer again"):
        cli("pull", "pi", "-o", tmp_path, "--ssh", other_version)


def test_rename_asks_before_the_pi_loses_somebody(pi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_home(tmp_path, Ada=ADA[:2])
    before = ids_in(pi.gallery)
    with pytest.raises(DoorsightError, match=r"on pi would lose.*--yes"):
        cli("rename", "Ada", "Mum", "--host", "pi", *pi.options)
    assert ids_in(pi.gallery) == before


def test_forget_reaches_every_host_and_remembers_them(pi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_home(tmp_path, Ada=ADA[:2], Ben=BEN[:2], Cleo=CLEO[:2])
    cli("build", "people", "-o", "home.gallery", "--engine", "classic")
    cli("push", "home.gallery", "pi", "--yes", *pi.options)
    plan = cli("forget", "Cleo", "--yes", "--host", "pi", "--host", "other", *pi.options)
    assert "replace the gallery on pi" in plan
    assert "replace the gallery on other" in plan

    Path(pi.program).rename(away := pi.program.with_name("away"))
    try:
        with pytest.raises(DoorsightError, match=r"nothing was removed.*--skip pi"):
            cli("forget", "Ben", "--yes")
    finally:
        away.rename(pi.program)
    cli("forget", "Ben", "--yes")
    assert list(ids_in(pi.gallery)) == ["Ada"]


def test_forget_reaches_the_pi(pi, scene, serving, tmp_path):
    shutil.copytree(scene.people, tmp_path / "people")
    visits, before = visits_in(pi.root / "visits"), serving()
    name = next(visit.name for visit in visits.values() if visit.name)
    result = doorsight("forget", name, "--host", "pi", "--yes", *pi.options, cwd=tmp_path)
    assert "on pi, delete 1 visit of theirs" in result.stdout
    assert before != serving() == stored_checksum(pi.gallery)
    assert {person.name for person in Gallery.load(pi.gallery).people} == set(RESIDENTS) - {name}
    left = visits_in(pi.root / "visits")
    assert set(left) == {path for path, visit in visits.items() if visit.name != name}
    assert name not in {near.name for visit in left.values() for near in visit.nearest}


def test_day_one_from_no_photographs_to_a_name(pi, scene, browser, tmp_path):
    """The tutorial's path, with the page's own process, a daemon behind sshd, and two tabs."""
    shutil.rmtree(pi.root)
    (pi.root / "visits").mkdir(parents=True)
    camera = ThreadingHTTPServer(("127.0.0.1", 0), EmptyHallway)
    threading.Thread(target=camera.serve_forever, args=[0.02]).start()
    walk = list(film([replace(next(each for each in scene.passages if each.name), start_s=1)]))
    with ExitStack() as stack:
        stack.callback(camera.shutdown)
        runtime = stack.enter_context(tempfile.TemporaryDirectory())  # a socket's path must be short
        review = [BIN / "doorsight", "review", "--empty", "--no-browser", "--host", "pi", *pi.options]
        review += [f"--remote-runtime={runtime}", "--runtime", tmp_path / "no-daemons"]
        stack.callback(stop, page := subprocess.Popen(review, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        address = page.stdout.readline().split()[2]
        eventually(pi.gallery.exists)
        assert ids_in(pi.gallery) == {}

        command = [BIN / "doorsightd", "--gallery", pi.gallery, "--source", f"http://127.0.0.1:{camera.server_port}/"]
        command += ["--visits-dir", pi.root / "visits/front", "--live-view", "--no-picture-check", "--cooldown-s", "1"]
        stack.callback(stop, subprocess.Popen(command, env=os.environ | {"RUNTIME_DIRECTORY": runtime}))
        laptop = stack.enter_context(tab(browser, f"{address}#doors", **LAPTOP))
        expect(laptop.locator(".door")).to_contain_text("Has the latest gallery")
        button(laptop, "Live view").click()
        expect(laptop.locator(".aiming")).to_contain_text("No face was in view")
        expect(laptop.locator(".clip img")).to_have_js_property("naturalWidth", hallway().shape[1])
        view = laptop.locator(".clip").bounding_box()
        laptop.get_by_label("Top left corner").hover()
        laptop.mouse.down()
        laptop.mouse.move(view["x"] + view["width"] / 4, view["y"] + view["height"] / 10)
        laptop.mouse.up()
        laptop.keyboard.press("ArrowRight")
        expect(laptop.locator(".setting")).to_have_text("region = [0.26, 0.10, 1.00, 1.00]")
        button(laptop, "Close the live view").click()

        phone = stack.enter_context(tab(browser, address, **PHONE))
        expect(phone.locator(".empty")).to_contain_text("No visits yet")
        list(map(EmptyHallway.coming.put, walk))
        expect(phone.locator(".visit").first).to_contain_text("The door knew nobody yet")
        button(phone, "Name them…").first.tap()
        phone.locator("dialog input").fill("Noor")
        button(phone, "Save").tap()
        expect(laptop.locator("#standing")).to_have_text("Gallery out of date")
        button(phone, "Rebuild").tap()
        expect(phone.get_by_role("dialog")).to_contain_text("front on piHas the latest gallery")
        list(map(EmptyHallway.coming.put, walk))
        expect(phone.locator(".visit .tag").first).to_have_text("Noor")
