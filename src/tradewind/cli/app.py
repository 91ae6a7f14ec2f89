"""Runs a command line, and says what is wrong with one that does not fit."""

import os
import re

from typer import TyperException

from tradewind.cli import tree
from tradewind.cli.common import COMPLETION_VARIABLE
from tradewind.cli.old_spellings import OLD_COMMANDS, modernise
from tradewind.cli.output import say
from tradewind.model.errors import UsageError, did_you_mean

_UNKNOWN_COMMAND = re.compile(r"No such command ['\"](.*?)['\"]\.")
_WRONG_CHOICE = re.compile(r"'([^']*)' is not one of (.*)")


def run(words: list[str]) -> int:
    """Gives the exit code."""
    if COMPLETION_VARIABLE in os.environ:
        from typer.completion import completion_init  # type: ignore[attr-defined]

        completion_init()
    words = modernise(words)
    try:
        return int(tree.build(words)(words, prog_name="tradewind", standalone_mode=False) or 0)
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
