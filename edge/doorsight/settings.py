"""The daemon's settings. A flag beats the environment, which beats a door's table, which beats the rest of the file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from doorsight.errors import DoorsightError

ENVIRONMENT_PREFIX = "DOORSIGHT_"
READ_BY_THE_TOOLS = {"models", "cache", "config"}
PATHS = {"gallery", "source", "annotate", "visits_dir", "mqtt_password_file", "mqtt_ca", "mqtt_cert", "mqtt_key"}
OF_A_CAMERA = {"source", "fps", "rotation", "region", "camera_width", "camera_tuning", "aspect"}
OF_THE_PROCESS = ("gallery", "discovery", "live_view", "log_level")
WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)
SMALLEST_REGION = 0.05
BACKSLASHES = "in TOML, put text with backslashes in single quotes"
PLAIN_CAUSES = {
    "regex": "it has a character that is not allowed, or is too long",
    "Expected `str`": "it must be text, in quotes",
}

Share = Annotated[float, Meta(ge=0, le=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    gallery: Annotated[str, Meta(description="The file that `doorsight build` made.")] = ""
    source: Annotated[
        str, Meta(description="picamera, a webcam number, an RTSP or HTTP URL, a video file or a folder of frames.")
    ] = "picamera"
    door: Annotated[
        str,
        Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z", description="This door's name in topics: letters, digits, _ and -."),
    ] = "front"
    fps: Annotated[
        float, Meta(ge=1, le=60, description="The most frames a second to look at, and the rate of a folder of frames.")
    ] = 10
    rotation: Annotated[
        Literal[0, 90, 180, 270], Meta(description="Degrees to turn the picture clockwise: 0, 90, 180 or 270.")
    ] = 0
    region: Annotated[
        tuple[Share, Share, Share, Share],
        Meta(description="The part to watch: left, top, right and bottom, each from 0 to 1, after rotation."),
    ] = WHOLE_PICTURE
    camera_width: Annotated[
        int, Meta(ge=160, le=4096, description="The width in pixels to ask of a Pi camera or a webcam.")
    ] = 640
    camera_tuning: Annotated[
        str, Meta(description="A Pi camera's tuning file, such as imx219_noir.json for a module with no IR filter.")
    ] = ""
    aspect: Annotated[
        str,
        Meta(
            pattern=r"^([1-9][0-9]{0,3}:[1-9][0-9]{0,3})?\Z",
            description="The true shape of a picture that comes squeezed, before rotation, such as 16:9.",
        ),
    ] = ""
    false_name_rate: Annotated[
        float, Meta(ge=0.0001, le=0.1, description="The tolerated share of strangers' visits that get a name.")
    ] = 0.002
    picture_check: Annotated[bool, Meta(description="Give no name to a face in a photograph or on a screen.")] = True
    cooldown_s: Annotated[
        float, Meta(ge=0, le=3600, description="A visit goes on if the face is back within this many seconds.")
    ] = 10
    waiting_s: Annotated[float, Meta(gt=0, le=3600, description="Say `waiting` when a visit lasts this long.")] = 10
    remember_strangers_s: Annotated[
        float, Meta(ge=0, le=604800, description="A stranger who is back within this long keeps an anonymous id.")
    ] = 0
    frames: Annotated[bool, Meta(description="Also emit the RBF network's label for every face in every frame.")] = (
        False
    )
    mqtt: Annotated[str, Meta(description="The broker: mqtt://HOST:PORT or mqtts://HOST:PORT.")] = ""
    mqtt_username: Annotated[str, Meta(description="The user name for the broker.")] = ""
    mqtt_password: Annotated[str, Meta(description="Its password. As a flag, other users can see it in `ps`.")] = ""
    mqtt_password_file: Annotated[str, Meta(description="A file that holds the password and nothing else.")] = ""
    mqtt_ca: Annotated[str, Meta(description="A PEM file of the CA to trust, in place of the system's.")] = ""
    mqtt_cert: Annotated[str, Meta(description="A PEM file with this client's certificate.")] = ""
    mqtt_key: Annotated[str, Meta(description="A PEM file with its key, unless `mqtt_cert` holds both.")] = ""
    discovery: Annotated[bool, Meta(description="Announce this door to Home Assistant.")] = True
    discovery_prefix: Annotated[
        str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z", description="Home Assistant's discovery prefix.")
    ] = "homeassistant"
    snapshot: Annotated[bool, Meta(description="Send the broker a picture of each visitor.")] = False
    annotate: Annotated[str, Meta(description="Write a video here, with boxes, labels and verdicts drawn on it.")] = ""
    visits_dir: Annotated[
        str, Meta(description="Keep a few face crops of each visit in this folder, for `doorsight review`.")
    ] = ""
    visits_max_mb: Annotated[float, Meta(ge=1, le=1e5, description="The most that `visits_dir` may hold.")] = 200
    visits_max_days: Annotated[float, Meta(gt=0, le=3650, description="Older recorded visits are deleted.")] = 14
    live_view: Annotated[
        bool, Meta(description="Show health and current frames on a private local socket, for the page and `doctor`.")
    ] = False
    log_level: Annotated[
        Literal["debug", "info", "warning"], Meta(description="How much to log: debug, info or warning.")
    ] = "info"


@dataclass(frozen=True)
class DoorSettings:
    cameras: tuple[Settings, ...]
    """The door's settings as each of its cameras has them, with one `source` in each."""

    @property
    def settings(self) -> Settings:
        return self.cameras[0]


