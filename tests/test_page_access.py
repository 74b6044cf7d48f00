"""Who gets to see the household's page. Every server here is the test's own, on loopback."""

import http.client
import json
import re
import shutil
import ssl
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from doorsight.errors import DoorsightError
from doorsight_tools.household.answers import read_answers
from doorsight_tools.household.page.password import TRIES_EACH, Password
from doorsight_tools.household.page.server import Listening
from learning_support import ADA, cli, make_home, make_visit
from page_support import PHONE, button, served, tab
from support import ROOT

PASSWORD = "blåbær pie"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("password", "hash", input=f"{PASSWORD}\n")
    return make_home(tmp_path, Ada=ADA[:1])


@pytest.fixture
def choice(home):
    return json.dumps({"visits": {make_visit(home.visits, ADA[5]).stem: None}, "to": "Ada"})


def ask(address, path, body=None, **headers):
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        path = path if path.startswith("/") else parts.path + path
        connection.request(
            "GET" if body is None else "POST", path, body, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def log_in(address, password, client="192.0.2.1"):
    form = ask(address, "")
    fields = {"token": re.search(r'name="token" type="hidden" value="(.*?)"', form.text)[1], "password": password}
    kind, cookie = "application/x-www-form-urlencoded", form.headers["Set-Cookie"].partition(";")[0]
    return ask(address, "login", urlencode(fields), Cookie=cookie, Content_Type=kind, X_Forwarded_For=client)


def test_on_loopback_only_the_page_itself_is_served(home, choice):
    with served(home) as address:
        parts = urlsplit(address)
        own = f"http://{parts.netloc}"
        assert parts.hostname == "127.0.0.1"
        assert ask(address, "api/state").status == 200
        assert ask(address, "/healthz").text == "ok"
        assert ask(address, "api/state", Host=f"rebound.test:{parts.port}").status == 403
        assert ask(address, "api/state", Origin="http://other.test").status == 403
        assert {ask(address, path).status for path in ("/", "/api/state", "static/..%2fserver.py")} == {404}
        for origin in [{}, {"Origin": "null"}, {"Origin": "http://other.test"}, {"Origin": "http://127.0.0.1"}]:
            assert ask(address, "api/answer", choice, **origin).status == 403
        assert ask(address, "api/answer", "{", Origin=own).status == 400
        outside = json.dumps({"name": "Ada", "file": "../../hash"})
        assert ask(address, "api/move-picture", outside, Origin=own).status == 400
        assert read_answers(home.people) == {}
        assert ask(address, "api/answer", choice, Origin=own).status == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--listen 0.0.0.0", "needs a password"),
        ("--behind-proxy", "needs a password"),
        ("--listen 0.0.0.0 --password-file hash", "need TLS"),
        ("--listen [::]:80", "needs a password"),
        ("--listen everywhere", "IP address"),
        ("--behind-proxy --password-file people/Ada/1.pgm", "no password hash"),
        ("--password-file hash --cert hash", "not a PEM certificate"),
    ],
)
def test_it_does_not_start_unprotected(home, options, cause):
    with pytest.raises(DoorsightError, match=cause):
        cli("review", *options.split())


def test_a_password_is_stored_only_as_a_hash(home):
    assert re.fullmatch(r"doorsight-page-password scrypt:[\d:]+\$\w+\$[0-9a-f]{128}\n", Path("hash").read_text())
    assert Path("hash").stat().st_mode & 0o077 == 0
    with pytest.raises(DoorsightError, match="too short"):
        cli("password", "hash", input="1234\n")
    with pytest.raises(DoorsightError, match="would be overwritten"):
        cli("password", "people/Ada/1.pgm", input=f"{PASSWORD}\n")


def test_a_piped_password_is_the_one_that_a_browser_sends(home):
    cli("password", "hash", input=f"{PASSWORD}\r\n".encode("utf-8-sig"))
    assert Password(Path("hash")).matches(PASSWORD, "phone")
    with pytest.raises(DoorsightError, match="not UTF-8"):
        cli("password", "hash", input=PASSWORD.encode("utf-16"))


def test_behind_a_proxy_it_takes_a_login_a_token_and_few_guesses(home, choice):
    with served(home, Listening.checked("127.0.0.1", 0, Path("hash"), None, None, True)) as address:
        assert ask(address, "/healthz").status == 200
        assert {ask(address, path).status for path in ("api/state", "api/view", "faces/person?name=Ada")} == {401}
        assert ask(address, "api/answer", choice).status == 401
        assert ask(address, "login", "password=guess").status == 403
        assert [log_in(address, "guess").status for _ in range(TRIES_EACH)] == [401] * TRIES_EACH
        assert log_in(address, PASSWORD).status == 429

        cookie, *flags = log_in(address, PASSWORD, client="192.0.2.2").headers["Set-Cookie"].split("; ")
        assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(flags)
        token = json.loads(ask(address, "api/state", Cookie=cookie).text)["token"]
        for wrong in ({}, {"X_CSRF_Token": "guess"}):
            assert ask(address, "api/answer", choice, Cookie=cookie, **wrong).status == 403
        assert read_answers(home.people) == {}
        assert ask(address, "api/answer", choice, Cookie=cookie, X_CSRF_Token=token).status == 200

    cli("password", "hash", input="another password\n")
    with served(home, Listening.checked("127.0.0.1", 0, Path("hash"), None, None, True)) as address:
        assert ask(address, "api/state", Cookie=cookie).status == 401


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_phone_logs_in_over_tls(home, choice, browser):
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=page -keyout key -out cert"
    subprocess.run(making.split(), check=True, capture_output=True)
    where = Listening.checked("127.0.0.1", 0, Path("hash"), Path("cert"), Path("key"), False)
    with served(home, where) as address, tab(browser, address, ignore_https_errors=True, **PHONE) as page:
        assert ssl.get_server_certificate(("127.0.0.1", urlsplit(address).port)) == Path("cert").read_text()
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Log in").tap()
        button(page, "Ada").tap()
        expect(page.locator(".visit")).to_contain_text("You said: Ada")
        button(page, "Log out").tap()
        expect(page.get_by_label("Password")).to_be_visible()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_pages_unit_is_valid_and_confined(tmp_path):
    unit = (ROOT / "systemd/doorsight-review.service").read_text()
    (path := tmp_path / "doorsight-review.service").write_text(re.sub(r"ExecStart=\S+", "ExecStart=/bin/true", unit))
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", path], check=True)
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=40", path], check=True)
