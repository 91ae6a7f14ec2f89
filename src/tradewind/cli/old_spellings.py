"""Airflow 1.10's commands and flags, as today's."""

from collections.abc import Iterator

OLD_COMMANDS = {
    "backfill": "dags backfill",
    "checkdb": "db check",
    "clear": "tasks clear",
    "create_user": "users create",
    "dag_state": "dags state",
    "datasets": "assets",
    "delete_dag": "dags delete",
    "delete_user": "users delete",
    "flower": "celery flower",
    "initdb": "db init",
    "list_dag_runs": "dags list-runs",
    "list_dags": "dags list",
    "list_tasks": "tasks list",
    "list_users": "users list",
    "next_execution": "dags next-execution",
    "pause": "dags pause",
    "pool": "pools list",
    "render": "tasks render",
    "resetdb": "db reset",
    "run": "tasks run",
    "show_dag": "dags show",
    "sync_perm": "sync-perm",
    "task_failed_deps": "tasks failed-deps",
    "task_state": "tasks state",
    "test": "tasks test",
    "trigger_dag": "dags trigger",
    "unpause": "dags unpause",
    "upgradedb": "db migrate",
    "worker": "celery worker",
}
_FLAGS = {"-sd": "--subdir", "-dr": "--dry-run", "-tp": "--task-params", "-dx": "--dag-regex", "--no-confirm": "--yes"}
_FLAGS_OF_COMMAND = {"clear": {"-c": "--yes"}, "run": {"-int": "--interactive"}, "worker": {"-cn": "-H"}}
# In 1.10 a flag chose what these do. Each has today's group, and its command for each such flag.
_COMMON_ACTIONS = {"-s": "set", "-g": "get", "-x": "delete", "-i": "import", "-e": "export"}
_ACTIONS = {
    "pool": ("pools", _COMMON_ACTIONS),
    "variables": ("variables", _COMMON_ACTIONS),
    "connections": ("connections", {"-l": "list", "-a": "add", "-d": "delete"}),
}
# `backfill` is a command in 1.10 and a group of commands in Airflow 3.
_BACKFILL_GROUP = ("create", "list", "pause", "resume", "cancel", "-h", "--help")


def modernise(words: list[str]) -> list[str]:
    if not words:
        return words
    command, *rest = words
    if command == "--version":
        return ["version", *rest]
    if command == "help":
        return [*rest, "--help"]
    if command in _ACTIONS and rest and rest[0].startswith("-") and (chosen := _chosen_by_flag(command, rest)):
        return chosen
    if words == ["config"]:
        return ["config", "list"]
    if command in ("scheduler", "webserver"):
        return [command, *(_flag(word, {"-hn": "--hostname"}) for word in rest)]
    if command == "roles":
        return [command, *_one_value_per_flag(rest)]
    if command not in OLD_COMMANDS or (command == "backfill" and _is_for_backfill_group(rest)):
        return words
    return [*OLD_COMMANDS[command].split(), *(_flag(word, _FLAGS_OF_COMMAND.get(command, {})) for word in rest)]


def _chosen_by_flag(command: str, rest: list[str]) -> list[str] | None:
    group, by_letter = _ACTIONS[command]
    actions = by_letter | {f"--{action}": action for action in by_letter.values()}
    place = next((index for index, word in enumerate(rest) if word in actions), None)
    if place is None:
        return None
    others = rest[:place] + rest[place + 1 :]
    if command == "connections":
        others = list(_connection_words(others))
    return [group, actions[rest[place]], *others]


def _connection_words(words: list[str]) -> Iterator[str]:
    """1.10's flags have underscores, and one of them gives the id, which is an argument now."""
    for word in words:
        name, _, value = word.partition("=")
        if name == "--conn_id":
            yield from filter(None, [value])
        else:
            yield _flag(word, {}) if name.startswith("--conn_") else word


def _one_value_per_flag(words: list[str]) -> Iterator[str]:
    """Airflow takes `-a can_read can_edit`, where our parser needs the flag before each value."""
    flag, has_value = None, False
    for word in words:
        if word.startswith("-"):
            flag, has_value = word if word in ("-a", "--action", "-r", "--resource") else None, False
        elif flag and has_value:
            yield flag
        else:
            has_value = True
        yield word


def _is_for_backfill_group(rest: list[str]) -> bool:
    return not rest or rest[0] in _BACKFILL_GROUP or any(word.startswith("--dag-id") for word in rest)


def _flag(word: str, own_flags: dict[str, str]) -> str:
    if not word.startswith("-"):
        return word
    name, equals, value = word.partition("=")
    name = name.replace("_", "-") if name.startswith("--") else name
    return own_flags.get(name, _FLAGS.get(name, name)) + equals + value
