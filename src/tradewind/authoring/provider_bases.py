"""Bases of providers' operators that wait for work done elsewhere."""

from typing import Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.default_args import with_defaults


class BaseAsyncOperator(BaseOperator):
    """A subclass overrides `aexecute`."""

    is_async = True

    async def aexecute(self, context: Context) -> Any:
        raise NotImplementedError(f"{self.task_type} has no work to do. Give it an async aexecute(self, context).")

    def execute(self, context: Context) -> Any:
        import asyncio

        return asyncio.run(self.aexecute(context))


class ResumableJobMixin:
    """Keeps a remote job's id in the task's state store, so that a retry follows that job instead of starting another.

    A subclass defines submit_job, get_job_status, is_job_active, is_job_succeeded, poll_until_complete and
    get_job_result.
    """

    external_id_key = "remote_job_id"

    @with_defaults
    def __init__(self, *, durable: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.durable = durable

    def execute_resumable(self: Any, context: Context) -> Any:
        store = context.get("task_state_store") if self.durable else None
        if store is not None and (job_id := store.get(self.external_id_key)):
            status = self.get_job_status(job_id, context)
            self.log.info("An earlier try started the job %s, whose status is %s.", job_id, status)
            if self.is_job_active(status):
                # Operators count on this for a job that they did not start in this try.
                return self.poll_until_complete(job_id, context)
            if self.is_job_succeeded(status):
                return self.get_job_result(job_id, context)
        job_id = self.submit_job(context)
        if store is not None and job_id is not None:
            store.set(self.external_id_key, job_id)
        self.poll_until_complete(job_id, context)
        return self.get_job_result(job_id, context)
