"""`pools`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, say, show
from tradewind.model.dags import Pool
from tradewind.model.words import counted

app = common.group("Limit how many tasks of a kind run at once.")

_Name = Annotated[str, Argument(metavar="NAME", help="The name of the pool.")]


def _show(pools: Iterable[Pool], output: Format) -> None:
    rows = (
        {
            "pool": pool.name,
            "slots": pool.slots,
            "description": pool.description,
            "include_deferred": pool.include_deferred,
        }
        for pool in pools
    )
    show(rows, output)


@app.command("list")
def list_pools(output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """List the pools."""
    from tradewind.services import pools

    _show(pools.list_pools(common.open_installation(verbose)), output)


@app.command()
def get(name: _Name, output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """Show a pool."""
    from tradewind.services import pools

    _show([pools.find_pool(common.open_installation(verbose), name)], output)


# Unknown options pass, so that -1 is read as a number.
@app.command("set", context_settings={"ignore_unknown_options": True})
def set_pool(
    name: _Name,
    slots: Annotated[int, Argument(metavar="SLOTS", help="How many slots it has; -1 is no limit.")],
    description: Annotated[
        str | None,
        Argument(metavar="[DESCRIPTION]", help="What it is for. Without one, a pool keeps what is not given."),
    ] = None,
    include_deferred: Annotated[bool, Option("--include-deferred", help="Deferred tasks keep their slots.")] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Make a pool, or change one."""
    from tradewind.services import pools

    installation = common.open_installation(verbose)
    pool = Pool(name, slots, description or "", include_deferred)
    if description is None:
        pool = pools.resize_pool(installation, pool)
    else:
        pools.set_pools(installation, [pool])
    _show([pool], output)


@app.command()
def delete(name: _Name, output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """Delete a pool. Tasks that name it wait until it exists again."""
    from tradewind.services import pools

    pools.delete_pool(common.open_installation(verbose), name)
    say(f"Deleted the pool {name}.")


@app.command("import")
def import_pools(
    file: Annotated[str, Argument(metavar="FILE", help="JSON, as `pools export` writes it.")], verbose: Verbose = False
) -> None:
    """Make or change the pools that a file names: all of them, or none."""
    from tradewind.services import pools

    found = pools.read_pools(file)
    pools.set_pools(common.open_installation(verbose), found)
    say(f"Imported {counted(len(found), 'pool')}.")


@app.command()
def export(
    file: Annotated[str, Argument(metavar="FILE", help="Where to write them, or - for stdout.")],
    verbose: Verbose = False,
) -> None:
    """Write the pools to a file, as JSON."""
    from tradewind.services import pools

    found = pools.list_pools(common.open_installation(verbose))
    if file == "-":
        print(pools.as_json(found), end="")
    else:
        Path(file).write_text(pools.as_json(found), encoding="utf-8")
        say(f"Exported {counted(len(found), 'pool')} to {file}.")
