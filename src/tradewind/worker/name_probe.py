"""A program that tries Airflow's names for `check`: dotted names in, and why each one fails out, both as JSON."""

import os
import sys
from importlib import import_module
from types import ModuleType

import msgspec

from tradewind.airflow_names import hook
from tradewind.authoring.airflow_database import NoAirflowDatabase, RefusedMethod
from tradewind.config.settings import current_settings
from tradewind.worker import user_code


def fault_of(dotted: str) -> str | None:
    """A colon parts the module that is imported from the attributes that are then read."""
    module, _, attributes = dotted.partition(":")
    try:
        found: object = import_module(module)
        for name in filter(None, attributes.split(".")):
            owner, found = found, _attribute(found, name)
            if isinstance(found, RefusedMethod) and isinstance(owner, type):
                found.__get__(object(), owner)
    except (ImportError, NoAirflowDatabase) as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _attribute(owner: object, name: str) -> object:
    try:
        return getattr(owner, name)
    except NoAirflowDatabase:
        raise
    except AttributeError as error:
        if not isinstance(owner, ModuleType):
            raise ImportError(
                f"Tradewind's {getattr(owner, '__name__', type(owner).__name__)} has no {name}."
            ) from None
        # As `from package import module` does. The hook's own packages have already tried that.
        if hasattr(owner, "__path__") and not str(error).startswith("Tradewind"):
            return import_module(f"{owner.__name__}.{name}")
        raise ImportError(str(error)) from None


if __name__ == "__main__":
    # A provider or a plugin may print as it is imported.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    hook.install()
    user_code.open_users_folders(current_settings())
    names = msgspec.json.decode(sys.stdin.buffer.read(), type=list[str])
    with answers:
        answers.write(msgspec.json.encode({name: fault for name in names if (fault := fault_of(name))}))
    os._exit(0)