_DEFAULTS = Settings()
Values = dict[str, Any]


def describe_settings() -> dict[str, tuple[Any, str]]:
    """The default and the description of each key."""
    fields = msgspec.structs.fields(Settings)
    return {field.name: (field.default, field.type.__metadata__[0].description) for field in fields}


def load_doors(
    config: Path | None,
    flags: Mapping[str, Any],
    environment: Mapping[str, str] = os.environ,
    instance: str | None = None,
) -> list[DoorSettings]:
    """A door for each `[doors.*]` table, or the one that `door` picks. `instance` names the door if there is none."""
    common, tables = _read_file(config) if config else ({}, {})
    given = _read_overrides(flags, environment)
    if not tables:
        named = {"door": _checked("door", instance, "the service's name")} if instance else {}
        return _compatible([_door(common, given | named)], config)
    if chosen := given.get("door"):
        if chosen not in tables:
            raise DoorsightError(f"{config} has no [doors.{chosen}]; name no door, or give {' or '.join(tables)}")
        tables = {chosen: tables[chosen]}
    if "source" in given and len(tables) > 1:
        raise DoorsightError(f"a source is given, but {config} has several doors; say whose it is with --door")
    doors = []
    for name, table in tables.items():
        overrides = given | {"door": name}
        if shared := given.get("visits_dir", "visits_dir" not in table and common.get("visits_dir")):
            overrides["visits_dir"] = str(Path(shared, name))
        doors.append(_door(common | table, overrides))
    return _compatible(doors, config)


def checked_settings(settings: Settings) -> Settings:
    """For settings that a program has made itself."""
    changed = {
        key: value for key, value in msgspec.structs.asdict(settings).items() if value != getattr(_DEFAULTS, key)
    }
    return Settings(**{key: _checked(key, value, f"the setting {key}") for key, value in changed.items()})


def without_secrets(text: str) -> str:
    """Hide what a URL may carry, with or without its scheme: all before its last `@`, its query, any `password=`."""
    text = re.sub(r"(?s)(?<=://).*@", "***@", text)
    text = re.sub(r"(?s)\A(?!.*://)[^:]*:.*@", "***@", text)
    text = re.sub(r"(?s)(://[^?]*\?|\?(?=.*=)).+", r"\1***", text)
    return re.sub(r"(?is)((?:pass(?:word|wd)?|pwd|token|key|auth)=).+", r"\1***", text)


def _door(values: Values, overrides: Values) -> DoorSettings:
    cameras = (values | overrides).get("source", [{}])
    overrides = {key: value for key, value in overrides.items() if key != "source"}
    return DoorSettings(tuple(Settings(**(values | camera | overrides)) for camera in cameras))


def _compatible(doors: list[DoorSettings], config: Path | None) -> list[DoorSettings]:
    for key in OF_THE_PROCESS:
        if len({getattr(door.settings, key) for door in doors}) > 1:
            raise DoorsightError(f"the doors in {config} differ in {key}; set it once, above the first [doors.*] table")
    sources = [camera.source for door in doors for camera in door.cameras]
    for source in sources:
        if re.fullmatch(r"picamera2?|[0-9]{1,3}|/dev/.*", source) and sources.count(source) > 1:
            raise DoorsightError(f"{source} is the source of two cameras, and opens only once; give each its own")
    return doors


