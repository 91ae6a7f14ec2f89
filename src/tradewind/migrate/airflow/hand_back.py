"""Gives DAGs back to Airflow. We never write to its database: a script does, which the user runs with its Python."""

import os
from collections import Counter
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import msgspec

from tradewind.config.keys import Cipher
from tradewind.migrate.airflow.cuts import cuts
from tradewind.migrate.airflow.history import RUN, state_digest
from tradewind.migrate.airflow.importing import only_import
from tradewind.migrate.airflow.named_things import changed_here
from tradewind.model.calls import PullXComs
from tradewind.model.errors import ConflictError, NotFoundError, did_you_mean
from tradewind.model.imports import ImportedDag, ImportMark
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES, TaskState
from tradewind.model.words import listed
from tradewind.services import leading
from tradewind.services.access import audit
from tradewind.services.cleaning import in_batches
from tradewind.services.installation import Installation
from tradewind.store.imports import PastRun
from tradewind.store.transaction import Transaction

_RUNS_PER_READ = 50
_DATA_MARK = "# DATA\n"


class HandedBack(NamedTuple):
    # By DAG id: how many runs the script holds.
    runs: Counter[str]
    # For the user to unpause there: those that were named, or unpaused here.
    active: list[str]
    # The others. One that was drained for this looks like one that is meant to rest.
    resting: list[str]
    warnings: list[str]


