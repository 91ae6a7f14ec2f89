"""The two ends of a deferral in a task's process: giving the process up, and resuming in a new one."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from tradewind.authoring.base_operator import TRIGGER_FAIL_REPR, TRIGGER_TIMEOUT, BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import TaskDeferred
from tradewind.authoring.timezone import as_stored, convert_to_utc
from tradewind.authoring.triggers import StartTriggerArgs, exact_json
from tradewind.authoring.utilities import import_string
from tradewind.authoring.xcom_json import from_json
from tradewind.config.keys import Cipher
from tradewind.model.deferrals import Awakening, Deferral, Resumption


def deferral_of(request: TaskDeferred, task_times_out_at: datetime | None, cipher: Cipher) -> Deferral:
    trigger = request.trigger
    trigger_class, arguments = trigger.serialize()
    limits = [task_times_out_at, None if request.timeout is None else datetime.now(UTC) + request.timeout]
    timed = trigger.timed_event()
    return Deferral(
        id=uuid4().hex,
        trigger_class=trigger_class,
        sealed_trigger_arguments="" if timed else cipher.seal(exact_json(arguments)),
        method=request.method_name,
        method_arguments=exact_json(request.kwargs or {}),
        times_out_at=min(filter(None, limits), default=None),
        fires_at=timed and as_stored(convert_to_utc(timed[0])),
        on_time=timed and timed[1].as_resumption(),
    )


def start_from_trigger(task: BaseOperator, start: StartTriggerArgs, context: Context) -> None:
    arguments = {
        name: task.render_template(value, context) if name in task.template_fields else value
        for name, value in (start.trigger_kwargs or {}).items()
    }
    trigger = import_string(start.trigger_cls)(**arguments)
    task.defer(trigger=trigger, method_name=start.next_method, kwargs=start.next_kwargs, timeout=start.timeout)


def resume(task: BaseOperator, deferral: Deferral, ending: Resumption, context: Context) -> Any:
    if ending.kind is Awakening.EVENT:
        arguments = from_json(deferral.method_arguments) | {"event": from_json(ending.payload)}
        return task.resume_execution(deferral.method, arguments, context)
    if ending.kind is Awakening.TIMED_OUT:
        return task.resume_execution(TRIGGER_FAIL_REPR, {"error": TRIGGER_TIMEOUT}, context)
    failure = {"error": "Trigger failure", "traceback": ending.payload.splitlines()}
    return task.resume_execution(TRIGGER_FAIL_REPR, failure, context)
