"""Runs that a task asks for."""

from datetime import UTC, datetime

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.engine import run_rows, triggering
from tradewind.engine.dialects import GUESS, ambient_dialect, known_dialect
from tradewind.model.calls import Triggered, TriggerRun
from tradewind.model.errors import NotFoundError, did_you_mean
from tradewind.model.schedule_spec import CustomSchedule
from tradewind.model.states import FAILED_TASK_STATES, Dialect, RunType
from tradewind.model.timetables import ManualDates, TimetableQuestion
from tradewind.model.timing import ManualRun
from tradewind.scheduler.decisions import take_up
from tradewind.scheduler.leader import policy_from
from tradewind.scheduler.leadership import tell_leader
from tradewind.scheduler.run_conf import check_conf
from tradewind.store.journal import Journal
from tradewind.store.store import Store
from tradewind.worker.messages import Wake


def question_before(store: Store, settings: Settings, call: TriggerRun) -> TimetableQuestion | None:
    """What the DAG's timetable has to say before the run can be made, if it is a custom one."""
    with store.read() as transaction:
        for record, spec in transaction.dags.with_specs([call.dag_id]):
            if record.present and isinstance(spec.timing.schedule, CustomSchedule):
                ambient = ambient_dialect(AirflowHome(settings).dialect, transaction.dags.dialects_shown_by_files())
                about = ManualDates(call.logical_date, call.requested_at)
                return TimetableQuestion(call.dag_id, record.fileloc, known_dialect(record, ambient) or GUESS, about)
    return None


def trigger_for_task(store: Store, settings: Settings, call: TriggerRun, manual: ManualRun | None = None) -> Triggered:
    with store.write() as transaction:
        record = transaction.dags.record(call.dag_id)
        if record is None or not record.present:
            hint = did_you_mean(call.dag_id, transaction.dags.ids()) if record is None else " Its file does not load."
            raise NotFoundError(f"There is no DAG {call.dag_id!r}.{hint}")
        journal = Journal(transaction, datetime.now(UTC))
        _, turn, _, dag = take_up(transaction, journal, policy_from(settings, AirflowHome(settings)), call.dag_id)
        check_conf(dag.graph.spec, call.conf, settings)
        try:
            run, _ = triggering.trigger(
                turn,
                dag,
                requested_at=call.requested_at,
                logical_date=call.logical_date,
                run_id=call.run_id,
                conf=call.conf,
                parent=call.parent,
                manual=manual,
                run_type=RunType.OPERATOR_TRIGGERED
                if call.is_by_operator and dag.dialect is Dialect.AIRFLOW_3
                else RunType.MANUAL,
            )
            run.conf_secrets = call.conf_secrets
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
