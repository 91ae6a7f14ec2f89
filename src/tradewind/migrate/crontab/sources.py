"""Where a crontab comes from: the user's own, standard input, a file, or a folder such as /etc/cron.d."""

import io
import os
import pwd
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from tradewind.model.errors import TradewindError

_MAX_BYTES = 1 << 20
# Cron passes over any other, such as a package's `.dpkg-old`.
_is_read_by_cron = re.compile(r"[A-Za-z0-9_-]+").fullmatch


class Source(NamedTuple):
    name: str
    lines: list[str]
    # Whether its jobs have a user field, if its place tells.
    is_system: bool | None = None
    # Whose it is, if that is known.
    owner: str | None = None


def sources_at(place: str | None, notify: Callable[[str], None]) -> list[Source]:
    if place is None:
        return [_own_crontab()]
    if place == "-":
        return [Source("standard input", _lines(sys.stdin.buffer, "Standard input"))]
    path = Path(os.path.abspath(os.path.expanduser(place)))
    if not path.is_dir():
        return [_from_file(path)]
    sources = []
    for file in sorted(path.iterdir()):
        if file.is_file() and (_is_read_by_cron(file.name) or _is_spool(path)):
            sources.append(_from_file(file))
        elif not file.name.startswith("."):
            notify(f"{file} is left out, as cron does not read it either.")
    return sources


def _is_spool(folder: Path) -> bool:
    return folder.parts[-2:] in (("cron", "crontabs"), ("spool", "cron"), ("cron", "tabs"), ("at", "tabs"))


def _from_file(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            lines = _lines(file, str(path))
    except OSError as error:
        raise TradewindError(f"Cannot read {path}: {error.strerror}.") from None
    if lines[0].startswith("#!") and re.fullmatch(r"cron\.(hourly|daily|weekly|monthly)", path.parent.name):
        raise TradewindError(f"{path} is a script, not a crontab. The line in /etc/crontab that runs it is the job.")
    if _is_spool(path.parent):
        return Source(str(path), lines, False, path.name)
    is_system = path.parent.name == "cron.d" or path.parts[-2:] == ("etc", "crontab")
    return Source(str(path), lines, is_system or None)


def _own_crontab() -> Source:
    try:
        done = subprocess.run(["crontab", "-l"], capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise TradewindError("There is no `crontab` command here. Give the crontab as a file.") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip().rstrip(".")
        raise TradewindError(f"`crontab -l` failed: {said}. Give a file, such as /etc/crontab.")
    owner = pwd.getpwuid(os.getuid()).pw_name
    return Source(f"the crontab of {owner}", _lines(io.BytesIO(done.stdout), "The crontab"), False, owner)


def _lines(file: IO[bytes], name: str) -> list[str]:
    content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise TradewindError(f"{name} is larger than {_MAX_BYTES >> 20} MiB, so it is hardly a crontab.")
    if b"\0" in content:
        raise TradewindError(f"{name} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return re.split(r"\r\n|\r|\n", content.decode("utf-8-sig", "surrogateescape"))
