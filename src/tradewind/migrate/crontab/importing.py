"""Writes the DAG files, once for each job however often it is asked."""

import contextlib
import os
import re
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Literal, NamedTuple

from tradewind.config.discovery import python_files
from tradewind.config.sensitive import Sensitivity
from tradewind.migrate.crontab.dag_files import Mark, dag_file, digest, mark_of, marks_in, name_for
from tradewind.migrate.crontab.notes import URL_THAT_GRANTS_ACCESS, notes_on
from tradewind.migrate.crontab.reading import Job, Refusal, read_jobs, seems_to_name_users
from tradewind.migrate.crontab.sources import Source
from tradewind.model.calendar_spec import CalendarRule, Crontab
from tradewind.model.errors import ScheduleError, TradewindError
from tradewind.model.secrets import VariableRecord
from tradewind.model.zones import zone_named
from tradewind.schedules.calendars.rule_ticks import RuleTicks
from tradewind.services import variables
from tradewind.services.installation import Installation

_NEVER_SECRET = ("HOME", "MAILFROM", "MAILTO", "PATH", "SHELL")
_NAMED_LIKE_A_SECRET = re.compile(r"pass(?!file|enger)|(^|_)(pw|auth|sk|pat)(_|$)|key$|webhook", re.IGNORECASE)


class Result(NamedTuple):
    source: str
    line: int
    status: Literal["imported", "would import", "already imported", "left out", "failed"]
    notes: list[str]
    dag_id: str = ""
    file: str = ""
    times: str = ""
    next_run: datetime | None = None


