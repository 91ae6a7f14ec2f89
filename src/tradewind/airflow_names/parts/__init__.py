"""The table of names, by subject.

Each part has NAMES, from an `airflow` module to its names and their targets. A target is written
"module:attribute"; with "()" after it, the name's value is what that function returns. MODULES_GONE_FROM_3
and NAMES_GONE_FROM_3 hold what Airflow 3.3 cannot import. It still serves many other old paths, so those
show nothing of a file's dialect.
"""


def targets_in(module: str, names: str = "", **renamed: str) -> dict[str, str]:
    """Targets in one of our modules: `names` that it has as they are, and Airflow's name to ours for the rest."""
    attributes = {name: name for name in names.split()} | renamed
    return {name: f"tradewind.{module}:{attribute}" for name, attribute in attributes.items()}