def hand_back(installation: Installation, dag_ids: list[str], script: Path) -> HandedBack:
    with only_import(installation):
        leading.record_ended_tasks(installation, None)
        chosen = _chosen(installation, dag_ids)
        try:
            # XComs and confs can hold secrets.
            descriptor = os.open(script, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
        except FileExistsError:
            raise ConflictError(f"{script} exists already. Name another file with --script.") from None
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                were_paused = _let_go(installation, chosen)
                runs = _write(installation, chosen, file)
        except BaseException:
            script.unlink()
            raise
    audit.record_command(installation, "hand-back", listed(chosen))
    resting = [] if dag_ids else [dag_id for dag_id, was_paused in were_paused.items() if was_paused]
    active = [dag_id for dag_id in were_paused if dag_id not in resting]
    return HandedBack(runs, active, resting, _warnings(installation, chosen))


def _chosen(installation: Installation, dag_ids: list[str]) -> list[str]:
    with installation.store.read() as transaction:
        known, imported = transaction.dags.ids(), transaction.imports.dags()
    for dag_id in dag_ids:
        if dag_id not in known:
            raise NotFoundError(f"There is no DAG {dag_id!r}.{did_you_mean(dag_id, known)}")
    switched = [dag_id for dag_id in known if dag_id in imported and imported[dag_id].switched_at]
    if not (dag_ids or switched):
        raise NotFoundError("No DAG is switched from Airflow. Name the DAGs whose runs Airflow should learn of.")
    return sorted(set(dag_ids) or switched)


def _let_go(installation: Installation, dag_ids: list[str]) -> dict[str, bool]:
    """All or none. From here on `unpause` refuses them. Says of each that has a file whether it was paused."""
    with installation.changing(*dag_ids) as transaction:
        for instance in transaction.runs.instances_with_live_attempts(None):
            if instance.dag_id in dag_ids:
                raise ConflictError(
                    f"{instance.task_id} of {instance.dag_id} is running, so nothing was handed back. Run `tradewind "
                    f"dags pause --drain {instance.dag_id}`, and wait for its runs to end."
                )
        for backfill in transaction.backfills.open():
            if backfill.dag_id in dag_ids:
                raise ConflictError(f"{backfill.dag_id} has the open backfill {backfill.id}. Let it end, or cancel it.")
        records = [record for record, _ in transaction.dags.with_specs(dag_ids)]
        were_paused = dict(sorted((record.dag_id, record.paused) for record in records if record.present))
        for record in records:
            record.paused, record.draining_since, record.next_run, record.next_run_basis = True, None, None, None
            transaction.imports.save_dag(ImportedDag(dag_id=record.dag_id))
        transaction.dags.save(records)
    return were_paused


def _write(installation: Installation, dag_ids: list[str], file: TextIO) -> Counter[str]:
    program = resources.files(__package__).joinpath("hand_back_script.txt").read_text(encoding="utf-8")
    file.write(program + _DATA_MARK)
    counts: Counter[str] = Counter()
    with installation.store.read() as transaction:
        waiting = [(dag_id, event.uri) for dag_id, event, is_counted in transaction.assets.waiting() if is_counted]
    for dag_id in dag_ids:
        for run in _runs(installation, dag_id):
            file.write(_line({"run": run}))
            counts[dag_id] += 1
        file.write(_line({"dag": {"dag_id": dag_id, "updated": sorted({uri for of, uri in waiting if of == dag_id})}}))
    file.write(_line({"end": {}}))
    return counts


def _line(entry: dict[str, Any]) -> str:
    """A comment, so that no text in it can be taken for code."""
    return f"# {msgspec.json.encode(entry).decode()}\n"


def _runs(installation: Installation, dag_id: str) -> Iterator[dict[str, Any]]:
    """Those that Tradewind has made or changed."""
    with installation.store.read() as transaction:
        run_ids = transaction.imports.run_ids(dag_id)
    for some in in_batches(run_ids, _RUNS_PER_READ):
        with installation.store.read() as transaction:
            found, marks = transaction.imports.runs(dag_id, some), transaction.imports.marks(RUN, dag_id, some)
            ours = [found[run_id] for run_id in some if run_id in found and _is_ours(found[run_id], marks.get(run_id))]
            entries = [_entry(transaction, past, was_airflows=past.run.run_id in marks) for past in ours]
        yield from entries
        # Airflow finishes these, and the next import must take its word for them.
        unfinished = [
            ImportMark(kind=RUN, dag_id=dag_id, name=past.run.run_id, source="", written=state_digest(past))
            for past in ours
            if past.run.state not in FINISHED_RUN_STATES
        ]
        if unfinished:
            with installation.store.write() as transaction:
                transaction.imports.save_marks(unfinished)


def _is_ours(past: PastRun, mark: ImportMark | None) -> bool:
    return mark is None or not mark.source or mark.written != state_digest(past)


def _entry(transaction: Transaction, past: PastRun, *, was_airflows: bool) -> dict[str, Any]:
    run = past.run
    operators = {task.task_id: task.operator for task in transaction.dags.spec(run.dag_version).tasks}
    tasks = [
        {
            "task_id": each.task_id,
            "map_index": each.map_index,
            # A task that waits without a process begins again there.
            "state": each.state if each.state in (*FINISHED_TASK_STATES, TaskState.UP_FOR_RETRY) else None,
            "try_number": each.try_number,
            "max_tries": each.max_tries + bool(each.deferral or each.reschedules),
            "pool": each.pool,
            "pool_slots": each.pool_slots,
            "operator": operators.get(each.task_id),
            "start_date": each.started_at,
            "end_date": each.ended_at,
            "length": each.output_length if each.map_index < 0 else None,
            "skips": each.skips,
        }
        for each in past.instances
    ]
    xcoms = transaction.xcoms.pull(PullXComs(dag_id=run.dag_id, run_id=run.run_id, key=None, task_ids=None))
    return msgspec.structs.asdict(run) | {"was_airflows": was_airflows, "tasks": tasks, "xcoms": xcoms}


def _warnings(installation: Installation, dag_ids: list[str]) -> list[str]:
    cipher, warnings = Cipher(installation.settings), []
    with installation.store.read() as transaction:
        secrets = transaction.secrets(cipher)
        for kind, things in (
            ("variable", {each.key: each for each in secrets.variables()}),
            ("connection", {each.conn_id: each for each in secrets.connections()}),
        ):
            if changed := changed_here(cipher, transaction.imports.marks(kind), things):
                warnings.append(
                    f"These {kind}s were set here, and the script does not hold them: {listed(changed)}. See "
                    f"`tradewind {kind}s export`."
                )
        dags = [(record, spec) for record, spec in transaction.dags.with_specs() if record.present]
        switched = {dag_id for dag_id, each in transaction.imports.dags().items() if each.switched_at}
        deferred = sorted(transaction.runs.dags_with_deferred_tasks().intersection(dag_ids))
    if deferred:
        warnings.append(f"A task that deferred itself here begins again in Airflow. Look at {listed(deferred)}.")
    here = {record.dag_id for record, _ in dags if record.dag_id in switched or not record.paused}
    there = {record.dag_id for record, _ in dags} - here
    return warnings + [f"Cut: {cut}" for cut in cuts([spec for _, spec in dags], here, there)]
