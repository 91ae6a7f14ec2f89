"""Writes the table of names in docs/names.md."""

from collections import defaultdict
from pathlib import Path

from tradewind.airflow_names.table import NAMES

PAGE = Path(__file__).parents[1] / "docs" / "names.md"
HEADER = "| Under `airflow` | Names |\n|---|---|\n"


def table() -> str:
    modules_with = defaultdict(list)
    for module, names in sorted(NAMES.items()):
        public = ", ".join(f"`{name}`" for name in sorted(names, key=lambda name: (name.lower(), name)))
        if public:
            modules_with[public].append(f"`{module.removeprefix('airflow') or 'airflow'}`")
    return HEADER + "".join(f"| {', '.join(modules)} | {names} |\n" for names, modules in modules_with.items())


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEADER)[0] + table())
