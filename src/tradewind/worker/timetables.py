"""Answers a question about a custom timetable."""

import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from msgspec.structs import replace

from tradewind.authoring.dag import DAG
from tradewind.authoring.masking import redact_text
from tradewind.authoring.time_limits import raising_after
from tradewind.authoring.timetables.custom import CustomTiming
from tradewind.config.settings import Settings
from tradewind.engine.dialects import GUESS
from tradewind.model.states import Dialect
from tradewind.model.timetables import ManualDates, NextRuns, RunsBetween, TimetableAnswer, TimetableQuestion
from tradewind.model.timing import Interval, PlannedRun
from tradewind.worker import user_code
from tradewind.worker.alarms import consultation_seconds
from tradewind.worker.digests import digest_of
from tradewind.worker.load_errors import describe_failure
from tradewind.worker.loading import load_dag
from tradewind.worker.messages import storable

_MAX_FAULT_CHARACTERS = 4_000


class TimetableTimeout(BaseException):
    """Not an Exception, so that a retry loop in the timetable does not swallow it."""


def answer(question: TimetableQuestion, settings: Settings) -> TimetableAnswer:
    about, dialect, seconds = question.about, question.dialect or GUESS, consultation_seconds(settings)
    late = TimetableTimeout(
        f"It gave no answer in {seconds:g} s. Make it faster, or raise [core] dagbag_import_timeout."
    )
    runs: list[PlannedRun] = []
    in_doubt = False
    try:
        dag = load_dag(question.fileloc, question.dag_id, dialect, task_id=None, limit=raising_after)
        with raising_after(seconds, late):
            timing = dag.custom_timing(dialect)
            if isinstance(about, ManualDates):
                return TimetableAnswer(manual=timing.manual_run(about.logical_date, about.requested_at))
            if question.dialect is None and isinstance(about, NextRuns):
                in_doubt = len({_first(dag, each, about.last) for each in (Dialect.AIRFLOW_2, Dialect.AIRFLOW_3)}) > 1
            # One at a time, so that those before a fault are kept.
            for run in islice(_runs(timing, about), about.most):
                runs.append(run)
    except BaseException as error:
        fault = storable(redact_text(describe_failure(error)), _MAX_FAULT_CHARACTERS)
        return TimetableAnswer(runs=tuple(runs), fault=fault, depends_on_dialect=in_doubt)
    return TimetableAnswer(runs=tuple(runs), depends_on_dialect=in_doubt)


def _runs(timing: CustomTiming, about: NextRuns | RunsBetween) -> Iterator[PlannedRun]:
    if isinstance(about, RunsBetween):
        yield from timing.runs_between(about.start, about.end)
        return
    # Read once, or a timetable that always answers "now" would have a whole batch of runs due.
    now = datetime.now(UTC)
    for run in timing.runs_after(about.last):
        yield run
        if about.until_not_due and run.run_after > now:
            return


def _first(dag: DAG, dialect: Dialect, last: Interval | None) -> PlannedRun | None:
    run = next(dag.custom_timing(dialect).runs_after(last), None)
    return run and replace(run, run_id=None)


def revision_of(dag: DAG, path: str) -> str:
    """Name a custom timetable's code and state, so that an edit of either has its runs planned again."""
    timetable = dag.timetable_of_time
    files = {getattr(sys.modules.get(kind.__module__), "__file__", None) for kind in type(timetable).__mro__}
    # An edit of the DAG's tasks alone must not drop a run that is planned.
    sources = sorted(each for each in user_code.loaded_sources.items() if each[0] != path or path in files)
    state = {
        name: sorted(map(repr, value)) if isinstance(value, set | frozenset) else value
        for name, value in vars(timetable).items()
    }
    return digest_of(re.sub(r" at 0x[0-9a-f]+", "", ascii((sources, state))).encode())
