"""What the scheduler's machine lacks for a task that counts as running, but has no process yet."""

import os

from tradewind.config.home import Home
from tradewind.model import shortages
from tradewind.model.remedies import Remedy
from tradewind.model.runs import TaskInstance
from tradewind.model.states import TaskState
from tradewind.model.waits import Reason, Wait
from tradewind.worker.attempt_files import AttemptFiles


def shortage_of(home: Home, instance: TaskInstance) -> Wait | None:
    if instance.state is not TaskState.RUNNING or instance.attempt_id is None:
        return None
    if (number := AttemptFiles(home.attempts).shortage(instance.attempt_id)) is None:
        return None
    error = OSError(number, os.strerror(number), str(home.logs))
    remedy = Remedy(shortages.remedy_for(number)) if shortages.is_shortage(error) else None
    message = f"It has no process yet: {shortages.cause_of(error)}. It starts by itself when it can, and loses no try."
    return Wait(Reason.SHORTAGE, message, remedy=remedy)
