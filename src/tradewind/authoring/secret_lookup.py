"""Asks the secrets backend, the environment and the store, in that order."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from tradewind.authoring.configuration import conf
from tradewind.authoring.exceptions import AirflowConfigException
from tradewind.authoring.utilities import import_string

if TYPE_CHECKING:
    from tradewind.authoring.secrets_backends import BaseSecretsBackend

T = TypeVar("T")

# Airflow 3 lets tasks have a backend of their own, which comes first.
_BACKEND_SETTINGS = (("workers", "secrets_backend"), ("secrets", "backend"))

_in_front: list[BaseSecretsBackend] = []

log = logging.getLogger("airflow.secrets")


class AirflowSecretsBackendAccessDenied(PermissionError):
    """A backend raises this to forbid looking any further."""


@cache
def configured_backends() -> tuple[BaseSecretsBackend, ...]:
    backends = []
    for section, key in _BACKEND_SETTINGS:
        if name := conf.get(section, key, fallback=None):
            arguments = conf.getjson(section, f"{key}_kwargs") or {}
            if not isinstance(arguments, dict):
                raise AirflowConfigException(f"[{section}] {key}_kwargs must be a JSON object.")
            try:
                backends.append(import_string(name)(**arguments))
            except (ImportError, TypeError) as error:
                raise AirflowConfigException(f"[{section}] {key} = {name} cannot be set up: {error}") from error
    return tuple(backends)


def setting_from_backend(name: str) -> str | None:
    values = (backend.get_config(name) for backend in configured_backends())
    return next((str(value) for value in values if value is not None), None)


@contextmanager
def asking_first(backend: BaseSecretsBackend) -> Iterator[None]:
    _in_front.append(backend)
    try:
        yield
    finally:
        _in_front.remove(backend)


def all_backends() -> list[BaseSecretsBackend]:
    from tradewind.authoring.secrets_backends import EnvironmentVariablesBackend, MetastoreBackend

    return [*_in_front, *configured_backends(), EnvironmentVariablesBackend(), MetastoreBackend()]


def look_up(ask: Callable[[Any], T | None], *, in_store: bool = True) -> T | None:
    """The first answer. Only a configured backend may fail and be passed over, as it is in Airflow."""
    *configured, environment, store = all_backends()
    for backend in configured:
        try:
            if (found := ask(backend)) is not None:
                return found
        except NotImplementedError:
            continue
        except AirflowSecretsBackendAccessDenied:
            raise
        except Exception:
            log.exception("The secrets backend %s failed. Looking in the next place.", type(backend).__name__)
    found = ask(environment)
    return ask(store) if found is None and in_store else found
