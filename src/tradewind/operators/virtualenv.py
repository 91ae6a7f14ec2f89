"""Tasks that call a function in another Python. It sees its arguments and its own imports, and not the DAG file."""

import inspect
import os
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any
from urllib.parse import unquote, urlsplit

from tradewind.authoring.context import CONTEXT_KEYS, Context
from tradewind.authoring.exceptions import AirflowException, AirflowSkipException, InvalidArgument
from tradewind.authoring.function_source import bare_source
from tradewind.authoring.masking import mask_secret
from tradewind.authoring.signatures import parameters_of
from tradewind.authoring.task_decorator import task_decorator_factory
from tradewind.authoring.templater import ResolveMixin
from tradewind.authoring.variables import Variable
from tradewind.config.settings import current_settings
from tradewind.operators.branching import BaseBranchOperator
from tradewind.operators.decorated import DecoratedCaller
from tradewind.operators.hooks import PackageIndexHook
from tradewind.operators.isolation.call import SERIALIZERS, Call, call_in
from tradewind.operators.isolation.context import portable
from tradewind.operators.isolation.environments import Recipe, cached_python, temporary_python
from tradewind.operators.python import PythonOperator
from tradewind.operators.subprocess_hook import SubprocessHook

# Setting either of these variables to a new value makes cached environments be built again.
_CACHE_KEY_VARIABLES = ("PythonVirtualenvOperator.cache_key", "python_virtualenv_operator_cache_key")


class _BasePythonVirtualenvOperator(PythonOperator):
    """`expect_airflow` tells Airflow what of the context it may send. We send the same part to any Python."""

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        serializer: str | None = None,
        use_dill: bool = False,
        string_args: Iterable[str] | None = None,
        expect_airflow: bool = True,
        skip_on_exit_code: int | Container[int] | None = None,
        env_vars: Mapping[str, str] | None = None,
        inherit_env: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(python_callable=python_callable, **kwargs)
        if not isinstance(python_callable, FunctionType) or python_callable.__name__ == "<lambda>":
            raise InvalidArgument(f"{self!r} sends its function's source to another Python. Write it with `def`.")
        if python_callable.__code__.co_flags & inspect.CO_GENERATOR:
            raise InvalidArgument(f"The function of {self!r} cannot yield from another Python. Return the value.")
        if use_dill:
            self._note_old_argument("use_dill", self._dag)
            if serializer:
                raise InvalidArgument(f"{self!r} has both `use_dill` and `serializer`. Keep `serializer`.")
        self.serializer = "dill" if use_dill else serializer or "pickle"
        if self.serializer not in SERIALIZERS:
            raise InvalidArgument(f"`serializer` must be one of {', '.join(SERIALIZERS)}, not {serializer!r}.")
        self.string_args = string_args or []
        self.expect_airflow = expect_airflow
        self.skip_on_exit_code: Container[int] = (
            [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or []
        )
        self.env_vars = env_vars
        self.inherit_env = inherit_env

    @cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def _python(self) -> AbstractContextManager[str]:
        raise NotImplementedError

    def get_python_source(self) -> str:
        return bare_source(self.python_callable)

    def execute(self, context: Context) -> Any:
        return super().execute(portable(context))

    def execute_callable(self) -> Any:
        parameters = parameters_of(self.python_callable)
        unfilled = parameters.required.difference(parameters.positional[: len(self.op_args)], self.op_kwargs)
        if from_context := sorted(unfilled & CONTEXT_KEYS):
            raise AirflowException(
                f"The function needs `{from_context[0]}`, which cannot be sent to another Python. "
                "Pass the values that it needs as templates in its arguments."
            )
        string_args = [str(each) for each in self.string_args]
        call = Call(
            self.python_callable, self.get_python_source(), self.op_args, self.op_kwargs, string_args, self.serializer
        )
        with self._python() as python:
            ending = call_in(python, call, self._environment(), self.subprocess_hook)
        if ending.exit_code in self.skip_on_exit_code:
            raise AirflowSkipException(f"The function's process exited with code {ending.exit_code}, which means skip.")
        if ending.exit_code:
            raise AirflowException(f"The function's process exited with code {ending.exit_code}. {ending.error}")
        return ending.result

    def _environment(self) -> dict[str, str]:
        env = {**(os.environ if self.inherit_env else {}), **(self.env_vars or {})}
        # So that the function can import the modules beside the DAG files.
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(current_settings().dags_folder)]))
        return env

    def on_kill(self) -> None:
        self.subprocess_hook.send_sigterm()


