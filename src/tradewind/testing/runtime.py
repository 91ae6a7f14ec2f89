"""The Runtime of a process that no scheduler started. It reads the real secrets, and changes nothing."""

import logging
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, cast

from tradewind.authoring.dag import DAG
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.runtime import TestOrder
from tradewind.authoring.time_limits import raising_after
from tradewind.config.keys import Cipher
from tradewind.config.settings import current_settings
from tradewind.model import calls
from tradewind.model.calls import AnswerT, Call
from tradewind.model.errors import TradewindError
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.worker.family import ATTEMPT_VARIABLE

if TYPE_CHECKING:
    from tradewind.testing.by_hand import ByHand
    from tradewind.testing.sandbox import Sandbox

log = logging.getLogger("tradewind.testing")


class InProcessRuntime:
    def __init__(self) -> None:
        # What this process has set, or with None deleted.
        self._variables: dict[str, VariableRecord | None] = {}

    @cached_property
    def _sandbox(self) -> "Sandbox":
        # Imported here, as most tests never need a database.
        from tradewind.testing.sandbox import Sandbox

        return Sandbox()

    @property
    def by_hand(self) -> "ByHand":
        from tradewind.testing.by_hand import ByHand

        return ByHand(self._sandbox, self)

    def ask(self, call: Call[AnswerT]) -> AnswerT:
        return cast(AnswerT, self._answer(cast(calls.AnyCall, call)))

    def _answer(self, call: calls.AnyCall) -> object:
        match call:
            case calls.GetVariable(key=key):
                return self._variables[key] if key in self._variables else _stored(call)
            case calls.GetConnection():
                return _stored(call)
            case calls.SetVariable(variable=variable):
                self._keep(variable.key, variable)
                return None
            case calls.DeleteVariable(key=key):
                existed = self._answer(calls.GetVariable(key)) is not None
                self._keep(key, None)
                return existed
        if "_sandbox" not in vars(self):
            raise TradewindError(f"{type(call).__name__} needs a running task. Try it with dag.test().")
        return self._sandbox.answer(call)

    def _keep(self, key: str, variable: VariableRecord | None) -> None:
        if ATTEMPT_VARIABLE in os.environ and "_sandbox" not in vars(self):
            raise TradewindError("A task's subprocess cannot change a variable. Run `airflow variables set` instead.")
        if not self._variables:
            log.warning("Variables that this process sets are its own. `tradewind variables set` stores one.")
        self._variables[key] = variable

    def test(self, dag: DAG, order: TestOrder) -> DagRun:
        from tradewind.testing.dag_test import run_test

        return run_test(self._sandbox, self, dag, order)

    def cli(self, dag: DAG) -> None:
        from tradewind.testing.dag_cli import run_command

        run_command(dag)

    def time_limit(self, seconds: float | None, error: BaseException) -> AbstractContextManager[None]:
        # Only the main thread gets signals.
        return raising_after(seconds, error) if threading.current_thread() is threading.main_thread() else nullcontext()


def _stored(call: calls.GetVariable | calls.GetConnection) -> VariableRecord | ConnectionRecord | None:
    settings = current_settings()
    own_file = settings.home.state / "tradewind.db"
    url = settings.database_url or f"sqlite:///{own_file}"
    if url.startswith("sqlite:///") and not os.path.exists(url.removeprefix("sqlite:///")):
        return None
    from tradewind.store.database import Database
    from tradewind.store.secrets import Secrets

    # Not a Store, which would create or migrate the tables.
    database = Database(url)
    try:
        with database.reading() as connection:
            secrets = Secrets(connection, Cipher(settings))
            return (
                secrets.variable(call.key) if isinstance(call, calls.GetVariable) else secrets.connection(call.conn_id)
            )
    finally:
        database.close()


RUNTIME = InProcessRuntime()
