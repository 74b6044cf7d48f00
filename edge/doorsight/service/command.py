"""What both commands do first and last."""

import contextlib
import os
import sys
import threading

import click

from doorsight.errors import DoorsightError
from doorsight.settings import without_secrets

LIBRARY_SETTINGS = {
    # The work comes in pieces too small to share out, and idle pools spin.
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # Their own messages bypass the log, and can quote a URL with its password.
    "OPENCV_LOG_LEVEL": "SILENT",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}
TOOLS_EXTRA = {
    "PIL",
    "amqtt",
    "cheroot",
    "flask",
    "huggingface_hub",
    "jinja2",
    "matplotlib",
    "onnx",
    "pillow_heif",
    "platformdirs",
    "rich",
    "werkzeug",
}


def run_command(command: click.Command) -> None:
    """Call this before numpy or OpenCV is imported. A fault the user can mend becomes one line and a non-zero exit."""
    for variable, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(variable, value)
    try:
        _run(command)
    except SystemExit as leaving:
        # A thread that returns from a stalled camera while Python shuts down would abort the process.
        if any(thread.name == "camera" for thread in threading.enumerate()):
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(leaving.code if isinstance(leaving.code, int) else 0)
        raise


def _run(command: click.Command) -> None:
    try:
        sys.exit(command(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(f"{error.format_message()} (see --help)", error.exit_code)
    except click.Abort:
        sys.exit(130)
    except DoorsightError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or 'a system call failed'}: {error.strerror or error}; check the path and the disk")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in TOOLS_EXTRA:
            raise
        _fail(f"this command needs {error.name}; in Doorsight's checkout, run: pip install '.[tools]'")


def _fail(message: str, status: int = 1) -> None:
    words = (without_secrets(word) for word in message.replace("\n", " ").split(" "))
    click.echo(f"error: {' '.join(words)}", err=True)
    sys.exit(status)
