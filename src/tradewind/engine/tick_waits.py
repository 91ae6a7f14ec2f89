"""The particulars of why a schedule calls for no run now. The scheduler needs only the instant; a person, these."""

from msgspec.structs import replace

from tradewind.engine.dag_state import DagState
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import DagSpec
from tradewind.model.remedies import Remedy, by_command
from tradewind.model.schedule_spec import NoSchedule
from tradewind.model.timing import PlannedRun
from tradewind.model.waits import Reason, Wait
from tradewind.model.words import instant
from tradewind.schedules.dialects import named_schedule


def by_triggering(advice: str, spec: DagSpec) -> Remedy:
    if needed := [name for name, param in spec.params.items() if param.default is None]:
        return Remedy(f"{advice}, trigger it with a conf that gives {', '.join(needed)}.")
    return by_command(advice, "dags trigger", spec.dag_id)


def wait_of_schedule(turn: Turn, dag: DagState) -> Wait | None:
    wait, spec = dag.ticks.wait(turn), dag.graph.spec
    match wait and wait.reason:
        case Reason.NOT_DUE if planned := dag.ticks.coming(turn):
            return _not_due(turn, spec, planned)
        case Reason.NO_MORE_RUNS:
            return _no_more_runs(turn, dag)
        case Reason.DIALECT_UNKNOWN if wait:
            return replace(wait, remedy=by_command("To see both readings and choose", "dags unpause", spec.dag_id))
        case Reason.TIMETABLE_FAILED if wait:
            return replace(wait, remedy=Remedy("Mend the timetable, and the runs that it owes are made."))
        case Reason.HOLIDAYS_UNKNOWN if wait:
            return replace(wait, remedy=Remedy("It goes on once its holidays are known for that year."))
    return wait


def _not_due(turn: Turn, spec: DagSpec, planned: PlannedRun) -> Wait:
    zone, start_date = spec.timing.timezone, spec.timing.start_date
    due = instant(planned.run_after, zone)
    if start_date and start_date > turn.now:
        message = f"Its start_date, {instant(start_date, zone)}, is ahead. Its first run is due at {due}."
        # A run that is triggered before the start date has no tasks.
        remedy = Remedy("To have it run sooner, give it an earlier start_date.")
        return Wait(Reason.START_DATE_AHEAD, message, planned.run_after, remedy=remedy)
    remedy = by_triggering("To run it now as well", spec)
    if planned.logical_date <= turn.now < planned.interval.end:
        dated = instant(planned.logical_date, zone)
        message = f"Its next run is dated {dated}, but starts only when the interval that it covers is over, at {due}."
        return Wait(Reason.INTERVAL_NOT_OVER, message, planned.run_after, remedy=remedy)
    return Wait(Reason.NOT_DUE, f"Its next run is due at {due}.", planned.run_after, remedy=remedy)


def _no_more_runs(turn: Turn, dag: DagState) -> Wait | None:
    spec = dag.graph.spec
    remedy = by_triggering("To run it", spec)
    if isinstance(named_schedule(spec.timing.schedule, dag.dialect), NoSchedule):
        message = "It has no schedule, so it runs only when it is triggered."
        return None if spec.asset_condition else Wait(Reason.NO_SCHEDULE, message, remedy=remedy)
    if (end_date := spec.timing.end_date) and (dag.ticks.timing.is_periodic or end_date < turn.now):
        how = "has passed" if end_date < turn.now else "leaves room for no more runs"
        message = f"Its end_date, {instant(end_date, spec.timing.timezone)}, {how}."
        return Wait(Reason.PAST_END_DATE, message, remedy=Remedy("To have it go on, remove the end_date or move it."))
    return Wait(Reason.NO_MORE_RUNS, f"Its schedule, {dag.ticks.timing.summary}, has no more runs.", remedy=remedy)
