"""The part of a task's context that can go to another Python."""

from functools import partial
from types import SimpleNamespace
from typing import Any

from tradewind.authoring.context import Context

_PLAIN = """
    data_interval_end data_interval_start ds ds_nodash execution_date expanded_ti_count local_ds logical_date next_ds
    next_ds_nodash next_execution_date params prev_data_interval_end_success prev_data_interval_start_success prev_ds
    prev_ds_nodash prev_end_date_success prev_execution_date prev_execution_date_success prev_start_date_success run_id
    task_instance_key_str task_reschedule_count test_mode tomorrow_ds tomorrow_ds_nodash ts ts_nodash ts_nodash_with_tz
    yesterday_ds yesterday_ds_nodash partition_date partition_key
"""
_OF_TASK_INSTANCE = "dag_id map_index max_tries run_id task_id try_number"
# Our classes may not be there, so these go as records of their plain attributes.
_RECORDS = {
    "dag": "dag_id description fileloc start_date end_date",
    "dag_run": """conf dag_id data_interval_end data_interval_start execution_date external_trigger logical_date
        partition_date partition_key run_after run_id run_type start_date state""",
    "task": "dag_id owner retries task_id",
    "task_instance": _OF_TASK_INSTANCE,
    "ti": _OF_TASK_INSTANCE,
}
_ASSET_LISTS = ("inlets", "outlets")


def portable(context: Context) -> Context:
    """Entries stay uncomputed until they are read."""
    copy = Context()
    copy.add_lazy({key: partial(context.get, key) for key in _PLAIN.split() if key in context})
    for key, names in _RECORDS.items():
        if key in context:
            copy[key] = _record(context[key], names)
    for key in _ASSET_LISTS:
        if key in context:
            copy[key] = [_record(asset, "extra name uri") for asset in context[key]]
    return copy


def _record(source: object, names: str) -> SimpleNamespace:
    values: dict[str, Any] = {name: getattr(source, name, None) for name in names.split()}
    # `str` turns our enumerations into their values.
    return SimpleNamespace(**{name: str(each) if isinstance(each, str) else each for name, each in values.items()})