def _read_overrides(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Values:
    values = {}
    for variable, text in environment.items():
        key = variable.removeprefix(ENVIRONMENT_PREFIX).lower()
        if variable.startswith(ENVIRONMENT_PREFIX) and key not in READ_BY_THE_TOOLS:
            values[key] = _read_value(key, text, f"environment variable {variable}")
    for key, value in flags.items():
        if value not in (None, ()):
            values[key] = _read_value(key, value, f"option --{key.replace('_', '-')}")
    return values


def _read_file(path: Path) -> tuple[Values, dict[str, Values]]:
    """The top level, and each door's table."""
    try:
        top = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise DoorsightError(f"cannot read the settings in {path}: {error.strerror}; check --config") from error
    except UnicodeDecodeError as error:
        raise DoorsightError(f"{path} is not UTF-8 text; save it again as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        escape = re.search("Unescaped|hex value|Escaped", str(error))
        remedy = BACKSLASHES if escape else 'write each line once, as key = "text", key = 1.5 or key = true'
        raise DoorsightError(f"{path} is not TOML: {error}; {remedy}") from error
    doors = top.pop("doors", {})
    tabled = isinstance(doors, dict) and all(isinstance(table, dict) for table in doors.values())
    if not tabled:
        raise DoorsightError(f"the doors in {path} are not tables; start each with a line such as [doors.front]")
    if foreign := [key for key, value in top.items() if isinstance(value, dict) and key != "source"]:
        remedy = 'only doors have tables, such as [doors.front]; write the rest as lines, such as mqtt = "mqtt://HOST"'
        raise DoorsightError(f"{path} has the table {foreign[0]!r}; {remedy}")
    for name, table in doors.items():
        if table.get("door", name) != _checked("door", name, f"the name of [doors.{name!r}] in {path}"):
            raise DoorsightError(f"[doors.{name}] in {path} sets another name in 'door'; delete that line")
    tables = {name: _read_table(table, f"[doors.{name}] of {path}") for name, table in doors.items()}
    return _read_table(top, str(path)), tables


def _read_table(table: Values, place: str) -> Values:
    return {key: _read_value(key, value, f"{key!r} in {place}") for key, value in table.items()}


def _read_value(key: str, value: object, origin: str) -> Any:
    """`source` becomes a list, with what each camera sets for itself."""
    if key != "source":
        return _checked(key, value, origin)
    entries = value if isinstance(value, list | tuple) else [value]
    cameras = [entry if isinstance(entry, dict) else {key: entry} for entry in entries]
    if not cameras or not all(key in camera for camera in cameras):
        raise DoorsightError(f'{origin} lacks a camera; write source = ["picamera", {{source = "0", rotation = 90}}]')
    if foreign := [name for camera in cameras for name in camera if name not in OF_A_CAMERA]:
        raise DoorsightError(f"{origin} sets {foreign[0]!r}, and a camera sets only {', '.join(sorted(OF_A_CAMERA))}")
    return [
        {
            name: _checked(name, part, origin if name == key else f"{name!r} of {origin}")
            for name, part in camera.items()
        }
        for camera in cameras
    ]


def _checked(key: str, value: object, origin: str) -> Any:
    """The value as its setting's type. No message repeats the value, which may hold a password."""
    fields = {field.name: field for field in msgspec.structs.fields(Settings)}
    if key not in fields:
        close = difflib.get_close_matches(key.lower(), fields, 1)
        remedy = f"did you mean {close[0]}?" if close else "`doorsightd --help` lists the settings"
        raise DoorsightError(f"{origin} is not a setting; {remedy}")
    if key == "source" and type(value) is int:
        value = str(value)
    if key == "log_level" and isinstance(value, str):
        value = value.lower()
    if key in PATHS and isinstance(value, str | os.PathLike):
        if re.search(r"[\x00-\x1f]", os.fspath(value).strip()):
            raise DoorsightError(f"{origin} holds a control character, such as \\t or \\n; {BACKSLASHES}")
        value = os.path.expanduser(value)  # noqa: PTH111 (Path would also collapse a URL's slashes)
        try:
            os.fsencode(value)
        except UnicodeEncodeError:
            raise DoorsightError(f"{origin} has a letter that this system's locale lacks; set LANG=C.UTF-8") from None
    if key == "region" and isinstance(value, str):
        value = value.strip("[] ").replace(",", " ").split()
    try:
        converted = msgspec.convert(value, fields[key].type, strict=False)
        if key == "region" and min(converted[2] - converted[0], converted[3] - converted[1]) < SMALLEST_REGION:
            raise msgspec.ValidationError(f"right and bottom must exceed left and top by {SMALLEST_REGION} or more")
    except msgspec.ValidationError as error:
        cause = next((plain for jargon, plain in PLAIN_CAUSES.items() if jargon in str(error)), error)
        raise DoorsightError(f"{origin} has a bad value: {cause}. {describe_settings()[key][1]}") from error
    return converted
