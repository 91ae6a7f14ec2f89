"""What becomes of the value that a task returns."""

from collections.abc import Mapping
from typing import Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.exceptions import UnmappableXComLengthPushed, UnmappableXComTypePushed, XComForMappingNotPushed
from tradewind.authoring.sequences import is_mappable
from tradewind.authoring.task_instance import TaskInstance
from tradewind.config.settings import current_settings, whole_number
from tradewind.model.errors import ConfigError
from tradewind.model.runs import RETURN_VALUE_KEY

_USUAL_MAX_MAP_LENGTH = 1024


def push_result(task: BaseOperator, ti: TaskInstance, result: Any) -> int | None:
    """Gives the result's length, where another task is mapped over it."""
    if not task.do_xcom_push:
        result = None
    if result is not None:
        if task.multiple_outputs:
            for key, value in _as_outputs(result).items():
                ti.xcom_push(key, value)
        ti.xcom_push(RETURN_VALUE_KEY, result)
    # What is mapped over a mapped task gets its results whole, one for each index.
    return _mappable_length(result) if task.is_mapped_over and task.expansion is None else None


def _as_outputs(result: object) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        raise TypeError(f"A task with multiple_outputs must return a dict, not a {type(result).__name__}.")
    for key in result:
        if not isinstance(key, str):
            raise TypeError(
                f"With multiple_outputs each key of the result names an XCom, so it must be a string, not {key!r}. "
                "Change the keys, or set multiple_outputs=False."
            )
    return result


def _mappable_length(result: Any) -> int:
    if result is None:
        raise XComForMappingNotPushed("A task is mapped over this one's result, but it left none. Return a list.")
    if not is_mappable(result):
        raise UnmappableXComTypePushed(
            f"A task is mapped over this one's result, which is a {type(result).__name__}. Return a list or a dict."
        )
    if len(result) > (most := _max_map_length()):
        raise UnmappableXComLengthPushed(
            f"A task is mapped over this one's result, which has {len(result)} items. "
            f"Return at most {most}, or raise [core] max_map_length."
        )
    return len(result)


def _max_map_length() -> int:
    found = current_settings().sources.find("core", "max_map_length")
    if not (found and found.bare):
        return _USUAL_MAX_MAP_LENGTH
    try:
        return whole_number(0)(found.bare)
    except ValueError as error:
        raise ConfigError(f"[core] max_map_length is {found.text!r} in {found.origin}. {error}") from None
