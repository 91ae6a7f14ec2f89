"""Runs one attempt of a task, in a process of its own, with a fresh execution of its DAG file."""

import atexit
import contextlib
import ctypes
import faulthandler
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from tradewind.authoring.exceptions import AirflowTaskTerminated, AirflowTaskTimeout
from tradewind.authoring.execution import execute_task, render_task
from tradewind.authoring.masking import redact, redact_line
from tradewind.authoring.runtime import use_runtime
from tradewind.authoring.time_limits import raising_after, set_handler
from tradewind.config.home import Home
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model import shortages
from tradewind.model.calls import EndedTry, Seal
from tradewind.model.runs import NOT_MAPPED, Outcome, Result
from tradewind.worker import logs, masked_output, permits, user_code
from tradewind.worker.attempt_files import AttemptFiles, Claim
from tradewind.worker.callback import calling_back
from tradewind.worker.family import ATTEMPT_VARIABLE, POLL_SECONDS, Family
from tradewind.worker.link import Link, TaskRuntime
from tradewind.worker.load_errors import describe_failure
from tradewind.worker.loading import load_dag
from tradewind.worker.messages import AttemptEnded, TaskJob, storable

_MAX_REASON_CHARACTERS = 2_000
_PR_SET_CHILD_SUBREAPER = 36
_SHORTAGE_SECONDS = 1

log = logging.getLogger("tradewind.task")


def run_attempt(job: TaskJob, link: Link, settings: Settings) -> None:
    home = Home(settings.home.root, Path(job.station)) if job.station else settings.home
    files, claim = AttemptFiles(home.attempts), None
    if job.station:
        link.serve_attempt(job.attempt_id, home)
    if job.trial:
        os.environ.update(job.trial.environment)
    else:
        claim = files.claim(job.attempt_id) if not job.is_guarded or permits.enlist(home, job.attempt_id) else None
        if claim is None:
            return
        link.is_worth_waiting = lambda: files.is_claimed(job.attempt_id)
    attempt = _Attempt(job, link, claim, settings, home)
    outcome = attempt.run()
    is_saved = claim is None or files.try_saving_outcome(job.attempt_id, outcome)
    link.tell(AttemptEnded(job.attempt_id, outcome))
    if attempt.afterwards:
        set_handler(signal.SIGTERM, signal.SIG_DFL)
        attempt.runtime.go_on_after(EndedTry(job.instance.key, job.instance.try_number, job.attempt_id))
        attempt.call_back()
    # On a full disk only this process keeps the outcome, until it is committed and its claim is removed.
    while not is_saved:
        time.sleep(_SHORTAGE_SECONDS)
        if not files.is_claimed(job.attempt_id):
            return
        is_saved = files.try_saving_outcome(job.attempt_id, outcome)
        link.tell(AttemptEnded(job.attempt_id, outcome))


