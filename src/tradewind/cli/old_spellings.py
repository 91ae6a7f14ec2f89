"""Airflow 1.10's commands and flags, as today's."""

OLD_COMMANDS = {
    "backfill": "dags backfill",
    "clear": "tasks clear",
    "initdb": "db init",
    "list_dag_runs": "dags list-runs",
    "list_dags": "dags list",
    "list_tasks": "tasks list",
    "next_execution": "dags next-execution",
    "pause": "dags pause",
    "task_state": "tasks state",
    "test": "tasks test",
    "trigger_dag": "dags trigger",
    "unpause": "dags unpause",
    "upgradedb": "db migrate",
}
_FLAGS = {"-sd": "--subdir", "-dr": "--dry-run", "-tp": "--task-params", "-dx": "--dag-regex", "--no-confirm": "--yes"}
_FLAGS_OF_COMMAND = {"clear": {"-c": "--yes"}}
# `backfill` is a command in 1.10 and a group of commands in Airflow 3.
_BACKFILL_GROUP = ("create", "list", "cancel", "-h", "--help")


def modernise(words: list[str]) -> list[str]:
    if not words:
        return words
    command, *rest = words
    if command == "--version":
        return ["version", *rest]
    if command == "scheduler":
        return [command, *(_flag(word, {}) for word in rest)]
    if command not in OLD_COMMANDS or (command == "backfill" and _is_for_backfill_group(rest)):
        return words
    return [*OLD_COMMANDS[command].split(), *(_flag(word, _FLAGS_OF_COMMAND.get(command, {})) for word in rest)]


def _is_for_backfill_group(rest: list[str]) -> bool:
    return not rest or rest[0] in _BACKFILL_GROUP or any(word.startswith("--dag-id") for word in rest)


def _flag(word: str, own_flags: dict[str, str]) -> str:
    if not word.startswith("-"):
        return word
    name, equals, value = word.partition("=")
    name = name.replace("_", "-") if name.startswith("--") else name
    return own_flags.get(name, _FLAGS.get(name, name)) + equals + value
