"""For install.sh: sets top-level keys in a settings file, and leaves its other lines as they are.

Usage: set_keys.py FILE, with `key=text` or `key` (for true) on standard input, each ended by a NUL.
"""

import json
import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

from doorsight.base.files import replacing
from doorsight.errors import DoorsightError
from doorsight.settings import load_doors


def with_key(text: str, key: str, value: str | bool) -> str:
    """In place of the key's line, or of the comment that shows it, or else before the first table."""
    table = re.search(r"(?m)^\s*\[+[\w\"' .-]+\]", text)
    head, tables = (text[: table.start()], text[table.start() :]) if table else (text, "")
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    for pattern in (rf"(?m)^[ \t]*{key}[ \t]*=.*$", rf"(?m)^# {key} = .*$"):
        if old := re.search(pattern, head):
            return head[: old.start()] + line + head[old.end() :] + tables
    return f"{head.rstrip()}\n{line}\n{tables}"


def set_keys(path: Path, pairs: list[str]) -> None:
    text = path.read_text("utf-8-sig")
    for key, given, value in (pair.partition("=") for pair in pairs):
        text = with_key(text, key, value if given else True)
    tomllib.loads(text)
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")
        load_doors(scratch, {}, {})
        shutil.copymode(path, scratch)
        os.chown(scratch, path.stat().st_uid, path.stat().st_gid)


if __name__ == "__main__":
    try:
        set_keys(Path(sys.argv[1]).resolve(), sys.stdin.buffer.read().decode().split("\0")[:-1])
    except (DoorsightError, OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        sys.exit(f"error: cannot change {sys.argv[1]} ({error}); it is as it was, so edit it by hand")
