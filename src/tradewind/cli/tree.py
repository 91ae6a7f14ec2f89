"""The tree of commands. Only the command that is named is built, so that adding one slows no other."""

from importlib import import_module

from typer import Typer
from typer.main import get_command_name
from typer.models import CommandInfo

from tradewind.cli import common
from tradewind.cli.plain_values import Command

_SUMMARY = "A workflow scheduler that runs Apache Airflow DAG files. It takes the commands of `airflow`."
# Each group's modules. The first has its `app`, to which the others add.
_GROUPS = {
    "dags": ("dags", "dag_schedules", "backfills", "trying", "dag_details"),
    "tasks": ("tasks", "trying", "repair"),
    "backfill": ("backfills",),
    "assets": ("assets",),
    "pools": ("pools",),
    "variables": ("variables",),
    "connections": ("connections",),
    "users": ("users",),
    "roles": ("roles",),
    "config": ("configuration",),
    "db": ("database",),
    "jobs": ("jobs",),
    "celery": ("celery",),
}
# Commands outside any group: the module of each, whose function has its name.
_COMMANDS = {
    "standalone": "system",
    "scheduler": "system",
    "webserver": "serving",
    "api-server": "serving",
    "triggerer": "system",
    "dag-processor": "system",
    "plugins": "plugins",
    "explain": "explain",
    "simulate": "simulate",
    "check": "check",
    "link-airflow": "link_airflow",
    "sync-perm": "roles",
    "why": "why",
    "import-airflow": "airflow_moves",
    "hand-back": "airflow_moves",
    "import-crontab": "crontab",
    "info": "about",
    "version": "about",
    "completion": "about",
}


def build(words: list[str]) -> Typer:
    """As much of the tree as these words need. Help and the hints for a wrong name need all of it."""
    first, second, *_ = *words, None, None
    is_known = first in _GROUPS or first in _COMMANDS
    root = common.group(_SUMMARY)
    # Without a callback, Typer takes a lone command for the program itself.
    root.callback()(lambda: None)
    for name, module in _COMMANDS.items():
        if name == first or not is_known:
            root.command(name, cls=Command)(getattr(import_module(f"tradewind.cli.{module}"), name.replace("-", "_")))
    for name in _GROUPS:
        if name == first or not is_known:
            root.add_typer(_group(name, second if is_known else None), name=name)
    return root


def _group(name: str, wanted: str | None) -> Typer:
    group: Typer = import_module(f"tradewind.cli.{_GROUPS[name][0]}").app
    for module in _GROUPS[name]:
        import_module(f"tradewind.cli.{module}")
        if found := [command for command in group.registered_commands if _name_of(command) == wanted]:
            alone = common.group(name)
            alone.registered_commands = found
            for command in found:
                command.cls = Command
            return alone
    return group


def _name_of(command: CommandInfo) -> str:
    return command.name or get_command_name(getattr(command.callback, "__name__", ""))
