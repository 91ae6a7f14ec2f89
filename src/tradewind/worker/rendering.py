"""A task's template fields, as data with the secrets starred."""

from collections.abc import Mapping
from typing import Any

from tradewind.authoring.execution import render_task
from tradewind.authoring.masking import redact, redact_text
from tradewind.authoring.runtime import use_runtime
from tradewind.authoring.time_limits import raising_after
from tradewind.config.sensitive import STARS
from tradewind.worker.link import Link, TaskRuntime
from tradewind.worker.loading import load_dag
from tradewind.worker.messages import Rendered, RenderedField, TaskJob, storable

_MAX_FIELD_CHARACTERS = 1_000_000
_MAX_FAULT_CHARACTERS = 2_000
# The largest integer that a message holds.
_MAX_INTEGER = 2**63 - 1


def render(job: TaskJob, link: Link) -> Rendered:
    use_runtime(TaskRuntime(link, job))
    instance = job.instance
    try:
        dag = load_dag(job.fileloc, instance.dag_id, job.run.dialect, instance.task_id, raising_after)
        fields = render_task(dag.get_task(instance.task_id), job.run, instance)
        return Rendered([_field(name, redact(value, name)) for name, value in fields.items()])
    except BaseException as error:
        return Rendered(fault=_masked(f"{type(error).__name__}: {error}", _MAX_FAULT_CHARACTERS))


def _field(name: str, value: object) -> RenderedField:
    text = _masked(value)
    return RenderedField(name, text if len(text) >= _MAX_FIELD_CHARACTERS else _plain(value), text)


def _masked(value: object, most_characters: int = _MAX_FIELD_CHARACTERS) -> str:
    return storable(redact_text(str(value)), most_characters)


def _plain(value: object) -> Any:
    """What JSON holds. A secret may also be in a key, a number or another object's text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {_masked(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    text = _masked(value)
    is_number = type(value) in (int, float) and isinstance(value, int | float) and abs(value) <= _MAX_INTEGER
    return value if is_number and STARS not in text else text
