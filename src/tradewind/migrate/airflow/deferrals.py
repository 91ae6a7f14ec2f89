"""Carries a deferred task's wait over, so that what it has started elsewhere is not started again."""

import json
from typing import Any

from tradewind.config.keys import Cipher
from tradewind.migrate.airflow.database import Row, View, instant_or_none, json_value
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.migrate.airflow.origin import WrongKey
from tradewind.model.deferrals import Awakening, Deferral, Resumption

_FAILED_METHOD = "__fail__"


def deferral_of(job: Job, view: View, row: Row) -> Deferral | None:
    """None if it cannot be carried over. `row` is the task instance."""
    identity = digest_of([row.run_id, row.task_id, row.map_index, row.trigger_id, row.start_date])
    try:
        arguments = dict(_as_xcom(json_value(row.next_kwargs)) or {})
        if row.state != "deferred":
            # The trigger has fired, and the task has not been resumed yet.
            if row.next_method == _FAILED_METHOD:
                ending = Resumption(Awakening.TRIGGER_FAILED, str(arguments.get("error", "")))
                return Deferral(id=identity, trigger_class="", method=row.next_method, resumption=ending)
            ending = Resumption(Awakening.EVENT, json.dumps(arguments.pop("event")))
            return Deferral(
                id=identity,
                trigger_class="",
                method=row.next_method,
                method_arguments=json.dumps(arguments),
                resumption=ending,
            )
        [trigger] = view.find("trigger", "classpath kwargs", id=row.trigger_id)
        text = trigger.kwargs if trigger.kwargs.startswith("{") else job.origin.decrypt(trigger.kwargs)
        trigger_arguments = json.dumps(_as_xcom(json.loads(text)))
    except (ValueError, LookupError, TypeError, WrongKey):
        return None
    return Deferral(
        id=identity,
        trigger_class=trigger.classpath,
        sealed_trigger_arguments="" if job.is_dry else Cipher(job.installation.settings).seal(trigger_arguments),
        method=row.next_method,
        method_arguments=json.dumps(arguments),
        times_out_at=instant_or_none(row.trigger_timeout),
    )


def _as_xcom(value: Any) -> Any:
    """Older Airflows store these values as they store DAGs, and we store them as XComs are stored."""
    if isinstance(value, list):
        return [_as_xcom(each) for each in value]
    if not (isinstance(value, dict) and value.keys() == {"__type", "__var"}):
        return value
    kind, inner = value["__type"], value["__var"]
    match kind:
        case "dict":
            return {key: _as_xcom(each) for key, each in inner.items()}
        case "tuple" | "set":
            return _typed(f"builtins.{kind}", 1, _as_xcom(inner))
        case "datetime":
            return _typed("pendulum.datetime.DateTime", 2, {"timestamp": inner, "tz": "UTC"})
        case "timedelta":
            return _typed("datetime.timedelta", 2, inner)
    raise ValueError(kind)


def _typed(name: str, version: int, data: Any) -> dict[str, Any]:
    return {"__classname__": name, "__version__": version, "__data__": data}
