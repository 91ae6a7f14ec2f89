"""The ties between DAGs that a partial move cuts, since neither scheduler sees the other's runs."""

from collections.abc import Collection, Iterator

from tradewind.engine.asset_queue import topics_awaited_by, topics_updated_by
from tradewind.model.dag_spec import DagSpec
from tradewind.model.words import listed


def cuts(specs: Collection[DagSpec], here: Collection[str], there: Collection[str]) -> list[str]:
    """`here` and `there` are the ids of the DAGs that Tradewind and Airflow are to run."""
    if not (here and there):
        return []
    sides = dict.fromkeys(there, "Airflow") | dict.fromkeys(here, "Tradewind")
    placed = [spec for spec in specs if spec.dag_id in sides]
    found = [*(cut for spec in placed for cut in _of_tasks(spec, sides)), *_of_assets(placed, sides)]
    if unread := sorted(set(there) - {spec.dag_id for spec in specs}):
        found.append(f"Any tie of {listed(unread)} (Airflow) is unknown, as no file here makes them.")
    return found


def _of_tasks(spec: DagSpec, sides: dict[str, str]) -> Iterator[str]:
    side = sides[spec.dag_id]
    for task in spec.tasks:
        if link := task.link:
            verb = "waits for" if link.kind == "sensor" else "triggers"
            if link.dag_id is None:
                yield f"{spec.dag_id}.{task.task_id} ({side}) {verb} a DAG that is named only when it runs."
            elif sides.get(link.dag_id, side) != side:
                yield f"{spec.dag_id}.{task.task_id} ({side}) {verb} {link.dag_id} ({sides[link.dag_id]})."


def _of_assets(specs: list[DagSpec], sides: dict[str, str]) -> Iterator[str]:
    producers = [(spec.dag_id, topics) for spec in specs if (topics := topics_updated_by(spec.tasks))]
    for consumer in specs:
        side, awaited = sides[consumer.dag_id], topics_awaited_by(consumer.asset_condition)
        for dag_id, topics in producers if awaited else ():
            if sides[dag_id] != side and (names := sorted({name for _, name in topics & awaited})):
                producer = f"{dag_id} ({sides[dag_id]})"
                yield f"{consumer.dag_id} ({side}) is scheduled on {listed(names)}, which {producer} updates."
