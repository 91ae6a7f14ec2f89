"""From a run or a task, through whatever it waits for, to the root."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tradewind.config.home import Home
from tradewind.config.logs import remote_logs
from tradewind.config.settings import current_settings
from tradewind.diagnosis import endings, machine, outside, workers
from tradewind.diagnosis.inquiry import Inquiry
from tradewind.engine.dag_state import DagState
from tradewind.engine.past import wait_for_past
from tradewind.model.causes import Cause
from tradewind.model.remedies import Remedy, by_command
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES, RunState, TaskState
from tradewind.model.waits import Reason, Subject, Wait
from tradewind.model.words import instant, span
from tradewind.worker.logs import log_path

# How many of the runs or tasks behind one cause are followed.
MOST_FOLLOWED = 3
# A longer chain of tasks, or of runs, is cut down to its two ends.
_LONGEST_CHAIN = 3
_CHAINS = (Reason.UPSTREAM, Reason.UPSTREAM_FAILED, Reason.SKIPPED, Reason.DEPENDS_ON_PAST)
_DEEPEST = 40
_SENSING = (Reason.RUNNING, Reason.NEXT_POKE, Reason.DEFERRED)
_LOGGED = (*_SENSING, Reason.FAILED, Reason.RETRY_DELAY, Reason.SKIPPED)
_READY = Wait(Reason.READY, "Nothing holds it back. It goes on as soon as the scheduler gets to it.")


class Tracer:
    """It tells each cause once, however many ways lead to it."""

    def __init__(self, inquiry: Inquiry, home: Home) -> None:
        self._inquiry = inquiry
        self._home = home
        self._runs: dict[tuple[str, str], Run] = {}
        self._path: dict[Subject, Wait] = {}
        self._told: set[Subject] = set()

    def follow_all(self, subjects: Sequence[Subject]) -> tuple[list[Cause], int]:
        """The causes of the first few, and how many are left out."""
        causes: list[Cause] = []
        # A circle matters more than anything beside it.
        for place, subject in enumerate(sorted(subjects, key=lambda each: each not in self._path)):
            if len(causes) == MOST_FOLLOWED or len(self._path) > _DEEPEST:
                return causes, len(subjects) - place
            causes += self.follow(subject)
        return causes, 0

    def follow(self, subject: Subject) -> list[Cause]:
        if subject in self._path:
            return [self._circle(subject)]
        if subject in self._told:
            return []
        self._told.add(subject)
        wait = self._path[subject] = self.wait_of(subject)
        try:
            if subject.task_id is None and wait.reason is Reason.RUNNING:
                # A run in progress is explained by its tasks.
                causes, left_out = self.follow_all(wait.held_by)
                if causes and (len(causes) > 1 or left_out):
                    return [Cause(subject, wait, causes, left_out=left_out)]
                return causes
            if wait.reason is Reason.MAX_ACTIVE_RUNS:
                # That is all there is to say of its run, too.
                self._told.add(Subject(subject.dag_id, subject.run_id))
            cause = self._explain(subject, wait)
            only_follows_others = wait.reason in _CHAINS and wait.held_by and not (cause.because or cause.left_out)
            return [] if only_follows_others else [cause]
        finally:
            del self._path[subject]

    def behind(self, subject: Subject, wait: Wait) -> Cause:
        """The wait, with the causes of whatever holds it."""
        causes, left_out = self.follow_all(wait.held_by)
        if wait.remedy and not wait.remedy.commands and any(each.remedy and each.remedy.commands for each in causes):
            # Raising a limit is no cure where what holds it has one.
            wait = replace(wait, remedy=None)
        return Cause(subject, wait, causes, left_out=left_out)

    def _log_of(self, instance: TaskInstance) -> str:
        """Its file, or the command that prints it where logs are kept elsewhere."""
        if not remote_logs(current_settings()):
            return log_path(self._home.logs, instance.key, instance.try_number)
        index = [] if instance.map_index == NOT_MAPPED else ["--map-index", str(instance.map_index)]
        return shlex.join(["tradewind", "tasks", "logs", instance.dag_id, instance.task_id, instance.run_id, *index])

    def _explain(self, subject: Subject, wait: Wait) -> Cause:
        cause = self.behind(subject, self._cut_short(wait))
        if subject.task_id and (instance := self._instance(subject)):
            run = self._run(subject)
            if wait.reason in _LOGGED and instance.try_number and not wait.held_by:
                cause.log = self._log_of(instance)
            if wait.reason in _SENSING:
                for other, missing in outside.awaited_by(self._inquiry, run, instance)[:MOST_FOLLOWED]:
                    cause.because += [self._no_run(other, missing)] if missing else self.follow(other)
            if run.state in FINISHED_RUN_STATES and wait.remedy:
                cause.wait = replace(cause.wait, remedy=self._with_a_place(run, wait.remedy))
        return cause

    def _no_run(self, subject: Subject, missing: Wait) -> Cause:
        dag = self._inquiry.find(subject.dag_id)
        hold = dag and (dag.hold_on_new_runs() or dag.wait_for_place(None))
        return Cause(subject, missing, [self.behind(subject, hold)] if hold else [])

    def _cut_short(self, wait: Wait) -> Wait:
        """Where it waits for a long line of others that only wait in turn, have it wait for the line's far end."""
        passed: set[Subject] = set()
        link = wait
        while link.reason in _CHAINS and link.held_by and link.held_by[0] not in self._told:
            if link.held_by[0] in passed:
                break
            end = link.held_by[0]
            passed.add(end)
            link = self.wait_of(end)
        if len(passed) <= _LONGEST_CHAIN:
            return wait
        message = f"{wait.message} That goes back through {len(passed) - 1:,} tasks in all."
        return replace(wait, message=message, held_by=(end, *wait.held_by[1:]))

    def wait_of(self, subject: Subject) -> Wait:
        inquiry, run = self._inquiry, self._run(subject)
        turn, engine, board = inquiry.turn, inquiry.engine, inquiry.board(run)
        if subject.task_id is None:
            if run.state in FINISHED_RUN_STATES:
                return endings.end_of_run(run, board)
            return engine.wait_of_run(turn, run) or self._in_progress(run)
        instance = self._instance(subject)
        if instance is None:
            is_in_dates = any(task.task_id == subject.task_id for task in inquiry.dag(run.dag_id).graph.tasks_of(run))
            return endings.absence_of_task(run, board, subject.task_id, is_in_dates=is_in_dates)
        if shortage := machine.shortage_of(self._home, instance):
            return shortage
        if instance.state is TaskState.RUNNING:
            began = instance.started_at or turn.now
            how_long = span((turn.now - began).total_seconds())
            return Wait(Reason.RUNNING, f"It has been running for {how_long}, since {instant(began)}.")
        if instance.state in FINISHED_TASK_STATES or run.state in FINISHED_RUN_STATES:
            return self._past_that_ended(run, instance) or endings.end_of_task(board, instance)
        wait = engine.wait_of_task(turn, run, instance) or _READY
        return workers.with_whereabouts(inquiry, instance, wait) if wait.reason is Reason.NO_WORKER else wait

    def _past_that_ended(self, run: Run, instance: TaskInstance) -> Wait | None:
        """A backfill gives a run up where it would wait for ever for an earlier one."""
        inquiry, graph = self._inquiry, self._inquiry.board(run).graph
        task = graph.tasks.get(instance.task_id)
        if instance.state is not None or not (task and task.depends_on_past):
            return None
        past = wait_for_past(
            inquiry.turn.history, run, task, graph, catchup=inquiry.dag(run.dag_id).ticks.timing.catchup
        )
        return past and replace(past.wait, message=f"{past.wait.message} So its run was given up.")

    def _in_progress(self, run: Run) -> Wait:
        """Held by those of its tasks that wait for no other of them, the ones that are not running first."""
        waits = [(subject, wait) for subject, wait in self._waits_in(run) if wait.reason is not Reason.UPSTREAM]
        waits.sort(key=lambda pair: pair[1].reason in (Reason.RUNNING, Reason.READY))
        front = tuple(subject for subject, _ in waits)
        return Wait(Reason.RUNNING, "The run is in progress.", held_by=front) if front else _READY

    def _waits_in(self, run: Run) -> Iterator[tuple[Subject, Wait]]:
        board = self._inquiry.board(run)
        for instance in list(board.values()):
            if instance.state not in FINISHED_TASK_STATES and instance.task_id in board.scope:
                subject = Subject(*instance.key)
                yield subject, self.wait_of(subject)

    def _circle(self, start: Subject) -> Cause:
        members = list(self._path)
        members = members[members.index(start) :]
        # A run stands for its own task, which follows it.
        named = [each for each in members if each.task_id or self._path[each].reason is not Reason.RUNNING]
        names = [each.seen_from(Subject(start.dag_id)) for each in (*named, named[0])]
        message = f"This is a circle, which does not end by itself: {names[0]} waits for "
        message += f"{', which waits for '.join(names[1:])}."
        last = members[-1]
        return Cause(last, Wait(Reason.CIRCLE, message, remedy=self._way_out(members)))

    def _way_out(self, members: list[Subject]) -> Remedy | None:
        for waiter, holder in zip(members, members[1:] + members[:1], strict=True):
            if self._path[waiter].reason is Reason.MAX_ACTIVE_RUNS:
                waiting, holding = self._run(waiter), self._run(holder)
                if _would_give_way(self._inquiry.dag(holder.dag_id), holding, waiting):
                    advice = f"To have {holding.run_id} give up its place to the earlier run"
                    return by_command(advice, "dags requeue", holding.dag_id, holding.run_id)
        limits = (self._path[each] for each in members if self._path[each].reason not in _SENSING)
        by_hand = Remedy("Mark one of these tasks as succeeded or failed, or change what it waits for.")
        return next((wait.remedy for wait in limits if wait.remedy), by_hand)

    def _with_a_place(self, run: Run, remedy: Remedy) -> Remedy:
        """A run that is opened again needs a place, and the runs that wait for it may hold them all."""
        dag = self._inquiry.dag(run.dag_id)
        if remedy.commands and dag.wait_for_place(None):
            for other in (active.run for active in dag.runs.active.values()):
                if _would_give_way(dag, other, run) and any(
                    wait.reason is Reason.DEPENDS_ON_PAST for _, wait in self._waits_in(other)
                ):
                    requeue = by_command("", "dags requeue", other.dag_id, other.run_id)
                    return replace(remedy, commands=remedy.commands + requeue.commands)
        return remedy

    def _run(self, subject: Subject) -> Run:
        key = (subject.dag_id, subject.run_id or "")
        if key not in self._runs:
            run = self._inquiry.transaction.runs.with_id(*key)
            assert run is not None
            self._runs[key] = run
        return self._runs[key]

    def _instance(self, subject: Subject) -> TaskInstance | None:
        indexes = self._inquiry.board(self._run(subject)).by_task.get(subject.task_id or "", {})
        return indexes.get(subject.map_index) or indexes.get(NOT_MAPPED)


def _would_give_way(dag: DagState, holding: Run, waiting: Run) -> bool:
    """Whether, once requeued, the one run would come after the other."""
    active = dag.runs.active.get(holding.run_id)
    is_earlier = (waiting.logical_date or waiting.run_after) < (holding.logical_date or holding.run_after)
    # The DAG's own runs come before a backfill's, unless that one has begun.
    outranks = not holding.backfill_id and waiting.backfill_id and waiting.state is RunState.QUEUED
    return bool(active and not active.live and is_earlier and not outranks)
