"""Copies tasks' logs from Airflow's folder into our log store."""

import json
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from tradewind.config.whole_files import drafting
from tradewind.migrate.airflow.database import View
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.states import Dialect
from tradewind.store.logs.log_store import MAX_PIECE_BYTES, LogStore
from tradewind.worker.logs import folder_of_logs, log_name, writer_link

# Airflow's layout before 2.3, which was the first to note each run's.
_OLDEST_TEMPLATE = "{{ ti.dag_id }}/{{ ti.task_id }}/{{ ts }}/{{ try_number }}.log"
_JSON_LINE = b'{"'
_WRITER = "airflow"
# Fields of Airflow 3's log lines that say where a line is from.
_ORIGIN = frozenset(
    {"timestamp", "level", "event", "logger", "filename", "lineno", "category", "chan", "error_detail"}
    | {"dag_id", "run_id", "task_id", "map_index", "try_number", "ti_id"}
)


class LogCopier:
    def __init__(self, job: Job, view: View, folder: Path) -> None:
        self._job, self._folder = job, folder
        self._store = LogStore(job.installation.settings, job.installation.store)
        self._has_json_lines = view.dialect is Dialect.AIRFLOW_3
        self._templates = {row.id: row.filename for row in view.find("log_template", "id filename")}
        self._fallback = job.origin.setting("logging", "log_filename_template") or _OLDEST_TEMPLATE

    def copy(
        self, run: Run, template_id: int | None, instance: TaskInstance, try_number: int, *, may_replace: bool
    ) -> bool:
        """Says whether Airflow's folder has that log."""
        for template in dict.fromkeys([self._templates.get(template_id, self._fallback), _OLDEST_TEMPLATE]):
            if path := self._path(template, run, instance, try_number):
                break
        else:
            return False
        try:
            # What its trigger said, while it was deferred, is in files beside it.
            parts = [
                path,
                *sorted(each for each in path.parent.iterdir() if each.name.startswith(f"{path.name}.trigger")),
            ]
            name = log_name(instance.key, try_number)
            if not self._job.is_dry:
                self._write(name, parts, may_replace=may_replace)
        except (PermissionError, FileNotFoundError) as error:
            if not str(error.filename).startswith(str(path.parent)):
                raise
            return False
        return True

    def has_unshipped(self, dag_id: str, run_id: str) -> bool:
        """Whether an import from before the remote storage was set has left a log of that run on this machine."""
        if not self._store.is_remote:
            return False
        paths = Path(self._store.local_path(folder_of_logs(dag_id, run_id))).rglob("*.log")
        return any(not os.path.lexists(writer_link(str(path))) for path in paths)

    def _path(self, template: str, run: Run, instance: TaskInstance, try_number: int) -> Path | None:
        try:
            path = Path(os.path.normpath(self._folder / _renderer(template)(_context(run, instance, try_number))))
        except (TemplateError, LookupError, AttributeError, TypeError, ValueError):
            return None
        # A run's id is users' text, and can hold "..".
        return path if path.is_relative_to(self._folder) and os.path.isfile(path) else None

    def _pieces(self, *paths: Path) -> Iterator[bytes]:
        for path in paths:
            with path.open("rb") as file:
                yield from self._read(file)

    def _read(self, file: BinaryIO) -> Iterator[bytes]:
        while piece := file.read(MAX_PIECE_BYTES // 2):
            if self._has_json_lines:
                lines = (piece + file.readline(MAX_PIECE_BYTES)).splitlines(keepends=True)
                piece = b"".join(_as_text(line) if line.startswith(_JSON_LINE) else line for line in lines)
            yield from (piece[start : start + MAX_PIECE_BYTES] for start in range(0, len(piece), MAX_PIECE_BYTES))

    def _write(self, name: str, parts: list[Path], *, may_replace: bool) -> None:
        path = Path(self._store.local_path(name))
        if self._store.is_remote and not path.exists():
            # A stored log only grows, and each of its parts can have grown since an earlier import.
            for part in parts:
                writer, offset = _WRITER if part is parts[0] else digest_of(part.name), 0
                for piece in self._pieces(part):
                    self._store.append(name, writer, offset, piece)
                    offset += len(piece)
            return
        if may_replace or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafting(path, mode=None, is_durable=False, is_only_writer=True) as draft, draft.open("wb") as file:
                file.writelines(self._pieces(*parts))
        if self._store.is_remote:
            self._store.ship(name, is_last=True)


@cache
def _renderer(template: str) -> Callable[[dict[str, Any]], str]:
    if "{{" in template:
        return SandboxedEnvironment(undefined=StrictUndefined).from_string(template).render
    # The other form has Python's braces, and dates as text.
    sandbox = SandboxedEnvironment().from_string("{{ template.format(**values) }}")

    def render(context: dict[str, Any]) -> str:
        values = {name: value.isoformat() if hasattr(value, "isoformat") else value for name, value in context.items()}
        return sandbox.render(template=template, values=values)

    return render


def _context(run: Run, instance: TaskInstance, try_number: int) -> dict[str, Any]:
    date = run.logical_date or run.run_after
    names = instance.key._asdict() | {
        "try_number": try_number,
        "execution_date": date,
        "logical_date": date,
        "data_interval_start": run.interval_start or "",
        "data_interval_end": run.interval_end or "",
    }
    ids = SimpleNamespace(**names)
    return (
        names
        | dict.fromkeys(("ti", "task_instance", "task", "dag", "dag_run"), ids)
        | {
            "ts": date.isoformat(),
            "ts_nodash": f"{date:%Y%m%dT%H%M%S}",
            "ds": f"{date:%Y-%m-%d}",
            "ds_nodash": f"{date:%Y%m%d}",
        }
    )


def _as_text(line: bytes) -> bytes:
    """One of Airflow 3's JSON lines, laid out as ours are. A line of another shape stays as it is."""
    try:
        record = json.loads(line)
        rest = "".join(f" {name}={value!r}" for name, value in record.items() if name not in _ORIGIN)
        lines = [f"[{record['timestamp']}] {str(record.get('level', 'info')).upper()} - {record['event']}{rest}"]
        for error in reversed(record.get("error_detail") or ()):
            lines.append("Traceback (most recent call last):")
            lines += ['  File "{filename}", line {lineno}, in {name}'.format_map(frame) for frame in error["frames"]]
            lines.append(f"{error['exc_type']}: {error['exc_value']}")
    except (ValueError, LookupError, TypeError, RecursionError):
        return line
    return "".join(f"{each}\n" for each in lines).encode(errors="backslashreplace")
