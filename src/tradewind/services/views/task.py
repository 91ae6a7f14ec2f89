"""One run, and what its tasks have left behind."""

import json
from collections.abc import Collection

from tradewind.model.calls import PullXComs
from tradewind.model.errors import NotFoundError
from tradewind.model.runs import Run, TaskInstance
from tradewind.model.views import AttemptBrief, XComBrief
from tradewind.services.installation import Installation
from tradewind.store.overview import Overview

_XCOM_CHARACTERS = 2000


def instances(installation: Installation, run: Run, task_id: str) -> list[TaskInstance]:
    """By map index. Never empty."""
    with installation.store.read() as transaction:
        found = transaction.runs.instances(run.dag_id, run.run_id, [task_id])
    if not found:
        raise NotFoundError(f"The run {run.run_id} has no task {task_id!r}.")
    return sorted(found, key=lambda each: each.map_index)


def attempts(installation: Installation, run: Run, task_ids: Collection[str]) -> list[AttemptBrief]:
    """Oldest first. A try that was deferred or rescheduled has several."""
    with installation.store.read() as transaction:
        return Overview(transaction.connection).attempts(run.dag_id, run.run_id, task_ids)


def xcoms(installation: Installation, instance: TaskInstance) -> list[XComBrief]:
    with installation.store.read() as transaction:
        return Overview(transaction.connection).xcoms(instance.key, _XCOM_CHARACTERS)


def xcom_json(installation: Installation, instance: TaskInstance, key: str) -> str:
    wanted = PullXComs(
        instance.dag_id, instance.run_id, key, task_ids=(instance.task_id,), map_indexes=(instance.map_index,)
    )
    with installation.store.read() as transaction:
        for found in transaction.xcoms.pull(wanted):
            return found.json
    raise NotFoundError(f"{instance.task_id} has no XCom {key!r} in that run.")


def links(installation: Installation, instance: TaskInstance) -> dict[str, str]:
    """The pages of the service that ran it, by name. Any task can write this XCom, so only web addresses count."""
    try:
        stored = json.loads(xcom_json(installation, instance, "_links"))
    except NotFoundError:
        return {}
    found = stored.items() if isinstance(stored, dict) else ()
    return {name: url for name, url in found if isinstance(url, str) and url.startswith(("https://", "http://"))}
