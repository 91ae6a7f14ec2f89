"""Runs callbacks: those of a task after its outcome is reported, and those that get a process of their own."""

import contextlib
import faulthandler
import logging
import os
import time
from collections.abc import Iterator

from tradewind.authoring.callbacks import run_callback
from tradewind.authoring.runtime import Runtime, use_runtime
from tradewind.authoring.time_limits import raising_after
from tradewind.config import archives
from tradewind.config.settings import Settings
from tradewind.model.callbacks import Callback
from tradewind.model.calls import EndedTry
from tradewind.model.runs import TaskKey
from tradewind.worker import logs
from tradewind.worker.alarms import CALLBACK_SECONDS, GRACE_SECONDS
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.link import Link, TaskRuntime
from tradewind.worker.load_errors import describe_failure
from tradewind.worker.loading import load_dag
from tradewind.worker.messages import CallbackJob, CallbackTaken, TaskJob

_UPDATE_SECONDS = 15

log = logging.getLogger("tradewind.callback")


class CallbackTimeout(BaseException):
    pass


@contextlib.contextmanager
def calling_back(link: Link) -> Iterator[None]:
    """No leader watches a callback, so it keeps its own time limit. Its errors are logged and change nothing."""
    link.is_worth_waiting = lambda: True
    faulthandler.dump_traceback_later(CALLBACK_SECONDS + GRACE_SECONDS, exit=True, file=2)
    try:
        with raising_after(CALLBACK_SECONDS, CallbackTimeout(f"Callbacks may take {CALLBACK_SECONDS} s.")):
            yield
    except BaseException as error:
        log.error("A callback did not finish.\n%s", describe_failure(error))
    logs.flush_output()


def run_callback_job(job: CallbackJob, link: Link, settings: Settings) -> None:
    callback = job.callback
    _await_file(callback.fileloc)
    if AttemptFiles(settings.home.callbacks).claim(callback.id) is None:
        return
    link.tell(CallbackTaken(callback.id))
    try:
        output = logs.open_log(_log_of(callback, settings))
    except OSError:
        # On a full disk the alert matters more than its log.
        output = os.open(os.devnull, os.O_WRONLY)
    logs.redirect_output(output)
    use_runtime(_runtime_of(job, link))
    with calling_back(link):
        log.info("Calling back for %s of %s: %s", callback.run_id, callback.dag_id, callback.occasion.replace("_", " "))
        if callback.deferral:
            # Imported here, as asyncio would make every fork dearer.
            from tradewind.worker.trigger_host import kill_trigger

            kill_trigger(job, settings)
        else:
            dag = load_dag(callback.fileloc, callback.dag_id, job.run.dialect, task_id=None)
            run_callback(dag, callback, job.run, job.instance, job.causes)


def _runtime_of(job: CallbackJob, link: Link) -> Runtime:
    """What it pushes goes to the task whose context it gets."""
    callback, instance = job.callback, job.instance
    if instance is None or callback.task_id is None or callback.deferral:
        return link
    runtime = TaskRuntime(link, TaskJob(callback.id, job.run, instance, callback.fileloc))
    runtime.go_on_after(EndedTry(instance.key, callback.try_number, ended_by=callback.created_at))
    return runtime


def _await_file(path: str) -> None:
    """A callback has one chance, and its folder may be in the middle of an update."""
    # Tasks fork from the same parent, and have no use for it.
    from tradewind.config.open_writes import is_being_written

    deadline = time.monotonic() + _UPDATE_SECONDS
    while (not archives.exists(path) or is_being_written(path)) and time.monotonic() < deadline:
        time.sleep(0.1)


def _log_of(callback: Callback, settings: Settings) -> str:
    if callback.task_id and callback.occasion.startswith("task_"):
        key = TaskKey(callback.dag_id, callback.run_id, callback.task_id, callback.map_index)
        return logs.log_path(settings.home.logs, key, callback.try_number)
    return logs.callback_log_path(settings.home.logs, callback.dag_id, callback.run_id)
