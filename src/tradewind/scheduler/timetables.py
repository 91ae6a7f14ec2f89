"""Puts the engine's questions to custom timetables, each in a worker, and hands back the answers."""

import asyncio
import logging
from collections.abc import Callable

from tradewind.config.settings import Settings
from tradewind.model.timetables import TimetableAnswer, TimetableQuestion
from tradewind.scheduler.consultations import ask_timetable
from tradewind.scheduler.dag_folder import SLOW_PARSE_SECONDS
from tradewind.scheduler.parents import Parents
from tradewind.store.store import Store

log = logging.getLogger(__name__)


class Timetables:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        parents: Parents,
        report: Callable[[TimetableQuestion, TimetableAnswer], None],
    ) -> None:
        self.settings = settings
        self.unanswered: dict[TimetableQuestion, asyncio.Task[None]] = {}
        self._store = store
        self._parents = parents
        self._report = report
        self._places = asyncio.Semaphore(settings.parsing_processes)
        self._faults: dict[str, str | None] = {}

    def ask(self, question: TimetableQuestion) -> None:
        if question not in self.unanswered:
            self.unanswered[question] = asyncio.create_task(self._see_through(question))

    async def _see_through(self, question: TimetableQuestion) -> None:
        # One that is slow gives its place to the next, so that a timetable that hangs holds up no other.
        async with asyncio.TaskGroup() as group, self._places:
            asking = group.create_task(ask_timetable(question, self._parents, self._store, self.settings))
            await asyncio.wait([asking], timeout=SLOW_PARSE_SECONDS)
        answer = asking.result()
        if answer.fault and answer.fault != self._faults.get(question.dag_id):
            log.error("The timetable of %s failed, and will be asked again:\n%s", question.dag_id, answer.fault)
        self._faults[question.dag_id] = answer.fault
        del self.unanswered[question]
        self._report(question, answer)
