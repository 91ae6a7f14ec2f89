"""The tree of commands, and what is said of a command line that does not fit it."""

import re

from typer import TyperException

from tradewind.cli import backfills, common, connections, dag_schedules, dags, pools, system, tasks, trying, variables
from tradewind.cli.old_spellings import OLD_COMMANDS, modernise
from tradewind.cli.output import say
from tradewind.model.errors import UsageError, did_you_mean

# These add their commands to the groups of `dags` and `tasks`.
_EXTENSIONS = (dag_schedules, trying)
_UNKNOWN_COMMAND = re.compile(r"No such command ['\"](.*?)['\"]\.")
_WRONG_CHOICE = re.compile(r"'([^']*)' is not one of (.*)")

app = common.group("A workflow scheduler that runs Apache Airflow DAG files. It takes the commands of `airflow`.")
app.command()(system.standalone)
app.command()(system.scheduler)
app.command()(system.version)
app.add_typer(dags.app, name="dags")
app.add_typer(tasks.app, name="tasks")
app.add_typer(backfills.app, name="backfill")
app.add_typer(pools.app, name="pools")
app.add_typer(variables.app, name="variables")
app.add_typer(connections.app, name="connections")
app.add_typer(system.db, name="db")


def run(words: list[str]) -> int:
    """Gives the exit code."""
    try:
        return int(app(modernise(words), prog_name="tradewind", standalone_mode=False) or 0)
    except TyperException as error:
        if error.format_message().startswith("Usage:"):
            # A group with no command after it: the message is its help.
            say(error.format_message())
            return error.exit_code
        raise UsageError(_in_one_line(error)) from None


def _in_one_line(error: TyperException) -> str:
    # Typer does not export the classes of its usage errors, so they are told apart by what they carry.
    message = " ".join(error.format_message().replace("Value error, ", "").split()).rstrip(".") + "."
    context = getattr(error, "ctx", None)
    if context is None:
        return message
    hint = ""
    if hasattr(error, "possibilities") and (flag := getattr(error, "option_name", None)):
        message = f"`{context.command_path}` has no flag {flag}."
        flags = [name for each in context.command.get_params(context) for name in each.opts if name.startswith("--")]
        # Airflow takes the beginning of a flag for the whole.
        begun = [name for name in flags if name.startswith(flag)]
        hint = f" Did you mean {begun[0]!r}?" if begun else did_you_mean(flag.lstrip("-"), flags)
    elif unknown := _UNKNOWN_COMMAND.match(message):
        message = f"`{context.command_path}` has no command {unknown[1]!r}."
        commands = [name for name, command in context.command.commands.items() if not command.hidden]
        hint = did_you_mean(unknown[1], [*commands, *(() if context.parent else OLD_COMMANDS)])
    elif choice := _WRONG_CHOICE.search(message):
        hint = did_you_mean(choice[1], re.findall(r"'(.*?)'", choice[2]))
    return message + (hint or f" See `{context.command_path} --help`.")