class PythonVirtualenvOperator(_BasePythonVirtualenvOperator):
    """Builds an environment with `requirements` for each try, or keeps one in `venv_cache_path`."""

    template_fields: Collection[str] = (
        *PythonOperator.template_fields,
        "requirements",
        "index_urls",
        "index_urls_from_connection_ids",
        "venv_cache_path",
    )
    template_ext: Sequence[str] = (".txt",)

    def __init__(
        self,
        *,
        requirements: str | Iterable[str] | None = None,
        python_version: str | float | None = None,
        system_site_packages: bool = True,
        pip_install_options: Sequence[str] | None = None,
        index_urls: str | Collection[str] | None = None,
        index_urls_from_connection_ids: str | Collection[str] | None = None,
        venv_cache_path: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.requirements = _as_list(requirements)
        self.python_version = None if python_version is None else str(python_version)
        if self.python_version and self.python_version.startswith("2"):
            raise InvalidArgument(f"{self!r} asks for Python 2, which Tradewind does not run. Use a BashOperator.")
        self.system_site_packages = system_site_packages
        self.pip_install_options = pip_install_options
        self.index_urls = None if index_urls is None else _as_list(index_urls)
        self.index_urls_from_connection_ids = _as_list(index_urls_from_connection_ids)
        self.venv_cache_path = venv_cache_path

    def _python(self) -> AbstractContextManager[str]:
        recipe = self._recipe()
        if not self.venv_cache_path:
            return temporary_python(recipe, self.subprocess_hook)
        cache_key = " ".join(Variable.get(name, "") for name in _CACHE_KEY_VARIABLES)
        return nullcontext(cached_python(recipe, Path(self.venv_cache_path), cache_key, self.subprocess_hook))

    def _recipe(self) -> Recipe:
        urls = _flattened(self.index_urls or ())
        urls += [PackageIndexHook(conn_id).get_connection_url() for conn_id in self.index_urls_from_connection_ids]
        for url in map(urlsplit, urls):
            # A login with no password is a token.
            mask_secret(unquote(url.password or url.username or ""))
        recipe = Recipe(
            _flattened(self.requirements),
            self.python_version,
            self.system_site_packages,
            list(self.pip_install_options or ()),
            urls if urls or self.index_urls is not None else None,
        )
        if self.serializer == "pickle" or (self.system_site_packages and recipe.uses_our_python):
            return recipe
        return recipe._replace(requirements=[*recipe.requirements, self.serializer])


class ExternalPythonOperator(_BasePythonVirtualenvOperator):
    """Uses the Python at the path `python`, with whatever is installed there."""

    template_fields: Collection[str] = (*PythonOperator.template_fields, "python")

    def __init__(self, *, python: str | os.PathLike[str], expect_pendulum: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not python:
            raise InvalidArgument(f"{self!r} needs `python`, the path of the interpreter to use.")
        self.python = python
        self.expect_pendulum = expect_pendulum

    def _python(self) -> AbstractContextManager[str]:
        if not (os.path.isabs(self.python) and os.path.isfile(self.python)):
            raise ValueError(f"There is no interpreter at {str(self.python)!r}. Set `python` to the full path of one.")
        return nullcontext(os.fspath(self.python))


class BranchPythonVirtualenvOperator(BaseBranchOperator, PythonVirtualenvOperator):
    def choose_branch(self, context: Context) -> Any:
        return PythonVirtualenvOperator.execute(self, context)


class BranchExternalPythonOperator(BaseBranchOperator, ExternalPythonOperator):
    def choose_branch(self, context: Context) -> Any:
        return ExternalPythonOperator.execute(self, context)


def is_venv_installed() -> bool:
    """Airflow 2's files ask before they make a virtualenv task. We need nothing beyond Python's own `venv`."""
    return find_spec("venv") is not None


def _as_list(values: Any) -> list[Any]:
    """One value may be another task's output, which stands for any number."""
    if values is None or (isinstance(values, str) and not values):
        return []
    return [values] if isinstance(values, str | ResolveMixin) or not isinstance(values, Iterable) else list(values)


def _flattened(values: Iterable[Any]) -> list[str]:
    return [str(each) for value in values for each in _as_list(value)]


class _PythonVirtualenvDecoratedOperator(DecoratedCaller, PythonVirtualenvOperator):
    template_fields = PythonVirtualenvOperator.template_fields
    custom_operator_name = "@task.virtualenv"


class _PythonExternalDecoratedOperator(DecoratedCaller, ExternalPythonOperator):
    template_fields = ExternalPythonOperator.template_fields
    custom_operator_name = "@task.external_python"


class _BranchPythonVirtualenvDecoratedOperator(DecoratedCaller, BranchPythonVirtualenvOperator):
    template_fields = PythonVirtualenvOperator.template_fields
    custom_operator_name = "@task.branch_virtualenv"


class _BranchExternalPythonDecoratedOperator(DecoratedCaller, BranchExternalPythonOperator):
    template_fields = ExternalPythonOperator.template_fields
    custom_operator_name = "@task.branch_external_python"


def virtualenv_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    operator = _PythonVirtualenvDecoratedOperator
    return task_decorator_factory(python_callable, decorated_operator_class=operator, **kwargs)


def branch_virtualenv_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    operator = _BranchPythonVirtualenvDecoratedOperator
    return task_decorator_factory(python_callable, decorated_operator_class=operator, **kwargs)


def external_python_task(
    python: str | None = None, python_callable: Callable[..., Any] | None = None, **kwargs: Any
) -> Any:
    operator = _PythonExternalDecoratedOperator
    return task_decorator_factory(python_callable, decorated_operator_class=operator, python=python, **kwargs)


def branch_external_python_task(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    operator = _BranchExternalPythonDecoratedOperator
    return task_decorator_factory(python_callable, decorated_operator_class=operator, **kwargs)
