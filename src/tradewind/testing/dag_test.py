"""`dag.test()`."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.masking import redact_text
from tradewind.authoring.runtime import InProcess, TestOrder
from tradewind.authoring.secret_lookup import asking_first
from tradewind.authoring.secrets_backends import LocalFilesystemBackend
from tradewind.authoring.timezone import as_stored, convert_to_utc
from tradewind.config.settings import current_settings
from tradewind.testing.inline_leader import InlineLeader
from tradewind.testing.sandbox import Sandbox
from tradewind.worker.logs import LineFormatter


def run_test(sandbox: Sandbox, runtime: InProcess, dag: DAG, order: TestOrder) -> DagRun:
    pattern = re.compile(order.mark_success_pattern or "")
    marked = tuple(task_id for task_id in dag.task_ids if pattern.fullmatch(task_id))
    files = LocalFilesystemBackend(order.variable_file_path, order.conn_file_path)
    # A file that cannot be read is an error now, before any task has run.
    files.get_variable("")
    files.get_connection("")
    leader = InlineLeader(sandbox, runtime)
    try:
        with asking_first(files), _showing_logs():
            run = sandbox.begin(dag, _instant(order.logical_date), _instant(order.run_after), order.conf, marked)
            return DagRun(leader.see_through(run), dag)
    finally:
        leader.close()
        sandbox.drop_unfinished()


def _instant(moment: datetime | None) -> datetime | None:
    return as_stored(convert_to_utc(moment))


class _MaskingFormatter(LineFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact_text(super().format(record))


@contextmanager
def _showing_logs() -> Iterator[None]:
    """On the standard output, unless the caller, such as pytest, has a place for them."""
    root, handler = logging.getLogger(), logging.StreamHandler(sys.stdout)
    handler.setFormatter(_MaskingFormatter())
    level = root.level
    root.setLevel(min(level, logging.getLevelName(current_settings().logging_level)))
    if not root.handlers:
        root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)
        root.setLevel(level)
