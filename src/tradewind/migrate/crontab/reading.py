"""The jobs of a crontab, read as Debian's cron reads them."""

import contextlib
import pwd
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from tradewind.migrate.crontab.sources import Source
from tradewind.model.errors import ScheduleError, TradewindError
from tradewind.schedules.crontab_syntax import crontab_times

# Ten times what Debian's cron takes.
_MAX_LINE_CHARACTERS = 10_000
_BLANKS = " \t"
_SETTING = re.compile(r"""("[^"=]+"|'[^'=]+'|[^ \t="']+)[ \t]*=[ \t]*(.*)""")
_JOB = re.compile(r"(@[^ \t]*|[^ \t]+(?:[ \t]+[^ \t]+){4})(?:[ \t]+(.*))?")
_USER_FIELD = re.compile(r"([A-Za-z_][\w.@-]*\$?)[ \t]+(.+)")
# A job or a setting that is switched off, or the legend of the fields. None of them describes the job below it.
_NO_DESCRIPTION = re.compile(r"([\d*][^ \t]*[ \t]+){3}|@\w+[ \t]|(export )?\w+[ \t]*=|m[ \t]+h[ \t]+dom")
_UNDECODED = re.compile("[\udc80-\udcff]")
_REBOOT = (
    "@reboot runs when the machine starts, which is no time that a schedule can name. Leave it in cron, or make it "
    "a systemd service."
)


class Job(NamedTuple):
    line: int
    times: str
    user: str | None
    command: str
    stdin: str
    env: dict[str, str]
    description: str


class Refusal(NamedTuple):
    line: int
    reason: str
    # Otherwise the line is right, and has no like here.
    is_fault: bool = True


def read_jobs(source: Source, *, is_system: bool) -> Iterator[Job | Refusal]:
    env: dict[str, str] = {}
    comment: list[str] = []
    for number, whole in enumerate(source.lines, 1):
        line = whole.lstrip(_BLANKS)
        if line.startswith("#"):
            words = _UNDECODED.sub("\ufffd", line[:_MAX_LINE_CHARACTERS]).strip("#-=* \t")
            comment = [] if _NO_DESCRIPTION.match(line.lstrip("# \t")) else [*comment[-20:], words]
            continue
        try:
            if len(line) > _MAX_LINE_CHARACTERS:
                raise TradewindError("It is too long for cron. Put the command in a script.")
            if _UNDECODED.search(line):
                raise TradewindError("It is not UTF-8 text. Save the crontab as UTF-8.")
            if setting := _SETTING.fullmatch(line):
                # A copy, as a setting holds only for the jobs below it.
                env = env | {setting[1].strip("\"'"): _value(setting[2])}
            elif line.split()[:1] == ["@reboot"]:
                yield Refusal(number, _REBOOT, is_fault=False)
            elif line.strip():
                times, user, text = _fields(line, is_system)
                description = " ".join(" ".join(comment).split())
                yield Job(number, times, user or source.owner, *_command_and_input(text), env, description)
        except TradewindError as error:
            yield Refusal(number, str(error))
        comment = []


def _value(text: str) -> str:
    """Nothing in it is expanded, and a `#` begins no comment."""
    text = text.rstrip(_BLANKS)
    if not text.startswith(("'", '"')):
        return text
    if text.find(text[0], 1) != len(text) - 1:
        raise TradewindError("A value that begins with a quote must end with its next one. The jobs below lack it.")
    return text[1:-1]


def _fields(line: str, is_system: bool) -> tuple[str, str | None, str]:
    if re.match(r"export[ \t]+\w+=", line):
        raise TradewindError("Cron knows no `export`. Write NAME=value. The jobs below lack this setting.")
    if not (found := _JOB.fullmatch(line)):
        raise TradewindError("It is neither NAME=value nor five time fields and a command.")
    times, rest = " ".join(re.split(r"[ \t]+", found[1])), found[2] or ""
    crontab_times(times)
    if not rest.strip():
        raise TradewindError("It has no command.")
    if re.match(r"[*?](/\d+)?[ \t]", rest):
        raise TradewindError("It has a sixth time field. Cron takes five, and knows no seconds or years.")
    if not is_system:
        return times, None, rest
    if not (fields := _USER_FIELD.fullmatch(rest)) or not fields[2].strip():
        raise TradewindError("In a system crontab a user's name and then a command follow the times.")
    return times, fields[1], fields[2]


def _command_and_input(text: str) -> tuple[str, str]:
    """The first bare % ends the command, and each later one ends a line of its input."""
    if not text.rstrip(_BLANKS).endswith("\\") and not re.search(r"(?<!\\)(\\\\)*%", text):
        text = text.rstrip(_BLANKS)
    parts = re.fullmatch(r"((?:\\.?|[^%\\])*+)%?(.*)", text)
    assert parts
    stdin = re.sub(r"\\.|%", lambda found: {"%": "\n", r"\%": "%"}.get(found[0], found[0]), parts[2])
    if stdin and not stdin.endswith("\n"):
        stdin += "\n"
    return re.sub(r"\\([%\\])", r"\1", parts[1]), stdin


def seems_to_name_users(source: Source) -> bool:
    """For a crontab whose place does not tell: each command begins like a user field, and one does for certain."""
    commands = []
    for line in source.lines:
        with contextlib.suppress(ScheduleError):
            if found := _JOB.fullmatch(line.lstrip(_BLANKS)[:_MAX_LINE_CHARACTERS]):
                crontab_times(found[1])
                commands.append(found[2] or "")
    return all(map(_USER_FIELD.fullmatch, filter(None, commands))) and any(map(begins_with_a_user, commands))


def begins_with_a_user(command: str) -> bool:
    fields = _USER_FIELD.fullmatch(command)
    return bool(fields and is_user(fields[1]) and not shutil.which(fields[1]))


def is_user(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return False
    return True
