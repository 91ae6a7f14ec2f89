"""The names by which files reach into Airflow's own database. They import, and using one says what to do instead."""

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any, NoReturn, Self

from tradewind.model.errors import TradewindError

_SUPPORTED_WAYS = (
    "Read with DagRun.find(), dag_run.get_task_instances(), ti.get_previous_ti(), ti.xcom_pull(), Variable.get() or "
    "BaseHook.get_connection(). Make changes with Variable.set() or a command, such as `tradewind tasks clear`, "
    "`tradewind connections add` or `tradewind db clean`."
)


class NoAirflowDatabase(TradewindError, AttributeError):
    """An AttributeError too, so that hasattr() and introspection pass over these objects."""


def _refuse(use: str, instead: str = _SUPPORTED_WAYS) -> NoReturn:
    raise NoAirflowDatabase(f"`{use}` needs Airflow's own database, which Tradewind does not have. {instead}")


class RefusedMethod:
    """In place of a method that writes to Airflow's tables, or a column that only they have."""

    def __init__(self, instead: str = _SUPPORTED_WAYS) -> None:
        self._instead = instead

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        _refuse(f"{owner.__name__}.{self._name}", self._instead)


class Note(RefusedMethod):
    """One that a task sets goes to its log, and can be read back. No other is known."""

    def __get__(self, instance: object, owner: type) -> Any:
        return vars(instance)["note"] if instance and "note" in vars(instance) else super().__get__(instance, owner)

    def __set__(self, instance: object, text: object) -> None:
        vars(instance)["note"] = text
        if text:
            logging.getLogger("airflow.task").info("Note: %s", text)


class _RefusingClass(type):
    def __getattr__(cls, name: str) -> NoReturn:
        _refuse(f"{cls.__name__}.{name}")


class Session(metaclass=_RefusingClass):
    """It can be opened, handed on and closed, as files often get one only to pass it to a call that works here."""

    def __getattr__(self, name: str) -> NoReturn:
        _refuse(f"session.{name}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    def close(self) -> None:
        """Nothing can have been done in it, so there is nothing to end."""

    commit = rollback = flush = close


# The default that Airflow's users write for a `session` parameter.
NEW_SESSION = Session()


def provide_session(func: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(func)

    @functools.wraps(func)
    def with_session(*args: Any, **kwargs: Any) -> Any:
        if "session" not in signature.bind_partial(*args, **kwargs).arguments:
            kwargs["session"] = Session()
        return func(*args, **kwargs)

    return with_session


class Table(metaclass=_RefusingClass):
    """A class that Airflow maps to a table. Its columns are refused."""

    def __init__(self, *args: object, **columns: object) -> None:
        _refuse(f"{type(self).__name__}(...)")


@functools.cache
def __getattr__(name: str) -> type:
    """A stand-in for whichever class or function the table of Airflow's names lists as being in this module."""
    if name.startswith("_"):
        raise AttributeError(name)
    return _RefusingClass(name, (Table,), {})
