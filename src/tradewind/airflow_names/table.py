"""Every `airflow.*` name that we serve, and the object of ours behind it."""

from tradewind.airflow_names.parts import data, extensions, helpers, language, partitions, providers, standard
from tradewind.model.states import Dialect

_PARTS = (language, standard, data, extensions, partitions, helpers, providers)

NAMES: dict[str, dict[str, str]] = {
    module: {name: target for part in _PARTS for name, target in part.NAMES.get(module, {}).items()}
    for each in _PARTS
    for module in each.NAMES
}
# Those of NAMES, and the packages that hold them.
MODULES = frozenset(name.rsplit(".", depth)[0] for name in NAMES for depth in range(name.count(".") + 1))
_MODULES_GONE_FROM_3 = frozenset(module for part in _PARTS for module in part.MODULES_GONE_FROM_3)
_NAMES_GONE_FROM_3 = frozenset(
    (module, name) for part in _PARTS for module, names in part.NAMES_GONE_FROM_3.items() for name in names
)


def dialect_of_module(module: str) -> Dialect | None:
    """The only dialect whose Airflow has this module."""
    if module == "airflow.sdk" or module.startswith("airflow.sdk."):
        return Dialect.AIRFLOW_3
    return Dialect.AIRFLOW_2 if module in _MODULES_GONE_FROM_3 else None


def is_gone_from_airflow_3(module: str, name: str) -> bool:
    return (module, name) in _NAMES_GONE_FROM_3
