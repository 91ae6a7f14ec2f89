"""Carries out what users' code asks of the installation."""

import os
from datetime import UTC, datetime
from typing import assert_never

from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings, current_settings
from tradewind.model import calls
from tradewind.model.errors import TradewindError
from tradewind.scheduler.run_requests import trigger_for_task
from tradewind.store.store import Store


def carry_out(store: Store, call: calls.AnyCall) -> object:
    match call:
        case calls.PushXCom():
            raise TradewindError("An XCom can be pushed only inside a running task.")
        case calls.TriggerRun():
            return trigger_for_task(store, Settings(os.environ), call)
        case calls.SetVariable():
            with store.write() as transaction:
                transaction.secrets(_cipher()).set_variable(call.variable)
            return None
        case calls.DeleteVariable():
            with store.write() as transaction:
                return transaction.secrets(_cipher()).delete_variable(call.key)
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
            case calls.FindRuns():
                return transaction.runs.find(call)
            case calls.FindTaskInstances():
                return transaction.runs.instances(call.dag_id, call.run_id, call.task_ids)
            case calls.FindDag():
                found = transaction.dags.with_specs([call.dag_id])
                return next((calls.DagView(spec, row.fileloc, row.paused, row.present) for row, spec in found), None)
            case calls.FindAssetEvents():
                return transaction.assets.find(call)
            case calls.GetVariable():
                return transaction.secrets(_cipher()).variable(call.key)
            case calls.GetConnection():
                return transaction.secrets(_cipher()).connection(call.conn_id)
            case calls.GetState():
                return transaction.kept_state.get(call, datetime.now(UTC))
            case _:
                assert_never(call)


def _cipher() -> Cipher:
    return Cipher(current_settings())
