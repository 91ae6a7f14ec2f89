"""Has a worker run users' code for one reply: a custom timetable's dates, the list of plugins, or a task's fields."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from tradewind.config.settings import Settings
from tradewind.model.errors import ScheduleError
from tradewind.model.plugins import PluginReport
from tradewind.model.timetables import TimetableAnswer, TimetableQuestion
from tradewind.scheduler.calls import Calls
from tradewind.scheduler.conversation import give_job
from tradewind.scheduler.parents import Parents
from tradewind.store.store import Store
from tradewind.worker.alarms import longest_consultation_seconds
from tradewind.worker.family import describe_exit
from tradewind.worker.messages import (
    PluginsJob,
    PluginsListed,
    Rendered,
    RenderJob,
    TaskJob,
    TimetableAnswered,
    TimetableJob,
    ToLeader,
)

# After the worker has exited, how long its last message may take to be read.
_DRAIN_SECONDS = 1


@contextmanager
def own_parents(settings: Settings) -> Iterator[Parents]:
    """For whoever has no warm parent at hand. Use it inside the event loop."""
    parents = Parents(settings)
    try:
        yield parents
    finally:
        parents.close()


async def ask_timetable(
    question: TimetableQuestion, parents: Parents, store: Store, settings: Settings
) -> TimetableAnswer:
    reply = await _consult(TimetableJob(question), parents, store, settings)
    return reply.answer if isinstance(reply, TimetableAnswered) else TimetableAnswer(fault=str(reply))


async def require_answer(question: TimetableQuestion, store: Store, settings: Settings) -> TimetableAnswer:
    """A whole answer, or an error."""
    with own_parents(settings) as parents:
        answer = await ask_timetable(question, parents, store, settings)
    if answer.fault:
        lines = answer.fault.splitlines()
        place = next((f" ({line.strip()})" for line in reversed(lines) if line.startswith("  File ")), "")
        raise ScheduleError(f"The timetable of {question.dag_id} failed{place}: {lines[-1]}")
    return answer


async def survey_plugins(parents: Parents, store: Store, settings: Settings) -> PluginReport:
    reply = await _consult(PluginsJob(), parents, store, settings)
    return (
        reply.report
        if isinstance(reply, PluginsListed)
        else PluginReport(errors={str(settings.plugins_folder): str(reply)})
    )


async def render_fields(job: TaskJob, parents: Parents, store: Store, settings: Settings) -> Rendered:
    reply = await _consult(RenderJob(job), parents, store, settings)
    return reply if isinstance(reply, Rendered) else Rendered(fault=str(reply))


async def _consult(
    job: TimetableJob | PluginsJob | RenderJob, parents: Parents, store: Store, settings: Settings
) -> ToLeader | str:
    """The reply, or why there is none."""
    reply: asyncio.Future[ToLeader] = asyncio.get_running_loop().create_future()

    def listen(message: ToLeader) -> None:
        if isinstance(message, TimetableAnswered | PluginsListed | Rendered) and not reply.done():
            reply.set_result(message)

    try:
        child = parents.take()
    except OSError as error:
        return f"No process could be started: {error}"
    talk = asyncio.create_task(give_job(child.socket, job, Calls(store, settings).answer, listen))
    seconds = longest_consultation_seconds(settings)
    try:
        endings: list[asyncio.Future[ToLeader] | asyncio.Task[None]] = [reply, talk]
        await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if reply.done():
            return reply.result()
        if not talk.done():
            return f"Its process gave no answer in {seconds:g} s, and was killed."
        await asyncio.wait([child.exit_code], timeout=_DRAIN_SECONDS)
        return f"Its process {describe_exit(child.exit_code.result() if child.exit_code.done() else None)}."
    finally:
        talk.cancel()
        child.kill_group()
