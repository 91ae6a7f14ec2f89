"""The real leader, engine and store, on a virtual clock, with a make-believe machine in place of processes."""

import itertools
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from tradewind.engine import run_rows, triggering
from tradewind.engine.core import Engine
from tradewind.engine.turn import Policy, Turn
from tradewind.model.backfills import Backfill, BackfillOrder
from tradewind.model.calls import FindRuns
from tradewind.model.dag_files import DagFile, FoundDag, ParsedFile
from tradewind.model.dag_spec import DagSpec, RetryPolicy, TaskSpec
from tradewind.model.dags import Pool
from tradewind.model.runs import Outcome, Result
from tradewind.model.schedule_spec import CronSchedule, NoSchedule, OnceSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.scheduler.catalog import record_files
from tradewind.scheduler.leader import Leader, Workers
from tradewind.store.journal import Journal
from tradewind.store.store import Store

SUCCESS, FAILURE, SKIP = (Outcome(result=result) for result in (Result.SUCCESS, Result.FAILED, Result.SKIPPED))


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


NOON = at("2024-03-05T12:00")
ONCE = TimingSpec(OnceSchedule(), start_date=at("2024-01-01"))
UNSCHEDULED = TimingSpec(NoSchedule())


def daily(start="2024-03-01", **more):
    return TimingSpec(CronSchedule("0 0 * * *"), start_date=at(start), **more)


def task(task_id, after="", retries=0, **more):
    more.setdefault("retry", RetryPolicy(retries, 0))
    return TaskSpec(task_id, "Operator", upstream=tuple(after.split()), **more)


def dag(*tasks, dag_id="d", timing=ONCE, **more):
    more = {"file_dialect": Dialect.AIRFLOW_2, "paused_at_creation": False} | more
    return DagSpec(dag_id, timing, tasks, **more)


def name_of(instance):
    return instance.task_id + (f"[{instance.map_index}]" if instance.map_index >= 0 else "")


class NoAirflow:
    def may_have_run(self, dag_id):
        return False


class Machine:
    """What outlives a scheduler: the files in `attempts/`, and the processes."""

    def __init__(self):
        self.offers = set()
        self.running = {}
        self.outcomes = {}
        self.stopped = set()
        # Every start there has been: the DAG id, run id, task and try.
        self.history = []
        self.claimed = set()
        self.callbacks = []
        self.triggers = {}
        self.leader = None

    def offer(self, attempt_id):
        self.offers.add(attempt_id)

    def start(self, start):
        self.offers.remove(start.attempt_id)
        assert start.attempt_id not in self.claimed, "an attempt started twice"
        assert start.instance.key not in {each.key for each in self.running.values()}, "two live attempts of one task"
        self.claimed.add(start.attempt_id)
        self.running[start.attempt_id] = instance = replace(start.instance)
        self.history.append((instance.dag_id, instance.run_id, name_of(instance), instance.try_number))

    def stop(self, attempt_id):
        self.stopped.add(attempt_id)

    def forget(self, attempt_id):
        self.outcomes.pop(attempt_id, None)

    def adopt(self, live):
        self.offers.clear()
        for attempt_id in live.keys() - self.running.keys():
            assert attempt_id in self.outcomes or attempt_id not in self.claimed, "an outcome was lost"
            self.leader.attempt_ended(attempt_id, self.outcomes.get(attempt_id, Outcome(result=Result.NEVER_STARTED)))

    def end(self, attempt_id, outcome):
        del self.running[attempt_id]
        self.outcomes[attempt_id] = outcome
        self.leader.attempt_ended(attempt_id, outcome)

    def call_back(self, callback):
        if callback not in self.callbacks:
            self.callbacks.append(callback)
        self.leader.callback_taken(callback.id)

    def watch(self, deferrals, *, is_complete):
        kept = {} if is_complete else self.triggers
        self.triggers = {key: each for key, each in (kept | deferrals).items() if each}


