"""`airflow_local_settings`: the policies that an installation applies to every DAG and task."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tradewind.authoring.exceptions import AirflowClusterPolicyError, AirflowClusterPolicySkipDag
from tradewind.config import archives
from tradewind.config.settings import current_settings

if TYPE_CHECKING:
    from tradewind.authoring.dag import DAG
    from tradewind.authoring.task_instance import TaskInstance

MODULE = "airflow_local_settings"
_HOOKS = (
    *("dag_policy", "task_policy", "policy", "task_instance_mutation_hook"),
    *("get_dagbag_import_timeout", "get_airflow_context_vars"),
)
# A package, source, bytecode or a compiled module.
_ENDINGS = ("", *importlib.machinery.all_suffixes())
_POD_HOOK = "pod_mutation_hook"
_MAY_SET_A_HOOK = re.compile(rf"\b({'|'.join(_HOOKS)})\b|import\s*\*".encode())
# They choose among machines, and without Celery every task runs on this one.
_MUTABLE_WITHOUT_EFFECT = ("queue", "executor_config")

# Empty until `load` is called, which a warm parent never does.
_hooks: dict[str, Callable[..., Any]] = {}

log = logging.getLogger(__name__)


def load() -> None:
    """Call this before a DAG file is executed. A policy that cannot be loaded is an error, never passed over."""
    _hooks.clear()
    spec = importlib.util.find_spec(MODULE)
    if spec is None:
        return
    try:
        module = import_module(MODULE)
    except ImportError as error:
        if not spec.origin or _MAY_SET_A_HOOK.search(Path(spec.origin).read_bytes()):
            raise
        # Many hold only what configures Airflow's logging, pages or pods, and import those parts of it.
        log.warning("%s is left out: it has no policy, and does not load. %s", spec.origin, error)
        if _POD_HOOK.encode() in Path(spec.origin).read_bytes():
            _hooks[_POD_HOOK] = partial(_refuse_pod, error)
        return
    names = (*_HOOKS, _POD_HOOK)
    offered = getattr(module, "__all__", names)
    _hooks.update({name: hook for name in names if name in offered and (hook := getattr(module, name, None))})


def may_exist(places: Iterable[str]) -> bool:
    """In these parts of the import path. Python would list the whole DAG folder to find out, for every task."""
    return is_installed() or MODULE in sys.modules or any(map(_may_hold_module, places))


def _may_hold_module(place: str) -> bool:
    if not os.path.isdir(place := place or "."):
        return archives.SUFFIX in place and (os.path.isfile(place) or archives.archive_of(place) is not None)
    return any(os.access(f"{place}/{MODULE}{ending}", os.F_OK) for ending in _ENDINGS)


@cache
def is_installed() -> bool:
    """In whatever way a package can be. A warm parent asks before users' folders are on the import path."""
    return importlib.util.find_spec(MODULE) is not None


def _refuse_pod(error: ImportError, pod: object) -> None:
    raise AirflowClusterPolicyError(f"No pod is started, as {MODULE} has a {_POD_HOOK} and does not load. {error}")


def pod_mutation_hook(pod: object) -> None:
    """Looked up at each call, since a warm parent imports the provider that calls it before any policy is loaded."""
    if hook := _hooks.get(_POD_HOOK):
        hook(pod)


def admits(dag: DAG) -> bool:
    """Apply the policies, which may change the DAG or raise. False if one skips it."""
    try:
        if dag_policy := _hooks.get("dag_policy"):
            dag_policy(dag)
        if task_policy := _hooks.get("task_policy") or _hooks.get("policy"):
            for task in dag.tasks:
                task_policy(task)
    except AirflowClusterPolicySkipDag:
        return False
    return True


def import_timeout(path: str, default: float) -> float:
    """In seconds. 0 is no limit."""
    hook = _hooks.get("get_dagbag_import_timeout")
    seconds = hook(path) if hook else default
    if not isinstance(seconds, int | float):
        raise TypeError(f"get_dagbag_import_timeout must return a number of seconds, not {seconds!r}.")
    return max(seconds, 0)


def context_variables(context: Mapping[str, Any]) -> dict[str, str]:
    hook = _hooks.get("get_airflow_context_vars")
    variables = dict(hook(context) or {}) if hook else {}
    for name, value in variables.items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise TypeError(f"get_airflow_context_vars must return text for text, and {name!r} is not so.")
    return variables


def mutate(ti: TaskInstance) -> None:
    if hook := _hooks.get("task_instance_mutation_hook"):
        hook(_StartedInstance(ti))


class _StartedInstance:
    """What the mutation hook gets. It runs in the task's process, when it is too late to change how that starts."""

    def __init__(self, ti: TaskInstance) -> None:
        vars(self)["_ti"] = ti

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ti if hasattr(self._ti, name) else self._ti.task, name)

    def __setattr__(self, name: str, value: object) -> None:
        has_effect = name == "queue" and current_settings().executor.endswith("CeleryExecutor")
        if name in _MUTABLE_WITHOUT_EFFECT and not has_effect:
            setattr(self._ti.task, name, value)
        elif getattr(self, name, None) != value:
            raise AirflowClusterPolicyError(
                f"task_instance_mutation_hook sets `{name}`, which Tradewind does not support. Set it in task_policy."
            )