class CrontabImport:
    def __init__(self, installation: Installation, *, zone: str | None, is_system: bool | None, dry_run: bool) -> None:
        self._installation, self._is_system, self._dry_run = installation, is_system, dry_run
        self._zone = None if zone is None else str(zone_named(zone))
        self._folder = installation.settings.dags_folder
        self._sensitivity = Sensitivity(installation.settings)
        self._earlier: dict[str, list[tuple[Mark, str]]] = {}
        with installation.store.read() as transaction:
            # Also those whose file is gone: a new DAG of that id would take over their history, and not start paused.
            self._taken = set(transaction.dags.ids())
        for path in python_files(self._folder, installation.settings, None):
            with contextlib.suppress(OSError):
                content = Path(path).read_bytes()
                self._taken.update(map(bytes.decode, re.findall(rb"\bcron_\w+", content)))
                for mark in marks_in(content):
                    self._earlier.setdefault(mark.job, []).append((mark, path))

    def take(self, source: Source) -> list[Result]:
        is_system = source.is_system if self._is_system is None else self._is_system
        if is_system is None and (is_system := seems_to_name_users(source)):
            self._installation.notify(
                f"Reading {source.name} as a system crontab, as its jobs name users. If they do not, give --no-system."
            )
        results: list[Result] = []
        unmatched: list[tuple[Job, str, Mark, datetime]] = []
        for job in read_jobs(source, is_system=bool(is_system)):
            if isinstance(job, Refusal):
                results.append(Result(source.name, job.line, "failed" if job.is_fault else "left out", [job.reason]))
                continue
            try:
                zone = str(zone_named(job.env["CRON_TZ"])) if job.env.get("CRON_TZ") else self._default_zone()
            except ScheduleError as error:
                results.append(Result(source.name, job.line, "failed", [f"CRON_TZ: {error}"]))
                continue
            if not (tick := RuleTicks(CalendarRule(Crontab(job.times)), zone).after(datetime.now(UTC))):
                results.append(Result(source.name, job.line, "left out", ["No such day exists, so it never runs."]))
                continue
            tick, mark = tick.astimezone(zone_named(zone)), mark_of(job, zone, self._plain_env(job), source.name)
            if path := self._claim(job, mark, "settings"):
                results.append(_known(source, job, path, self._changed_secrets(job)))
            else:
                unmatched.append((job, zone, mark, tick))
        # Only now, so that a job that is there twice with different settings finds its own file first.
        for job, zone, mark, tick in unmatched:
            if path := self._claim(job, mark, "source"):
                notes = [f"Its environment or zone has changed since. Edit {path}, or remove it and import again."]
                results.append(_known(source, job, path, notes))
            else:
                results.append(self._write(source, job, zone, mark, tick))
        return sorted(results, key=lambda each: each.line)

    def files_without_a_line(self, source: Source) -> list[str]:
        """Those that came from this crontab, whose line has been edited or removed since. Ask after `take`."""
        return sorted(path for mark, path in chain(*self._earlier.values()) if mark.source == digest(source.name))

    def _default_zone(self) -> str:
        if self._zone is None:
            self._zone = _machine_zone()
        return self._zone

    def _claim(self, job: Job, mark: Mark, alike_in: str) -> str | None:
        """The file of an earlier import. Each stands for one line, as a line that is there twice runs twice."""
        earlier = self._earlier.get(mark.job, [])
        for each, path in earlier:
            if getattr(each, alike_in) == getattr(mark, alike_in) and each.may_be_of(job.user):
                earlier.remove((each, path))
                return path
        return None

    def _plain_env(self, job: Job) -> dict[str, str]:
        def is_secret(name: str, value: str) -> bool:
            is_named_so = self._sensitivity.is_secret_setting("", name.lower(), value)
            looks_so = is_named_so or _NAMED_LIKE_A_SECRET.search(name) or URL_THAT_GRANTS_ACCESS.match(value)
            return bool(value and name not in _NEVER_SECRET and looks_so)

        return {name: value for name, value in job.env.items() if not is_secret(name, value)}

    def _write(self, source: Source, job: Job, zone: str, mark: Mark, tick: datetime) -> Result:
        env, notes = self._plain_env(job), list(notes_on(job, zone))
        secret_env = {name: self._keep_secret(name, value) for name, value in job.env.items() if name not in env}
        notes += [f"{name} is kept out of the file, in the variable {key}." for name, key in secret_env.items()]
        for dag_id in _numbered(name_for(job.command), self._taken):
            path = self._folder / f"{dag_id}.py"
            self._taken.add(dag_id)
            if not os.path.lexists(path):
                break
        if not self._dry_run:
            _write_new(path, dag_file(dag_id, job, zone, env, secret_env, source.name, mark))
        status: Literal["would import", "imported"] = "would import" if self._dry_run else "imported"
        return Result(source.name, job.line, status, notes, dag_id, str(path), job.times, tick)

    @cached_property
    def _variables(self) -> dict[str, str]:
        return {each.key: each.value for each in variables.stored_variables(self._installation)}

    def _changed_secrets(self, job: Job) -> list[str]:
        return [
            f"No variable holds this value of {name}. If it is new, run `tradewind variables set`."
            for name in sorted(job.env.keys() - self._plain_env(job).keys())
            if job.env[name] not in self._variables.values()
        ]

    def _keep_secret(self, name: str, value: str) -> str:
        """Gives the key of a variable that holds it. With "secret" in its key, a variable's value is never shown."""
        held = self._variables
        base = "cron_secret_" + re.sub(r"[^a-z0-9]+", "_", name.lower())[:100]
        key = next(_numbered(base, {key for key in held if held[key] != value}))
        if key not in held and not self._dry_run:
            variables.set_variable(self._installation, VariableRecord(key, value, f"{name}, from a crontab"))
        held[key] = value
        return key


def _known(source: Source, job: Job, path: str, notes: list[str]) -> Result:
    return Result(source.name, job.line, "already imported", notes, Path(path).stem, path, job.times)


def _numbered(name: str, taken: Container[str]) -> Iterator[str]:
    return (each for each in chain([name], (f"{name}_{number}" for number in count(2))) if each not in taken)


def _write_new(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        try:
            file.write(text)
            file.flush()
        except OSError:
            # Half a file would pass for an imported job.
            path.unlink()
            raise


def _machine_zone() -> str:
    """The one that cron goes by, which the TZ of this shell has no say in."""
    for name in (os.path.realpath("/etc/localtime").partition("/zoneinfo/")[2], _text_of(Path("/etc/timezone"))):
        if name:
            with contextlib.suppress(ScheduleError):
                return str(zone_named(re.sub(r"^(posix/|Etc/(?=UTC$))", "", name)))
    if not os.path.exists("/etc/localtime"):
        return "UTC"
    raise TradewindError("The name of this machine's time zone cannot be found. Give --timezone.")


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8").strip() if path.is_file() else ""
