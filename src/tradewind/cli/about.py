"""`version`, `info` and `completion`."""

import os
from typing import Annotated, Literal

from typer import Argument, Option

from tradewind.cli.common import COMPLETION_VARIABLE, Output, Verbose
from tradewind.cli.output import Format, say, show_one
from tradewind.version import __version__


def version() -> None:
    """Show Tradewind's version."""
    print(__version__)


def info(
    anonymize: Annotated[bool, Option("--anonymize", help="Leave out the names of users and hosts.")] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Show the installation's paths, database and versions. No secret is among them."""
    from tradewind.config.settings import Settings
    from tradewind.services import health

    facts = health.facts(Settings(os.environ), say)
    show_one(health.anonymous(facts) if anonymize else facts, output)


def completion(
    shell: Annotated[Literal["bash", "zsh", "fish"], Argument(metavar="SHELL", help="bash, zsh or fish.")],
) -> None:
    """Print the script for tab completion. Put eval "$(tradewind completion bash)" in ~/.bashrc."""
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    print(get_completion_script(prog_name="tradewind", complete_var=COMPLETION_VARIABLE, shell=shell))
