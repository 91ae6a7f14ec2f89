"""The paths at which providers' classes used to be, from old_paths.toml. It is read when one is first missed."""

import os
import sys
from functools import cache
from typing import Any

from tradewind.model.provider_packages import PROVIDERS, provider_of_module

_OURS = "former."
# Airflow 3 still has these, so they show nothing of a file's dialect.
_IN_EVERY_AIRFLOW = ("airflow.operators.generic_transfer",)
# These are made from common.sql, but are of no use without their database's hook.
_PROVIDER_OF_DROPPED = {
    "JdbcOperator": "jdbc",
    "MsSqlOperator": "microsoft.mssql",
    "MySqlOperator": "mysql",
    "OracleOperator": "oracle",
    "PostgresOperator": "postgres",
    "SnowflakeOperator": "snowflake",
    "SqliteOperator": "sqlite",
    "VerticaOperator": "vertica",
}


@cache
def old_paths() -> dict[str, dict[str, str]]:
    """From each old module and name to the dotted path of its successor."""
    import tomllib

    with open(os.path.join(os.path.dirname(__file__), "old_paths.toml"), "rb") as file:
        table = tomllib.load(file)
    return {
        f"airflow.{old}": {
            name.partition("=")[0]: f"{_root_of(new)}.{new}.{name.rpartition('=')[2]}"
            for new, names in successors.items()
            for name in names.split()
        }
        for old, successors in table.items()
    }


def _root_of(module: str) -> str:
    return "tradewind.operators" if module.startswith(_OURS) else PROVIDERS


@cache
def old_modules() -> frozenset[str]:
    """With the packages that hold them, other than providers themselves, which have to be installed."""
    packages = (name.rsplit(".", depth)[0] for name in old_paths() for depth in range(name.count(".")))
    return frozenset(
        name for name in packages if not name.startswith(PROVIDERS) or provider_of_module(name.rpartition(".")[0])
    )


def is_only_in_airflow_2(module: str) -> bool:
    """An old release of a provider may be installed on any Airflow."""
    return not module.startswith((PROVIDERS, *_IN_EVERY_AIRFLOW))


def successor_of(module: str, name: str) -> Any:
    """None if the name was never there. Raises ModuleNotFoundError if its provider is not installed."""
    if (path := old_paths().get(module, {}).get(name)) is None:
        return None
    from tradewind.operators.former.arguments import as_on_old_path

    if own := _PROVIDER_OF_DROPPED.get(name):
        __import__(f"{PROVIDERS}.{own}")
    new_module, _, new_name = path.rpartition(".")
    # As an import statement does it, so that the file's observer sees which library a warm parent should hold.
    __import__(new_module)
    found = getattr(sys.modules[new_module], new_name, None)
    if found is None:
        raise ImportError(f"{module}.{name} became {path}, which the installed provider lacks.", name=module)
    return as_on_old_path(found) if isinstance(found, type) and new_module.startswith(PROVIDERS) else found
