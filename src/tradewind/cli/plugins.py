"""`plugins`."""

from typer import Exit

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, say, show


def plugins(output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """List the plugins, and the parts of them that have no effect. Fails if one does not load."""
    from tradewind.services.plugins import list_plugins

    report = list_plugins(common.open_installation(verbose))
    used = list(dict.fromkeys(["macros", "timetables", *(part for each in report.plugins for part in each.parts)]))
    rows = (
        {
            "name": plugin.name,
            "source": plugin.source,
            **{part: plugin.parts.get(part, []) for part in used},
            "no_effect": [f"{part}: {name}" for part, names in plugin.parts_without_effect.items() for name in names],
        }
        for plugin in report.plugins
    )
    show(rows, output)
    for source, error in report.errors.items():
        say(f"The plugin in {source} cannot be used:\n{error}")
    if report.errors:
        raise Exit(1)
