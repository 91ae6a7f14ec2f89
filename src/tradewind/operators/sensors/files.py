"""A sensor that waits for a file."""

import os
from collections.abc import Collection, Mapping
from datetime import timedelta
from functools import cached_property
from typing import Any

from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import AirflowException
from tradewind.operators.defaults import is_deferrable
from tradewind.operators.hooks import FSHook
from tradewind.operators.sensors.base import BaseSensorOperator
from tradewind.operators.triggers.files import FileTrigger, matches_a_file


class FileSensor(BaseSensorOperator):
    """Waits until the glob `filepath`, taken from the connection's folder, matches a file or a folder with one."""

    template_fields: Collection[str] = ("filepath", "fs_conn_id")
    ui_color = "#91818a"

    def __init__(
        self,
        *,
        filepath: str,
        fs_conn_id: str = FSHook.default_conn_name,
        recursive: bool = False,
        deferrable: bool | None = None,
        start_from_trigger: bool = False,
        trigger_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive
        self.deferrable = is_deferrable(deferrable)

    @cached_property
    def path(self) -> str:
        return os.path.join(FSHook(self.fs_conn_id).get_path(), self.filepath)

    def poke(self, context: Context) -> bool:
        self.log.info("Looking for %s", self.path)
        return matches_a_file(self.path, self.recursive)

    def execute(self, context: Context) -> Any:
        if self.deferrable and not self._answer_of_poke(context):
            trigger = FileTrigger(self.path, self.recursive, self.poke_interval)
            self.defer(trigger=trigger, method_name="execute_complete", timeout=timedelta(seconds=self.timeout))
        return None if self.deferrable else super().execute(context)

    def execute_complete(self, context: Context, event: bool | None = None) -> None:
        if not event:
            raise AirflowException(f"The trigger ended without finding {self.filepath}.")