class World:
    def __init__(self, folder, url=None):
        self.store = Store(url or f"sqlite:///{folder / 'tradewind.db'}", folder)
        self.now = NOON
        self.policy = Policy()
        self.machine = Machine()
        self.next_step = None
        self._ids = (f"{number:032x}" for number in itertools.count())
        self.restart()

    def restart(self, **policy):
        self.policy = replace(self.policy, **policy)
        machine, store = self.machine, self.store_of_leader()
        machine.leader = self.leader = Leader(store, 0, Workers(*[machine] * 3), self.policy, 128, self._ids.__next__)

    def store_of_leader(self):
        return self.store

    def save(self, *specs):
        """As if each DAG's file were saved, and the scheduler took that up."""
        files = [
            ParsedFile(DagFile(path=f"/{spec.dag_id}.py", sources={}, parsed_at=self.now), [FoundDag(spec, 1)])
            for spec in specs
        ]
        with self.store.write() as transaction:
            record_files(transaction, files, [], NoAirflow())
        return self.settle()

    def remove(self, dag_id="d"):
        with self.store.write() as transaction:
            record_files(transaction, [], [f"/{dag_id}.py"], NoAirflow())
        return self.settle()

    def settle(self):
        """Step until nothing more happens at this instant."""
        for _ in range(1000):
            self.next_step = self.leader.step(lambda: self.now)
            if not self.leader.has_unrecorded and (self.next_step is None or self.next_step > self.now):
                return self
        raise AssertionError("the engine never comes to rest")

    def wait(self, until=None, **duration):
        """Let time pass, with a step at each alarm on the way."""
        end = at(until) if until else self.now + timedelta(**duration)
        while self.next_step and self.next_step <= end:
            self.now = self.next_step
            self.settle()
        self.now = end
        return self

    @property
    def running(self):
        return sorted(map(name_of, self.machine.running.values()))

    def end(self, name, outcome=SUCCESS, **fields):
        """End the oldest attempt of that task."""
        attempt_id = next(key for key, each in self.machine.running.items() if name_of(each) == name)
        self.machine.end(attempt_id, replace(outcome, **fields))
        return self.settle()

    def drain(self, outcome_of=lambda instance: SUCCESS):
        while self.machine.running:
            attempt_id, instance = next(iter(self.machine.running.items()))
            self.machine.end(attempt_id, outcome_of(instance))
            self.settle()
        return self

    @contextmanager
    def command(self, dag_id="d"):
        """A write by someone other than the leader, as the command line makes it."""
        with self.store.write() as transaction:
            journal = Journal(transaction, self.now)
            turn = Turn(self.now, journal, journal.changes)
            yield (
                transaction,
                turn,
                Engine(self.policy, self._ids.__next__).load(turn, transaction.snapshots([dag_id])[0]),
            )
            journal.flush()
            transaction.head.announce([dag_id])
        self.settle()

    def trigger(self, date=None, dag_id="d", run_id=None):
        with self.command(dag_id) as (_, turn, state):
            triggering.trigger(turn, state, requested_at=self.now, logical_date=date and at(date), run_id=run_id)
        return self

    def pause(self, paused=True, dag_id="d"):
        with self.command(dag_id) as (_, turn, state):
            state.set_paused(turn, paused)
        return self

    def clear(self, *names, run=-1, dag_id="d"):
        run = self.runs(dag_id)[run]
        with self.command(dag_id) as (_, turn, state):
            instances = turn.history.instances(dag_id, run.run_id)
            run_rows.clear(
                turn, run, state.graph, [each for each in instances if {name_of(each), each.task_id} & {*names}]
            )
        return self

    def backfill(self, start, end, dag_id="d", **order):
        with self.command(dag_id) as (transaction, _, state):
            backfill = Backfill(
                id=transaction.backfills.next_id(),
                dag_id=dag_id,
                order=BackfillOrder(start=at(start), end=at(end), **order),
                dag_version=state.record.version,
                dialect=state.dialect,
                total_runs=0,
                created_at=self.now,
            )
            transaction.backfills.add(backfill)
        return backfill.id

    def backfill_state(self, backfill_id):
        with self.store.read() as transaction:
            return transaction.backfills.with_id(backfill_id).state

    def set_pool(self, name, slots, **more):
        with self.store.write() as transaction:
            transaction.pools.set(Pool(name, slots, **more))
            transaction.head.announce()
        return self.settle()

    def runs(self, dag_id="d"):
        """Oldest first."""
        with self.store.read() as transaction:
            return transaction.runs.find(FindRuns(dag_id))[::-1]

    def dates(self, dag_id="d"):
        return [f"{run.logical_date:%m-%dT%H:%M}".removesuffix("T00:00") for run in self.runs(dag_id)]

    def instances(self, run=-1, dag_id="d"):
        run_id = self.runs(dag_id)[run].run_id
        with self.store.read() as transaction:
            return {name_of(each): each for each in transaction.runs.instances(dag_id, run_id)}

    def states(self, run=-1, dag_id="d"):
        return {name: instance.state for name, instance in self.instances(run, dag_id).items()}

    def why(self, name=None, run=-1, dag_id="d"):
        """Why the task does not start or, with none named, why the DAG makes no run. Asked of a fresh engine."""
        with self.store.read() as transaction:
            journal = Journal(transaction, self.now, writes=False)
            turn, engine = Turn(self.now, journal, journal.changes), Engine(self.policy, self._ids.__next__)
            for snapshot in transaction.snapshots():
                engine.load(turn, snapshot).admit_waiting(turn, None)
            engine.set_pools(transaction.pools.all(128))
            if name is None:
                return engine.dags[dag_id].wait_for_tick(turn)
            return engine.wait_of_task(turn, self.runs(dag_id)[run], self.instances(run, dag_id)[name])
