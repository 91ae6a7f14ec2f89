"""The questions that `why` takes: about a DAG, a run, a task, or the whole installation."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from tradewind.config.home import Home
from tradewind.diagnosis import outside
from tradewind.diagnosis.inquiry import Inquiry
from tradewind.diagnosis.machine import shortage_of
from tradewind.diagnosis.tracing import MOST_FOLLOWED, Tracer
from tradewind.engine import holds, silence
from tradewind.engine.asset_queue import Topic, topics_updated_by
from tradewind.engine.dag_state import DagState
from tradewind.engine.tick_waits import by_triggering, wait_of_schedule
from tradewind.model.calls import FindRuns
from tradewind.model.causes import Cause
from tradewind.model.lease import Lease
from tradewind.model.remedies import Remedy
from tradewind.model.runs import Run
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES, RunState, TaskState
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import counted, instant, listed

# Wherever one of these lies behind an open run, only a person can get it going.
_STUCK = frozenset(
    {
        Reason.SET_ASIDE,
        Reason.FILE_MISSING,
        Reason.IMPORT_ERROR,
        Reason.DIALECT_UNKNOWN,
        Reason.TIMETABLE_FAILED,
        Reason.HOLIDAYS_UNKNOWN,
        Reason.POOL_MISSING,
        Reason.SHORTAGE,
        Reason.CIRCLE,
        Reason.FAILED,
        Reason.RUN_FAILED,
        Reason.PAUSED,
        Reason.BACKFILL_PAUSED,
    }
)
# Held by nothing that could end: a limit of 0, a pool that is too small, a past run that lacks the task.
_STUCK_IF_UNHELD = frozenset(
    {
        Reason.MAX_ACTIVE_RUNS,
        Reason.MAX_ACTIVE_TASKS,
        Reason.MAX_ACTIVE_PER_TASK,
        Reason.POOL_FULL,
        Reason.DEPENDS_ON_PAST,
    }
)
_GOOD_ENDS = (TaskState.SUCCESS, TaskState.REMOVED)
_DEEPEST_PRODUCER = 5


class Answers:
    def __init__(
        self, inquiry: Inquiry, home: Home, leader: Lease | None, on_unpause: Callable[[str], str] | None = None
    ) -> None:
        """`on_unpause` says, of a DAG id, what unpausing would start."""
        self._inquiry = inquiry
        self._home = home
        self._leader = leader
        self._has_scheduler = leader is not None and leader.is_scheduler
        self._on_unpause = on_unpause
        self._tracer = Tracer(inquiry, home)
        self._dags_told: set[str] = set()

    def about_dag(self, dag_id: str) -> list[Cause]:
        return self._finished(self._of_dag(self._inquiry.dag(dag_id), 0), needs_scheduler=True)

    def about_run(self, run: Run, task_id: str | None = None, map_index: int | None = None) -> list[Cause]:
        subjects = [Subject(run.dag_id, run.run_id, task_id)]
        is_open = run.state not in FINISHED_RUN_STATES
        if task_id and (instances := self._inquiry.board(run).at((task_id, map_index))):
            instances = [each for each in instances if each.state not in _GOOD_ENDS] or instances
            instances.sort(key=lambda each: not (each.state is TaskState.FAILED or shortage_of(self._home, each)))
            subjects = [Subject(*each.key) for each in instances]
            is_open &= any(each.state not in FINISHED_TASK_STATES for each in instances)
        causes = self._few(subjects, "instance")
        if is_open:
            told = {cause.wait.reason for cause in causes}
            waits = self._inquiry.dag(run.dag_id).holds_on(run.backfill_id)
            causes += [Cause(Subject(run.dag_id), wait) for wait in waits if wait.reason not in told]
        return self._finished(causes, needs_scheduler=is_open and not (run.backfill_id and self._leader))

    def about_all(self) -> list[Cause]:
        """What is overdue or stuck. A DAG that is paused, with no run open, is neither unless it has `max_silence`."""
        inquiry, causes, has_work = self._inquiry, [], False
        inquiry.take_up()
        for _, dag in sorted(inquiry.engine.dags.items()):
            # Each DAG's answer stands by itself.
            self._tracer, self._dags_told = Tracer(inquiry, self._home), set()
            has_work |= (dag.record.present and not dag.record.paused) or bool(dag.walks)
            if silence.overdue(inquiry.turn.now, dag.record, dag.graph.spec):
                causes += self._of_dag(dag, 0)
            elif not dag.record.paused or dag.walks or dag.record.fault or self._open_runs(dag):
                causes += self._stuck_in(dag)
        shown = {inquiry.dag(cause.subject.dag_id).record.fileloc for cause in causes if _lacks_file(cause)}
        causes += [
            Cause(Subject(""), outside.import_error(path, error))
            for path, error in sorted(self._import_errors.items())
            if path not in shown
        ]
        return self._finished(causes, needs_scheduler=has_work)

    def _stuck_in(self, dag: DagState) -> list[Cause]:
        subject, has_runs = Subject(dag.record.dag_id), bool(self._open_runs(dag))
        # A DAG that was removed with nothing left to do is not missed.
        is_retired = not (dag.record.present or has_runs or dag.record.fileloc in self._import_errors)
        of_backfills = list(filter(_is_stuck, self._of_backfills(dag)))
        if hold := dag.hold_on(None):
            is_meant = is_retired or (hold.reason is Reason.PAUSED and not has_runs)
            return ([] if is_meant else [self._held(dag, hold)]) + of_backfills
        behind = [self._tracer.behind(subject, wait) for wait in self._waits_for_next_run(dag)]
        # A run that is due and has no place is overdue, however well those before it are doing.
        causes = [cause for cause in behind if cause.wait.reason is Reason.MAX_ACTIVE_RUNS or _is_stuck(cause)]
        of_runs = (cause for run in self._open_runs(dag) for cause in self._tracer.follow(run))
        causes += islice(filter(_is_stuck, of_runs), MOST_FOLLOWED)
        if not (causes or self._has_scheduler) and (due := self._due_work(dag)):
            causes.append(Cause(subject, due))
        return causes + of_backfills + self._uncovered(dag)

    def _due_work(self, dag: DagState) -> Wait | None:
        turn, zone = self._inquiry.turn, dag.graph.spec.timing.timezone
        if count := sum(active.run.backfill_id is None for active in dag.runs.active.values()):
            return Wait(Reason.READY, f"It has {counted(count, 'open run')} for the scheduler to go on with.")
        if (planned := dag.ticks.coming(turn)) and planned.run_after <= turn.now:
            return Wait(Reason.READY, f"A run has been due since {instant(planned.run_after, zone)}.")
        return Wait(Reason.READY, "Its assets are updated, so a run is due.") if dag.assets.is_due else None

    def _of_dag(self, dag: DagState, depth: int) -> list[Cause]:
        inquiry, dag_id = self._inquiry, dag.record.dag_id
        subject = Subject(dag_id)
        self._dags_told.add(dag_id)
        causes = [self._held(dag, hold) for hold in dag.holds_on(None)]
        if dag.record.draining_since:
            causes.append(Cause(subject, holds.draining(dag.record)))
        is_held = dag.hold_on(None) is not None
        next_waits = list(self._waits_for_next_run(dag)) if dag.record.present and not dag.record.fault else []
        # A run that is due and has no place comes first, with the runs that hold the places under it.
        causes += [self._tracer.behind(subject, wait) for wait in next_waits if wait.reason is Reason.MAX_ACTIVE_RUNS]
        if not is_held:
            causes += self._few(self._open_runs(dag), "open run")
        causes += self._of_backfills(dag)
        for latest in inquiry.transaction.runs.find(FindRuns(dag_id, limit=1)):
            if latest.state is RunState.FAILED:
                found = self._tracer.follow(Subject(dag_id, latest.run_id))
                causes += [cause for cause in found if cause.because or not cause.wait.held_by]
        causes += self._uncovered(dag)
        for wait in next_waits:
            if wait.reason is Reason.ASSET_MISSING:
                causes.append(self._missing_assets(dag, wait, depth))
            elif wait.reason is not Reason.MAX_ACTIVE_RUNS:
                # While the DAG is held, a run that is triggered only joins the queue.
                is_idle = is_held and wait.remedy and wait.remedy.commands and wait.reason not in _STUCK
                causes.append(Cause(subject, replace(wait, remedy=None) if is_idle else wait))
        if not causes:
            causes.append(Cause(subject, self._due_work(dag) or Wait(Reason.READY, "Nothing holds it back.")))
        overdue = silence.overdue(inquiry.turn.now, dag.record, dag.graph.spec)
        return [Cause(subject, overdue, causes)] if overdue else causes

    def _held(self, dag: DagState, hold: Wait) -> Cause:
        if hold.reason is not Reason.PAUSED and (count := len(self._open_runs(dag))):
            hold = replace(hold, message=f"{hold.message} That holds up {counted(count, 'open run')}.")
        return Cause(Subject(dag.record.dag_id), hold)

    def _open_runs(self, dag: DagState) -> list[Subject]:
        """The DAG's own, oldest first, and those in progress before those that wait."""
        runs = self._unfinished.get(dag.record.dag_id, [])
        return [
            Subject(run.dag_id, run.run_id) for run in sorted(runs, key=lambda run: run.run_id not in dag.runs.active)
        ]

    @cached_property
    def _unfinished(self) -> dict[str, list[Run]]:
        by_dag: dict[str, list[Run]] = {}
        for run in sorted(self._inquiry.transaction.runs.unfinished(None), key=lambda r: r.logical_date or r.run_after):
            if run.backfill_id is None:
                by_dag.setdefault(run.dag_id, []).append(run)
        return by_dag

    def _few(self, subjects: list[Subject], noun: str) -> list[Cause]:
        causes, left_out = self._tracer.follow_all(subjects)
        if left_out:
            last = causes[-1].wait
            message = f"{last.message}\nNot shown: {counted(left_out, f'more {noun}')}."
            causes[-1].wait = replace(last, message=message)
        return causes

    def _waits_for_next_run(self, dag: DagState) -> Iterator[Wait]:
        wait = wait_of_schedule(self._inquiry.turn, dag)
        is_due = dag.assets.is_due or (wait is None and dag.ticks.coming(self._inquiry.turn) is not None)
        if is_due and not dag.hold_on_new_runs() and (no_place := dag.wait_for_place(None)):
            yield replace(no_place, message=f"Its next run is due, but {no_place.message}")
        yield from filter(None, (wait, dag.assets.wait()))

    def _of_backfills(self, dag: DagState) -> Iterator[Cause]:
        subject = Subject(dag.record.dag_id)
        for backfill_id, walk in dag.walks.items():
            if hold := dag.hold_on(backfill_id):
                if hold.reason is Reason.BACKFILL_PAUSED:
                    yield Cause(subject, hold)
                continue
            runs = tuple(Subject(run.dag_id, run.run_id) for run in dag.runs.owned_by(backfill_id))
            if not runs and (no_place := dag.wait_for_place(backfill_id)):
                message = f"The backfill {backfill_id} has dates left, but {no_place.message}"
                yield self._tracer.behind(subject, replace(no_place, message=message))
            else:
                done = f"{walk.backfill.finished_runs:,} of {counted(walk.backfill.total_runs, 'run')}"
                message = f"The backfill {backfill_id} has finished {done}."
                yield self._tracer.behind(subject, Wait(Reason.RUNNING, message, held_by=runs))

    def _uncovered(self, dag: DagState) -> list[Cause]:
        ticks = self._inquiry.transaction.runs.uncovered_ticks(dag.record.dag_id)
        causes = [Cause(Subject(tick.dag_id), outside.date_taken(dag, tick)) for tick in ticks[:MOST_FOLLOWED]]
        if earlier := [instant(tick.logical_date) for tick in ticks[MOST_FOLLOWED:]]:
            last = causes[-1].wait
            causes[-1].wait = replace(last, message=f"{last.message}\nThe same befell {listed(earlier)}.")
        return causes

    def _missing_assets(self, dag: DagState, wait: Wait, depth: int) -> Cause:
        missing = dag.assets.missing
        if dag.record.paused:
            wait = replace(wait, message=f"{wait.message} Updates that come while it is paused do not count.")
        producers = [dag_id for dag_id, topics in self._updated_by.items() if topics & missing]
        cause = Cause(Subject(dag.record.dag_id), wait)
        if not producers:
            advice = "No task has that among its outlets. Add it to the task that makes the data, or mend its name."
            cause.wait = replace(wait, remedy=Remedy(advice))
            return cause
        cause.wait = replace(wait, message=f"{wait.message} The update comes from {listed(producers)}.")
        fresh = [dag_id for dag_id in producers if dag_id not in self._dags_told]
        followed = fresh[:MOST_FOLLOWED] if depth < _DEEPEST_PRODUCER else []
        for dag_id in followed:
            cause.because += self._of_dag(self._inquiry.dag(dag_id), depth + 1)
        cause.left_out = len(fresh) - len(followed)
        if not fresh:
            # They wait for each other's updates, or were told above.
            remedy = by_triggering(f"To run {producers[0]} now", self._inquiry.dag(producers[0]).graph.spec)
            cause.wait = replace(cause.wait, remedy=remedy)
        return cause

    @cached_property
    def _updated_by(self) -> dict[str, set[Topic]]:
        """A DAG whose file is gone is among them, as that may be the very cause."""
        found = self._inquiry.transaction.dags.with_specs()
        return {
            spec.dag_id: topics_updated_by(spec.tasks) for _, spec in sorted(found, key=lambda pair: pair[1].dag_id)
        }

    @cached_property
    def _import_errors(self) -> dict[str, str]:
        return {file.path: file.error for file in self._inquiry.transaction.dags.files() if file.error}

    def _finished(self, causes: list[Cause], *, needs_scheduler: bool) -> list[Cause]:
        """Adds what the engine cannot know: why a file does not load, what unpausing starts, and who leads."""
        for cause in (cause for top in causes for _, cause in top.walk()):
            dag_id, wait = cause.subject.dag_id, cause.wait
            if wait.reason is Reason.PAUSED and self._on_unpause:
                cause.wait = replace(wait, message=f"{wait.message} {self._on_unpause(dag_id)}")
            elif wait.reason is Reason.FILE_MISSING:
                path = self._inquiry.dag(dag_id).record.fileloc
                if error := self._import_errors.get(path):
                    cause.wait = outside.import_error(path, error)
        if needs_scheduler and not self._has_scheduler:
            # Before the waits that are only a matter of time, which mean nothing while no one keeps it.
            place = next((place for place, cause in enumerate(causes) if cause.wait.reason not in _STUCK), len(causes))
            causes.insert(place, Cause(Subject(""), holds.NO_SCHEDULER))
        return causes


def _lacks_file(top: Cause) -> bool:
    return any(cause.wait.reason is Reason.FILE_MISSING and cause.subject == top.subject for _, cause in top.walk())


def _is_stuck(top: Cause) -> bool:
    return any(
        wait.reason in _STUCK
        or (wait.reason in _STUCK_IF_UNHELD and not wait.held_by)
        or (wait.reason is Reason.RUN_MISSING and wait.remedy)
        for wait in (cause.wait for _, cause in top.walk())
    )
