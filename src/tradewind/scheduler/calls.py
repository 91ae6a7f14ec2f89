"""Carries out what users' code asks of the installation."""

import asyncio
import os
from datetime import UTC, datetime
from typing import assert_never

import msgspec

from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model import calls
from tradewind.model.errors import TradewindError
from tradewind.scheduler.late_xcoms import push_late
from tradewind.scheduler.run_requests import question_before, trigger_for_task
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.worker.messages import Answer, Question


class Calls:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._cipher = Cipher(settings)

    async def answer(self, question: Question) -> Answer:
        """Raises StoreError, after which the task asks again. Any other error is the answer."""
        call = question.call
        try:
            return _answer(await self._trigger(call) if isinstance(call, calls.TriggerRun) else self.carry_out(call))
        except Exception as error:
            return _refusal(error)

    def answer_now(self, call: calls.AnyCall) -> Answer:
        """As `answer`, for a thread that has no event loop."""
        try:
            return _answer(
                asyncio.run(self._trigger(call)) if isinstance(call, calls.TriggerRun) else self.carry_out(call)
            )
        except Exception as error:
            return _refusal(error)

    async def _trigger(self, call: calls.TriggerRun) -> calls.Triggered:
        store, settings, manual = self._store, self._settings, None
        if question := question_before(store, settings, call):
            # Imported here, as a consultation has calls of its own answered.
            from tradewind.scheduler.consultations import require_answer

            manual = (await require_answer(question, store, settings)).manual
        # As in Airflow, a timetable does not name a run that a task asks for.
        return trigger_for_task(store, settings, call, manual and msgspec.structs.replace(manual, run_id=None))

    def carry_out(self, call: calls.AnyCall) -> object:
        store = self._store
        match call:
            case calls.PushXCom():
                raise TradewindError("An XCom can be pushed only inside a running task.")
            case calls.PushLateXCom():
                return push_late(store, call)
            case calls.TriggerRun():
                return trigger_for_task(store, self._settings, call)
            case calls.Seal():
                return self._cipher.seal(call.text)
            case calls.SetVariable():
                self._cipher.ready()
                with store.write() as transaction:
                    transaction.secrets(self._cipher).set_variable(call.variable)
                return None
            case calls.DeleteVariable():
                with store.write() as transaction:
                    return transaction.secrets(self._cipher).delete_variable(call.key)
            case calls.SetState():
                with store.write() as transaction:
                    transaction.kept_state.set(call)
                return None
            case calls.DeleteState():
                with store.write() as transaction:
                    transaction.kept_state.delete(call)
                return None
        with store.read() as transaction:
            match call:
                case calls.PullXComs():
                    return transaction.xcoms.pull(call)
                case calls.PullItem():
                    return store.map_sources.item(transaction.connection, call)
                case calls.FindIndexesWithResults():
                    return store.map_sources.indexes_with_results(transaction.connection, call)
                case calls.FindRuns():
                    return transaction.runs.find(call)
                case calls.FindTaskInstances():
                    return transaction.runs.instances(call.dag_id, call.run_id, call.task_ids)
                case calls.FindDag():
                    found = transaction.dags.with_specs([call.dag_id])
                    return next(
                        (calls.DagView(spec, row.fileloc, row.paused, row.present) for row, spec in found), None
                    )
                case calls.FindAssetEvents():
                    return transaction.assets.find(call)
                case calls.GetVariable():
                    return transaction.secrets(self._cipher).variable(call.key)
                case calls.GetConnection():
                    return transaction.secrets(self._cipher).connection(call.conn_id)
                case calls.GetState():
                    return transaction.kept_state.get(call, datetime.now(UTC))
                case _:
                    assert_never(call)


def carry_out(store: Store, call: calls.AnyCall) -> object:
    """For a test's own store, under the settings of the moment."""
    return Calls(store, Settings(os.environ)).carry_out(call)


def _answer(value: object) -> Answer:
    return Answer(msgspec.Raw(msgspec.json.encode(value)))


def _refusal(error: Exception) -> Answer:
    if isinstance(error, StoreError):
        raise error
    # What one task asks must never stop the scheduler.
    return Answer(refusal=str(error) or type(error).__name__)
