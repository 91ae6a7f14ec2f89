"""`variables`."""

import json
import re
import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, say, show
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.secrets import VariableRecord
from tradewind.model.words import counted

app = common.group("Keep named values that DAGs read.")

_Key = Annotated[str, Argument(metavar="KEY", help="The name of the variable.")]
ShowValues = Annotated[bool, Option("--show-values", help="Show the values, secrets included.")]
HideSensitive = Annotated[bool, Option("--hide-sensitive", help="With --show-values, show stars for secrets.")]
ImportFile = Annotated[str, Argument(metavar="FILE", help="A .json, .yaml or .env file.")]
ExportFile = Annotated[str, Argument(metavar="FILE", help="A .json, .yaml or .env file, or - for stdout.")]


class OnExisting(StrEnum):
    OVERWRITE = "overwrite"
    FAIL = "fail"
    SKIP = "skip"


def check_hiding(show_values: bool, hide_sensitive: bool) -> None:
    if hide_sensitive and not show_values:
        raise UsageError("--hide-sensitive needs --show-values. Without either, no secret is shown.")


def write_export(file: str, text: str, what: str) -> None:
    from tradewind.config.secret_files import write_private

    if file in ("-", "/dev/stdout"):
        sys.stdout.write(text)
    else:
        write_private(file, text)
        say(f"Exported {what} to {file}.")


@app.command("list")
def list_variables(
    output: Output = Format.TABLE,
    show_values: ShowValues = False,
    hide_sensitive: HideSensitive = False,
    verbose: Verbose = False,
) -> None:
    """List the stored variables."""
    from tradewind.services import variables

    check_hiding(show_values, hide_sensitive)
    installation = common.open_installation(verbose)
    if show_values:
        stored = variables.stored_variables(installation)
        show(({"key": each.key, "val": "***" if hide_sensitive else each.value} for each in stored), output)
    else:
        show(({"key": key} for key in variables.variable_keys(installation)), output)


@app.command()
def get(
    key: _Key,
    as_json: Annotated[bool, Option("-j", "--json", help="Parse the value as JSON.")] = False,
    default: Annotated[
        str | None, Option("-d", "--default", metavar="VAL", help="Print this if there is none.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Print the value that a task would get."""
    from tradewind.services import variables

    installation = common.open_installation(verbose)
    value = variables.find_value(installation, key)
    if value is None and default is None:
        raise variables.unknown_variable(installation, key)
    try:
        print(default if value is None else json.loads(value) if as_json else value)
    except (json.JSONDecodeError, RecursionError) as error:
        raise TradewindError(f"The variable {key} is not JSON ({error}). Leave out --json.") from None


# Unknown options pass, so that -1 is read as a value.
@app.command("set", context_settings={"ignore_unknown_options": True})
def set_variable(
    key: _Key,
    value: Annotated[str, Argument(metavar="VALUE", help="Its value.")],
    description: Annotated[str | None, Option("--description", help="What it is for.")] = None,
    as_json: Annotated[bool, Option("-j", "--json", help="Store the text as a JSON string.")] = False,
    verbose: Verbose = False,
) -> None:
    """Make a variable, or replace one."""
    from tradewind.services import variables

    if "--" not in sys.argv and any(re.fullmatch(r"--?[a-zA-Z]\S*", word) for word in (key, value)):
        raise UsageError("`variables set` has no such option. Put -- before a key or value that starts with a dash.")
    variable = VariableRecord(key, json.dumps(value) if as_json else value, description)
    variables.set_variable(common.open_installation(verbose), variable)
    say(f"Variable {key} created.")


@app.command()
def delete(key: _Key, verbose: Verbose = False) -> None:
    """Delete a stored variable."""
    from tradewind.services import variables

    was_there = variables.delete_variable(common.open_installation(verbose), key)
    say(f"Variable {key} deleted." if was_there else f"There was no variable {key} to delete.")


@app.command("import")
def import_variables(
    file: ImportFile,
    on_existing: Annotated[
        OnExisting, Option("-a", "--action-on-existing-key", help="What to do with a key that is already there.")
    ] = OnExisting.OVERWRITE,
    verbose: Verbose = False,
) -> None:
    """Set the variables in a file: all of them, or none if one is wrong."""
    from tradewind.services import variables

    count, skipped = variables.import_variables(common.open_installation(verbose), file, on_existing)
    say(f"{count - len(skipped)} of {count} variables successfully updated.")
    if skipped:
        say(f"Skipped, as they exist: {', '.join(skipped)}.")


@app.command()
def export(file: ExportFile, verbose: Verbose = False) -> None:
    """Write the stored variables, in the clear, to a file that only you can read."""
    from tradewind.config.secret_files import format_of
    from tradewind.services import variables

    stored = variables.stored_variables(common.open_installation(verbose))
    write_export(file, variables.export_variables(stored, format_of(file) or "json"), counted(len(stored), "variable"))
