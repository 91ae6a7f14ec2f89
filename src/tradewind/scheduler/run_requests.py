"""Runs that a task asks for, and the check of a run's conf that every trigger shares."""

import uuid
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.engine import run_rows, triggering
from tradewind.engine.core import Engine
from tradewind.engine.dialects import ambient_dialect
from tradewind.engine.turn import Turn
from tradewind.model.calls import Triggered, TriggerRun
from tradewind.model.dag_spec import DagSpec
from tradewind.model.errors import NotFoundError, TradewindError, did_you_mean
from tradewind.model.states import FAILED_TASK_STATES
from tradewind.scheduler.leader import policy_from
from tradewind.scheduler.leadership import tell_leader
from tradewind.store.journal import Journal
from tradewind.store.store import Store
from tradewind.worker.messages import Wake


def check_conf(spec: DagSpec, conf: dict[str, Any] | None, settings: Settings) -> None:
    """Refuse a conf that the DAG's params do not allow, before it makes a run that can only fail."""
    given = (conf or {}) if settings.dag_run_conf_overrides_params else {}
    for name, param in spec.params.items():
        if name not in given and param.default is None:
            raise TradewindError(f"The param {name!r} of {spec.dag_id} has no default. Give it in the run's conf.")
        if param.schema:
            import jsonschema

            value = given[name] if name in given else msgspec.json.decode(param.default or "null")
            try:
                jsonschema.validate(value, param.schema, format_checker=jsonschema.FormatChecker())
            except (jsonschema.ValidationError, jsonschema.SchemaError) as error:
                raise TradewindError(f"The param {name!r} of {spec.dag_id} is not valid: {error.message}.") from None


def trigger_for_task(store: Store, settings: Settings, call: TriggerRun) -> Triggered:
    with store.write() as transaction:
        snapshot = next(iter(transaction.snapshots([call.dag_id])), None)
        if snapshot is None or not snapshot.record.present:
            hint = did_you_mean(call.dag_id, transaction.dags.ids()) if snapshot is None else " Its file does not load."
            raise NotFoundError(f"There is no DAG {call.dag_id!r}.{hint}")
        check_conf(snapshot.spec, call.conf, settings)
        policy = policy_from(settings, AirflowHome(settings))
        ambient = ambient_dialect(policy.ambient_dialect, transaction.dags.dialects_shown_by_files())
        journal = Journal(transaction, datetime.now(UTC))
        turn = Turn(journal.now, journal, journal.changes)
        dag = Engine(replace(policy, ambient_dialect=ambient), lambda: uuid.uuid4().hex).load(turn, snapshot)
        try:
            run, _ = triggering.trigger(
                turn,
                dag,
                requested_at=call.requested_at,
                logical_date=call.logical_date,
                run_id=call.run_id,
                conf=call.conf,
                parent=call.parent,
            )
        except triggering.RunExistsError as clash:
            run = clash.run
            if run.request_id == call.request_id or call.reset == "nothing":
                return Triggered(run, already_existed=run.request_id != call.request_id)
            instances = turn.history.instances(run.dag_id, run.run_id)
            again = [each for each in instances if call.reset == "all_tasks" or each.state in FAILED_TASK_STATES]
            run_rows.clear(turn, run, dag.graph, again)
        run.request_id, run.is_awaited = call.request_id, call.is_awaited
        turn.changes.save_run(run)
        journal.flush()
        transaction.head.announce([call.dag_id])
    tell_leader(settings.home, Wake())
    return Triggered(run, already_existed=False)
