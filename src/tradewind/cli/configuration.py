"""`config`."""

import os
from itertools import groupby
from typing import Annotated, Literal

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Verbose
from tradewind.cli.output import say

app = common.group("Show the settings in force.")

_ShowValues = Annotated[bool, Option("--show-values", help="Show secrets too.")]


@app.command("list")
def list_settings(
    section: Annotated[str | None, Option(help="Only this section.")] = None,
    sources: Annotated[bool, Option("-s", "--include-sources", help="Say where each value comes from.")] = False,
    variables: Annotated[bool, Option("-V", "--include-env-vars", help="Name each one's variable.")] = False,
    commented: Annotated[bool, Option("-c", "--comment-out-everything", help="Put # before each setting.")] = False,
    defaults: Annotated[bool, Option("-a", "--defaults", help="Show the defaults instead, commented out.")] = False,
    show_values: _ShowValues = False,
    hide_sensitive: Annotated[bool, Option("--hide-sensitive", help="Undo --show-values.")] = False,
    no_providers: Annotated[
        bool, Option("-p", "--exclude-providers", help="Always on: providers' defaults are not listed.")
    ] = False,
    color: Annotated[Literal["auto", "off"], Option(help="No effect: there is no colour.")] = "auto",
    verbose: Verbose = False,
) -> None:
    """Print the settings as a configuration file, with stars for secrets."""
    from tradewind.services import configuration

    if defaults:
        settings = configuration.default_settings()
    else:
        settings = configuration.list_settings(os.environ, shows_secrets=show_values and not hide_sensitive)
    chosen = configuration.in_section(settings, section) if section else settings
    for name, some in groupby(chosen, lambda setting: setting.section):
        print(f"[{name}]")
        for _, key, value, origin in some:
            if sources:
                print(f"# Source: {origin}")
            if variables:
                print(f"# Variable: TRADEWIND__{name.replace('.', '_').upper()}__{key.upper()}")
            for line in f"{key} = {value}".rstrip().replace("\n", "\n    ").split("\n"):
                print(f"# {line}" if commented or defaults else line)
        print()


@app.command("get-value")
def get_value(
    section: Annotated[str, Argument(metavar="SECTION", help="As in core.")],
    key: Annotated[str, Argument(metavar="OPTION", help="As in dags_folder.")],
    show_values: _ShowValues = False,
    verbose: Verbose = False,
) -> None:
    """Print one setting."""
    from tradewind.config.sensitive import STARS
    from tradewind.services import configuration

    value = configuration.find_setting(
        configuration.list_settings(os.environ, shows_secrets=show_values), section, key
    ).value
    print(value)
    if value == STARS and not show_values:
        say("It may be a secret. Add --show-values to see it.")
