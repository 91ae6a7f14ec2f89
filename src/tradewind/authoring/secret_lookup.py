"""Asks the secrets backend, the environment and the store, in that order."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from tradewind.authoring.configuration import conf
from tradewind.authoring.exceptions import AirflowConfigException, AirflowException
from tradewind.authoring.utilities import import_string

if TYPE_CHECKING:
    from tradewind.authoring.secrets_backends import BaseSecretsBackend

T = TypeVar("T")

# Airflow 3 lets tasks have a backend of their own, which comes first.
_BACKEND_SETTINGS = (("workers", "secrets_backend"), ("secrets", "backend"))

_in_front: list[BaseSecretsBackend] = []
# A backend may look up its own credentials, which must then come from a later place.
_under_way: ContextVar[tuple[tuple[int, str, str], ...]] = ContextVar("under_way", default=())

log = logging.getLogger("airflow.secrets")


class AirflowSecretsBackendAccessDenied(PermissionError):
    """A backend raises this to forbid looking any further."""


class SecretsBackendError(AirflowException):
    """Of no class that means "not found", which callers answer with a default."""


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


def look_up(kind: str, name: str, ask: Callable[[Any], T | None], *, in_store: bool = True) -> T | None:
    """The first answer. What comes after a backend that is out of order may be stale, so the search ends there."""
    *configured, environment, store = all_backends()
    for backend in configured:
        if (found := _ask_configured(backend, kind, name, ask)) is not None:
            return found
    found = ask(environment)
    return ask(store) if found is None and in_store else found


def _ask_configured(backend: object, kind: str, name: str, ask: Callable[[Any], T | None]) -> T | None:
    question = (id(backend), kind, name)
    if question in _under_way.get():
        return None
    token = _under_way.set((*_under_way.get(), question))
    try:
        return ask(backend)
    except NotImplementedError:
        return None
    except (AirflowSecretsBackendAccessDenied, SecretsBackendError):
        raise
    except Exception as error:
        from tradewind.authoring.backend_errors import is_about_name

        who, what = type(backend).__name__, type(error).__name__
        if not is_about_name(error, name):
            raise SecretsBackendError(
                f"The secrets backend {who} failed with {what}, so the {kind} {name!r} is not known. Mend the backend, "
                "or have it return None if this means that it has no such entry."
            ) from error
        log.warning("The secrets backend %s does not give the %s %r (%s). Looking further.", who, kind, name, what)
        return None
    finally:
        _under_way.reset(token)
