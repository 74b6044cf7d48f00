"""Runs the demo, and sets what the subscriber heard beside the truth."""

import os
import queue
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import get_args

import click
import msgspec
from PIL import Image as Pillow

from doorsight.capture.recorded import VideoFile
from doorsight.errors import DoorsightError
from doorsight.events import Event, Verdict
from doorsight.vision.kinds import EngineName
from doorsight_tools.gallery import building
from doorsight_tools.models import pretrained
from doorsight_tools.simulation.demo.broker import HOST, TIMEOUT_S, embedded_broker, subscription
from doorsight_tools.simulation.demo.scene import FPS, Passage, cast, film, is_cast, write_clip
from doorsight_tools.terminal import print_table

GIF_S = 13


def run_demo(engine: EngineName, models: Path | None, folder: Path) -> None:
    outputs = [folder / name for name in ("people", "clip.mp4", "demo.gallery", "annotated.mp4", "annotated.gif")]
    people, clip, gallery, video, gif = outputs
    if (taken := [path for path in outputs if os.path.lexists(path)]) and not is_cast(people):
        raise DoorsightError(f"{taken[0]} is not the demo's own, and would be written to; give -o a new folder")
    try:
        pretrained.engine_parts(engine, "gabor", models)
    except pretrained.NetworksUnavailableError as error:
        click.echo(f"Falling back to the classic engine: {str(error).partition(';')[0]}.")
        engine = "classic"
    passages = cast(people)
    click.echo(f"Rendering {len(passages)} passages from the ORL faces (Olivetti Research Laboratory)")
    write_clip(film(passages), clip)
    click.echo(f"Building {gallery} with the {engine} engine, from other photographs than those in the clip")
    building.build(people, gallery, engine, "gabor", models)
    click.echo("Running doorsightd against an embedded broker")
    click.echo("These visitors are photographs, which the picture check would refuse, so it is off here\n")
    arguments = ["--gallery", str(gallery), "--source", str(clip), "--annotate", str(video), "--no-picture-check"]
    _compare(passages, _listen(arguments))
    _write_gif(video, gif)
    click.echo(f"Have a look at {video}, or at its start in {gif}")


def _listen(arguments: list[str]) -> list[Event]:
    # The user's own settings could send the demo's visitors to their real door's topics or recordings.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DOORSIGHT_")}
    with embedded_broker() as port, subscription(port, "doorsight/front/event") as messages:
        command = [sys.executable, "-m", "doorsight", *arguments, "--mqtt", f"mqtt://{HOST}:{port}"]
        daemon = subprocess.run(command, env=environment, capture_output=True)
        if daemon.returncode:
            raise DoorsightError(f"doorsightd failed: {daemon.stderr.decode(errors='replace').strip()}")
        try:
            payloads = [messages.get(timeout=TIMEOUT_S).payload for _ in daemon.stdout.splitlines()]
        except queue.Empty as error:
            raise DoorsightError("the subscriber missed events that doorsightd printed; try again") from error
    return [msgspec.json.decode(payload, type=Event) for payload in payloads]


def _compare(passages: Sequence[Passage], events: Sequence[Event]) -> None:
    rows, names_given = [], []
    for passage in passages:
        verdicts = [event for event in events if event.event_type in get_args(Verdict) and passage.is_subject_of(event)]
        names_given.append([event.name for event in verdicts if event.name])
        heard = ", ".join(_describe(event, passage) for event in verdicts) or "nothing"
        rows.append((f"{passage.start_s:.1f} s", passage.name or "a stranger", heard))
    print_table("On doorsight/front/event", ("at", "the truth", "what the subscriber received"), rows)
    residents = sum(passage.name is not None for passage in passages)
    right = sum(names == [passage.name] for passage, names in zip(passages, names_given, strict=True))
    strangers = sum(bool(names) for passage, names in zip(passages, names_given, strict=True) if not passage.name)
    wrong = sum(event.event_type == "recognized" for event in events) - right
    click.echo(
        f"Named {right} of {residents} residents' visits and {strangers} of {len(passages) - residents} strangers'. "
        f"Wrong names: {wrong}."
    )


def _describe(event: Event, passage: Passage) -> str:
    detail = event.reason or f"confidence {event.confidence:.2f}"
    what = " ".join(filter(None, (event.event_type, event.name)))
    return f"{what} after {event.offset_s - passage.start_s:.1f} s ({detail})"


def _write_gif(video: Path, gif: Path) -> None:
    with closing(VideoFile(video, FPS)) as source:
        first, *rest = (Pillow.fromarray(frame.image[..., ::-1]) for frame in islice(source.frames(), GIF_S * FPS))
    palette = rest[3 * FPS].quantize(128)
    frames = [frame.quantize(palette=palette, dither=Pillow.Dither.NONE) for frame in (first, *rest)]
    frames[0].save(gif, save_all=True, append_images=frames[1:], duration=1000 // FPS, loop=0)
