"""Executes a DAG file to learn what DAGs it makes."""

import faulthandler
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from tradewind.authoring import local_settings
from tradewind.authoring.collection import collecting
from tradewind.authoring.dag import DAG
from tradewind.authoring.masking import redact_text
from tradewind.authoring.modules import users_folders
from tradewind.authoring.runtime import use_runtime
from tradewind.authoring.specs import describe
from tradewind.authoring.time_limits import raising_after
from tradewind.config.settings import Settings
from tradewind.model.dag_files import DagFile, FoundDag, ParsedFile
from tradewind.model.dag_spec import DagSpec
from tradewind.model.errors import TradewindError
from tradewind.model.schedule_spec import CustomSchedule
from tradewind.model.states import Dialect
from tradewind.schedules.timing import Timing
from tradewind.schedules.validity import check_can_fire, is_commonplace
from tradewind.worker import logs, user_code
from tradewind.worker.alarms import GRACE_SECONDS
from tradewind.worker.digests import digest_of_file
from tradewind.worker.link import Link
from tradewind.worker.load_errors import ImportTimeout, describe_failure
from tradewind.worker.loading import load_policies
from tradewind.worker.messages import Parsed, ParseJob, ParseLimit, as_line, storable
from tradewind.worker.observer import Observer
from tradewind.worker.ownership import is_users

_MAX_ERROR_CHARACTERS = 20_000
_MAX_DAGS_BYTES = 256 << 20


def parse(job: ParseJob, link: Link, settings: Settings) -> None:
    logs.redirect_output(os.open(os.devnull, os.O_WRONLY))
    stack_file = os.open(job.stack_file, os.O_WRONLY)
    faulthandler.enable(stack_file)
    _exit_after(settings.dagbag_import_timeout, stack_file)
    use_runtime(link)
    _report_forks_and_exits()

    def limit_with_policies(observer: Observer) -> float:
        seconds = load_policies(job.path, observer.watching_within)
        if seconds != settings.dagbag_import_timeout:
            _exit_after(seconds, stack_file)
            link.tell(ParseLimit(seconds))
        return seconds

    link.tell(Parsed(examine(job, settings, limit_with_policies)))


def examine(job: ParseJob, settings: Settings, find_limit: Callable[[Observer], float]) -> ParsedFile:
    observer, timed_out = Observer(settings), False
    # Also where there is none yet, so that adding one has every file parsed again.
    policy_files = [f"{folder}/{local_settings.MODULE}.py" for folder in users_folders(settings)]
    sources = {path: digest_of_file(path) for path in (*policy_files, job.path)}
    try:
        seconds = find_limit(observer)
        with raising_after(seconds, ImportTimeout(seconds)):
            found, errors = _dags_and_errors(job, observer)
    except BaseException as error:
        timed_out = isinstance(error, ImportTimeout)
        found, errors = [], [describe_failure(error)]
    file = DagFile(
        path=job.path,
        sources=sources | user_code.loaded_sources,
        error=storable(redact_text("\n".join(errors)), _MAX_ERROR_CHARACTERS) if errors else None,
        timed_out=timed_out,
        reads_outside_data=observer.reads_outside_data,
        libraries=tuple(sorted(observer.libraries)),
        parsed_at=datetime.now(UTC),
    )
    return ParsedFile(file, found)


def _dags_and_errors(job: ParseJob, observer: Observer) -> tuple[list[FoundDag], list[str]]:
    """A fault in one DAG leaves the file's others standing."""
    found, errors = [], []
    with collecting(job.path, dialects={}, fallback=job.fallback_dialect) as collection:
        with observer.watching():
            module = user_code.execute_file(job.path, is_for_parsing=True)
        for dag in collection.dags(module):
            try:
                if local_settings.admits(dag):
                    spec = _spec_of(dag, job.path)
                    found.append(tried_out(FoundDag(spec, dag.definition_line), job.fallback_dialect))
            except Exception as error:
                errors.append(f'  File "{job.path}", line {dag.definition_line}\n{describe_failure(error)}')
    if len(msgspec.json.encode(found)) > _MAX_DAGS_BYTES:
        raise TradewindError(
            f"The file's DAGs are larger than {_MAX_DAGS_BYTES >> 20} MiB as they are stored. Split the file, "
            "and keep data out of params and doc_md."
        )
    return found, errors


def _spec_of(dag: DAG, path: str) -> DagSpec:
    spec = describe(dag)
    if not isinstance(schedule := spec.timing.schedule, CustomSchedule):
        return spec
    # Imported here, as few DAGs have a timetable of their own.
    from tradewind.worker.timetables import revision_of

    return replace(spec, timing=replace(spec.timing, schedule=replace(schedule, revision=revision_of(dag, path))))


def _exit_after(seconds: float, stack_file: int) -> None:
    """This works where no exception can be raised, as in a C loop, and if the scheduler has died meanwhile."""
    faulthandler.cancel_dump_traceback_later()
    if seconds:
        faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=stack_file)


def tried_out(found: FoundDag, fallback: Dialect) -> FoundDag:
    """Try here, where a failure is this file's alone, what the scheduler will do with the spec."""
    msgspec.json.decode(as_line(found), type=FoundDag)
    check_can_fire(found.spec.timing, found.spec.file_dialect, datetime.now(UTC))
    timing = Timing(found.spec.timing, found.spec.file_dialect or fallback)
    if not (timing.is_custom or is_commonplace(found.spec.timing)):
        timing.next_run(None, datetime.now(UTC))
    return found


def _report_forks_and_exits() -> None:
    """Turn the two ways of leaving that give no traceback into exceptions, which name their line."""
    fork, exit_at_once, pid = os.fork, os._exit, os.getpid()

    def checked_fork() -> int:
        # A library's fork, as multiprocessing's, never returns into the file.
        if is_users(sys._getframe(1).f_code.co_filename):
            raise TradewindError("The file forks while it is loaded, which is done for every task. Move it into one.")
        return fork()

    def checked_exit(status: int) -> Any:
        if os.getpid() == pid and is_users(sys._getframe(1).f_code.co_filename):
            raise SystemExit(status)
        exit_at_once(status)

    os.fork, os._exit = checked_fork, checked_exit
