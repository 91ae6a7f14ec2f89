"""Tasks that run a shell command or script."""

from __future__ import annotations

import os
import shutil
import signal
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from functools import cached_property
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any, Unpack

from tradewind.authoring.arguments import NOTSET
from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context, context_to_airflow_vars
from tradewind.authoring.exceptions import AirflowException, AirflowSkipException
from tradewind.authoring.signatures import determine_kwargs
from tradewind.authoring.task_decorator import DecoratedOperator, task_decorator_factory
from tradewind.model.states import Dialect
from tradewind.operators.subprocess_hook import SubprocessHook, SubprocessResult

if TYPE_CHECKING:
    from tradewind.authoring.options import OperatorOptions

# Linux refuses an argument of 128 KiB.
_LONGEST_ARGUMENT_BYTES = 120_000


class BashOperator(BaseOperator):
    """Runs `bash_command`, or the template file it names. Its last line of output is its result."""

    template_fields: Collection[str] = ("bash_command", "env", "cwd")
    template_ext: Sequence[str] = (".sh", ".bash")
    ui_color = "#f0ede4"

    def __init__(
        self,
        *,
        bash_command: Any,
        env: Mapping[str, Any] | None = None,
        append_env: bool = False,
        output_encoding: str = "utf-8",
        skip_on_exit_code: int | Container[int] | None = 99,
        skip_exit_code: int | None = None,
        cwd: str | None = None,
        output_processor: Callable[[str], Any] = str,
        **kwargs: Unpack[OperatorOptions],
    ) -> None:
        super().__init__(**kwargs)
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.output_encoding = output_encoding
        self.cwd = cwd
        self.output_processor = output_processor
        if skip_exit_code is not None:
            skip_on_exit_code = skip_exit_code
            self._note_old_argument("skip_exit_code", self._dag)
        self.skip_on_exit_code: Container[int] = (
            [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or []
        )
        # Airflow 1.10's name for do_xcom_push.
        self.do_xcom_push = bool(kwargs.get("xcom_push", self.do_xcom_push))

    @cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def get_env(self, context: Mapping[str, Any]) -> dict[str, str]:
        for name, value in (self.env or {}).items():
            if not isinstance(value, str | bytes | os.PathLike):
                raise TypeError(f"env[{name!r}] must be a string, not a {type(value).__name__}.")
        inherited = os.environ if self.env is None or self.append_env else {}
        return {**inherited, **(self.env or {}), **context_to_airflow_vars(context, in_env_var_format=True)}

    def execute(self, context: Context) -> Any:
        if not isinstance(self.bash_command, str):
            raise TypeError(f"`bash_command` must be a string, not a {type(self.bash_command).__name__}.")
        if self.cwd is not None and not os.path.isdir(self.cwd):
            raise AirflowException(f"The cwd {self.cwd!r} is not a folder. Create it, or correct the path.")
        exit_code, last_line = self._run_script(self.bash_command, self.get_env(context))
        if exit_code in self.skip_on_exit_code:
            raise AirflowSkipException(f"The command exited with code {exit_code}, which means skip.")
        if exit_code < 0:
            raise AirflowException(f"The command was ended by signal {-exit_code} ({signal.strsignal(-exit_code)}).")
        if exit_code:
            raise AirflowException(f"The command failed with exit code {exit_code}.")
        if self.do_xcom_push and self.subprocess_hook.output_is_cut:
            raise AirflowException(
                "The command's last line, which is the task's result, is longer than 16 MiB. Write the data to a "
                "file, or set do_xcom_push=False."
            )
        return self.output_processor(last_line)

    def _run_script(self, script: str, env: Mapping[str, str]) -> SubprocessResult:
        bash, encoded = shutil.which("bash") or "bash", os.fsencode(script)
        if len(encoded) <= _LONGEST_ARGUMENT_BYTES:
            return self.subprocess_hook.run_command([bash, "-c", script], env, self.output_encoding, self.cwd)
        with NamedTemporaryFile(prefix="tradewind", suffix=".sh") as file:
            file.write(encoded)
            file.flush()
            return self.subprocess_hook.run_command([bash, file.name], env, self.output_encoding, self.cwd)

    def on_kill(self) -> None:
        self.subprocess_hook.send_sigterm()


class _BashDecoratedOperator(DecoratedOperator, BashOperator):
    """Runs the command that the function returns, which is a template too."""

    template_fields = (*DecoratedOperator.template_fields, *BashOperator.template_fields)
    custom_operator_name = "@task.bash"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(bash_command=NOTSET, **kwargs)

    def execute(self, context: Context) -> Any:
        if self.multiple_outputs and self._dag and self._dag.dialect is Dialect.AIRFLOW_2:
            self.log.warning("As in Airflow 2, `multiple_outputs` has no effect on @task.bash.")
            self.multiple_outputs = False
        context.update(self.op_kwargs)
        command = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        if not isinstance(command, str) or not command.strip():
            raise TypeError(f"A @task.bash function must return the command to run, not {command!r}.")
        self.bash_command = self.render_template(command, context)
        return super().execute(context)


def bash_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    # A return annotation on the function describes the command, not the task's result.
    kwargs["multiple_outputs"] = bool(kwargs.get("multiple_outputs"))
    return task_decorator_factory(python_callable, decorated_operator_class=_BashDecoratedOperator, **kwargs)