class _SealedElsewhere(Cipher):
    """A Celery worker has no key."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def seal(self, text: str) -> str:
        return self._link.ask(Seal(text))


class _Attempt:
    def __init__(self, job: TaskJob, link: Link, claim: Claim | None, settings: Settings, home: Home) -> None:
        # The callbacks and email of the try's end.
        self.afterwards: list[Callable[[], None]] = []
        self._job = job
        self._claim = claim
        self._settings = settings
        self._home = home
        self._cipher = _SealedElsewhere(link) if job.station else None
        self._link = link
        self.runtime = TaskRuntime(link, job)
        self._pid = os.getpid()
        self._was_cut_short = self._has_loaded = False

    def run(self) -> Outcome:
        job, started_at = self._job, datetime.now(UTC)
        os.environ[ATTEMPT_VARIABLE] = job.attempt_id
        use_runtime(self.runtime)
        set_handler(signal.SIGTERM, self._on_terminate)
        try:
            outcome = self._load_and_execute()
            set_handler(signal.SIGTERM, signal.SIG_IGN)
        except BaseException as error:
            set_handler(signal.SIGTERM, signal.SIG_IGN)
            log.error("The task could not be run.\n%s", describe_failure(error))
            outcome = Outcome(result=Result.FAILED, reason=f"{type(error).__name__}: {error}")
            if not (self._has_loaded or self._was_cut_short):
                is_missing = isinstance(error, FileNotFoundError) and error.filename == job.fileloc
                outcome.failed_sources = user_code.loaded_sources | ({job.fileloc: ""} if is_missing else {})
        if os.getpid() != self._pid:
            # A fork that the task made has fallen through to here. Only the original may report.
            logs.flush_output()
            os._exit(0 if outcome.result is Result.SUCCESS else 1)
        # Libraries send what they have buffered here, and downstream tasks may count on it.
        atexit._run_exitfuncs()
        if self._was_cut_short and outcome.result is not Result.SUCCESS:
            family = Family(job.attempt_id, self._pid, self._settings.killed_task_cleanup_time)
            while family.press():
                time.sleep(POLL_SECONDS)
        if job.calls_back_first and self.afterwards:
            self._call_back_first()
        outcome.reason = outcome.reason and storable(redact_line(outcome.reason), _MAX_REASON_CHARACTERS)
        outcome.label = outcome.label and redact_line(outcome.label)
        outcome.xcoms, outcome.started_at, outcome.ended_at = self.runtime.pushed, started_at, datetime.now(UTC)
        if not (job.trial and job.trial.render_only):
            log.info("The attempt ended: %s", outcome.result.replace("_", " "))
        logs.flush_output()
        masked_output.catch_up()
        return outcome

    def call_back(self) -> None:
        afterwards, self.afterwards = self.afterwards, []
        with calling_back(self._link):
            for work in afterwards:
                work()

    def _call_back_first(self) -> None:
        """The outcome is not saved yet, so the task's deadline and a TERM must not end this process."""
        if self._claim:
            self._claim.set_deadline(None)
        with contextlib.suppress(AirflowTaskTerminated):
            set_handler(signal.SIGTERM, self._on_terminate)
            try:
                self.call_back()
            finally:
                set_handler(signal.SIGTERM, signal.SIG_IGN)
        if os.getpid() != self._pid:
            os._exit(0)
        faulthandler.cancel_dump_traceback_later()

    def _load_and_execute(self) -> Outcome:
        job, instance, settings = self._job, self._job.instance, self._settings
        try:
            if job.station:
                logs.redirect_output(logs.open_log(AttemptFiles(self._home.attempts).log_path(job.attempt_id)))
            elif not job.trial:
                path = logs.log_path(settings.home.logs, instance.key, instance.try_number)
                logs.redirect_output(logs.open_log(path))
        except OSError as error:
            if not shortages.is_shortage(error):
                raise
            # It is started again as soon as it has reported.
            time.sleep(_SHORTAGE_SECONDS)
            return Outcome(result=Result.NEVER_STARTED, reason=shortages.describe(error))
        masked_output.start_on_first_secret()
        faulthandler.enable(2)
        if not (job.trial and job.trial.render_only):
            self._log_start()
        dag = load_dag(job.fileloc, instance.dag_id, job.run.dialect, instance.task_id, self._time_limit)
        task, self._has_loaded = dag.get_task(instance.task_id), True
        params = job.trial.params if job.trial else None
        if job.trial and job.trial.render_only:
            for field, value in render_task(task, job.run, instance, extra_params=params).items():
                print(f"{field}: {redact(value, field)}")
            return Outcome(result=Result.SUCCESS)
        return execute_task(
            task,
            job.run,
            instance,
            time_limit=self._execution_timeout,
            test_mode=bool(job.trial),
            extra_params=params,
            afterwards=self.afterwards,
            cipher=self._cipher,
        )

    def _log_start(self) -> None:
        instance = self._job.instance
        index = "" if instance.map_index == NOT_MAPPED else f"[{instance.map_index}]"
        verb = "Resuming" if instance.deferral or instance.reschedules else "Starting"
        tries = max(instance.max_tries + 1, instance.try_number)
        log.info(
            "%s %s%s of %s, run %s, try %d of %d",
            *(verb, instance.task_id, index, instance.dag_id, instance.run_id, instance.try_number, tries),
        )

    def _execution_timeout(self, seconds: float | None) -> contextlib.AbstractContextManager[None]:
        if seconds and sys.platform == "linux":
            # Descendants that lose their parent then stay in our tree, where a timeout finds them.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        return self._time_limit(seconds, AirflowTaskTimeout(f"The task passed its execution_timeout of {seconds} s."))

    @contextlib.contextmanager
    def _time_limit(self, seconds: float | None, error: BaseException) -> Iterator[None]:
        """Raised in here first. The claim holds the deadline too, for the scheduler to enforce from outside."""
        if self._claim and seconds:
            self._claim.set_deadline(seconds)
        try:
            with raising_after(seconds, error):
                yield
        finally:
            self._was_cut_short |= error.__traceback__ is not None
            if self._claim and seconds and not self._was_cut_short:
                self._claim.set_deadline(None)

    def _on_terminate(self, *_: object) -> None:
        if os.getpid() != self._pid:
            # A fork of the task, as in a multiprocessing pool, expects TERM simply to end it.
            set_handler(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        self._was_cut_short = True
        has_lapsed = self._job.is_guarded and permits.Permits(self._home).has_lapsed(self._job.attempt_id)
        raise AirflowTaskTerminated(permits.LAPSED if has_lapsed else "The task received SIGTERM.")
