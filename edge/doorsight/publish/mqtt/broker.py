"""Where the broker is, and how to log in to it."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from doorsight.errors import DoorsightError
from doorsight.settings import Settings

URL = re.compile(
    r"(?is)(?P<scheme>mqtts?)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?/?"
)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    username: str = ""
    password: str = field(default="", repr=False)
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @classmethod
    def from_settings(cls, settings: Settings) -> "Broker":
        url = URL.fullmatch(settings.mqtt.strip())
        if not url or not 0 < int(url["port"] or 1) < 65536:
            raise DoorsightError(
                "the setting mqtt is not a broker's address; write mqtt://HOST:PORT or mqtts://HOST:PORT"
            )
        secure = url["scheme"].lower() == "mqtts"
        if not secure and (settings.mqtt_ca or settings.mqtt_cert or settings.mqtt_key):
            raise DoorsightError("certificates are set, but mqtt:// is not encrypted; write mqtts:// in its place")
        username = settings.mqtt_username or unquote(url["user"] or "")
        in_url = unquote(url["password"] or "", errors="surrogateescape")
        password = settings.mqtt_password or _password_in_file(settings) or in_url
        if not username.isprintable():
            raise DoorsightError("the broker's user name is not printable UTF-8 text; type mqtt_username again")
        if password and not username:
            raise DoorsightError("the broker has a password but no user name; set mqtt_username")
        port = int(url["port"] or (8883 if secure else 1883))
        return cls(url["host"].strip("[]"), port, username, password, _tls(settings) if secure else None)


def _credential(settings: Settings, key: str) -> Path | None:
    """The file that a setting names. The service cannot read /etc/doorsight/credentials, but systemd lends a copy."""
    if not (name := getattr(settings, key)):
        return None
    path = Path(name)
    if (lent := os.environ.get("CREDENTIALS_DIRECTORY")) and path.parent.name == "credentials":
        path = Path(lent, f"doorsight_{path.name}")
    try:
        path.open("rb").close()
    except OSError as error:
        raise DoorsightError(f"cannot read {name}: {error.strerror}; check {key}") from error
    return path


def _password_in_file(settings: Settings) -> str:
    if not (path := _credential(settings, "mqtt_password_file")):
        return ""
    try:
        lines = [line for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
    except UnicodeDecodeError:
        raise DoorsightError(f"{settings.mqtt_password_file} is not UTF-8 text; save it again as UTF-8") from None
    if len(lines) != 1:
        raise DoorsightError(f"{settings.mqtt_password_file} has {len(lines)} lines; put the password there, alone")
    return lines[0]


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=_credential(settings, "mqtt_ca"))
    except ssl.SSLError as error:
        raise DoorsightError(f"{settings.mqtt_ca} holds no certificate; mqtt_ca must be a PEM file") from error
    # Python 3.13 would otherwise refuse the CAs that most guides to Mosquitto make, for want of a key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    certificate, key = _credential(settings, "mqtt_cert"), _credential(settings, "mqtt_key")
    if key and not certificate:
        raise DoorsightError("mqtt_key is set without its certificate; set mqtt_cert too")
    if certificate:
        try:
            context.load_cert_chain(certificate, key, password="")  # never prompt for a passphrase
        except ssl.SSLError as error:
            remedy = "mqtt_cert and mqtt_key must be a matching pair in PEM, with no passphrase"
            raise DoorsightError(f"cannot use the client certificate {settings.mqtt_cert}; {remedy}") from error
    return context
