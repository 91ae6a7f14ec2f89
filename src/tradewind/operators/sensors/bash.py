"""A sensor that runs a shell command."""

import os
import shutil
from collections.abc import Collection, Mapping
from functools import cached_property
from tempfile import NamedTemporaryFile
from typing import Any

from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import AirflowFailException
from tradewind.operators.sensors.base import BaseSensorOperator
from tradewind.operators.subprocess_hook import SubprocessHook


class BashSensor(BaseSensorOperator):
    """Waits until `bash_command` exits with 0. With `retry_exit_code`, any third code fails the task for good."""

    template_fields: Collection[str] = ("bash_command", "env")

    def __init__(
        self,
        *,
        bash_command: str,
        env: Mapping[str, str] | None = None,
        output_encoding: str = "utf-8",
        retry_exit_code: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bash_command = bash_command
        self.env = env
        self.output_encoding = output_encoding
        self.retry_exit_code = retry_exit_code

    @cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def poke(self, context: Context) -> bool:
        self.log.info("Poking with: %s", self.bash_command)
        with NamedTemporaryFile(prefix="tradewind", suffix=".sh") as script:
            script.write(os.fsencode(self.bash_command))
            script.flush()
            command = [shutil.which("bash") or "bash", script.name]
            try:
                exit_code, _ = self.subprocess_hook.run_command(command, self.env, self.output_encoding)
            except BaseException:
                # With soft_fail a timeout becomes a skip, after which nobody calls on_kill.
                self.subprocess_hook.send_sigterm()
                raise
        if exit_code and self.retry_exit_code not in (None, exit_code):
            raise AirflowFailException(
                f"The command exited with code {exit_code}. Only {self.retry_exit_code} means to go on waiting."
            )
        return exit_code == 0
