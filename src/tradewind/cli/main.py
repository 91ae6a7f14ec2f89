"""The `tradewind` command."""

import os
import sys
from typing import NoReturn

from tradewind.cli import backfills, common, dag_schedules, dags, pools, system, tasks, trying
from tradewind.cli.old_spellings import modernise
from tradewind.cli.output import say
from tradewind.model.errors import TradewindError, UsageError

# These add their commands to the groups of `dags` and `tasks`.
_EXTENSIONS = (dag_schedules, trying)

app = common.group("A workflow scheduler that runs Apache Airflow DAG files. It takes the commands of `airflow`.")
app.command()(system.standalone)
app.command()(system.scheduler)
app.command()(system.version)
app.add_typer(dags.app, name="dags")
app.add_typer(tasks.app, name="tasks")
app.add_typer(backfills.app, name="backfill")
app.add_typer(pools.app, name="pools")
app.add_typer(system.db, name="db")


def main() -> NoReturn:
    try:
        try:
            app(modernise(sys.argv[1:]), prog_name="tradewind")
        finally:
            sys.stdout.flush()
    except TradewindError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error}")
        sys.exit(1)
    sys.exit(0)
