"""A task's template fields. They are not stored, so a worker renders them on request, from the file as it is now."""

import asyncio
import threading
import uuid

from msgspec.structs import replace

from tradewind.model.errors import TradewindError
from tradewind.model.runs import Run, TaskInstance
from tradewind.scheduler.consultations import own_parents, render_fields
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag
from tradewind.services.trials import check_index, imagined_instance
from tradewind.worker.messages import Rendered, TaskJob
from tradewind.worker.messages import RenderedField as RenderedField

# Each costs an interpreter, and a server may be asked for many at once.
_PLACES = threading.BoundedSemaphore(2)
_PATIENCE_SECONDS = 30


def rendered_fields(
    installation: Installation, dag: KnownDag, run: Run, task_id: str, map_index: int
) -> list[RenderedField]:
    """With stars for secrets. The task need not have run, and the run may be an imagined one."""
    check_index(installation, dag, run, task_id, map_index)
    instance = _instance(installation, dag, run, task_id, map_index)
    job = TaskJob(uuid.uuid4().hex, run, instance, dag.record.fileloc)

    async def ask() -> Rendered:
        with own_parents(installation.settings) as parents:
            return await render_fields(job, parents, installation.store, installation.settings)

    if not _PLACES.acquire(timeout=_PATIENCE_SECONDS):
        raise TradewindError("Too many tasks are being rendered at once. Ask again in a moment.")
    try:
        rendered = asyncio.run(ask())
    finally:
        _PLACES.release()
    if rendered.fault:
        raise TradewindError(f"The fields of {task_id} cannot be rendered. {rendered.fault}")
    return rendered.fields


def _instance(installation: Installation, dag: KnownDag, run: Run, task_id: str, map_index: int) -> TaskInstance:
    with installation.store.read() as transaction:
        for stored in transaction.runs.instances(run.dag_id, run.run_id, [task_id]):
            if stored.map_index == map_index and stored.try_number:
                return replace(stored, deferral=None)
    return imagined_instance(run, dag.task(task_id), map_index)
