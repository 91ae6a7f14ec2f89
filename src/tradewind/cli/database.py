"""`db`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, RemoveLogs, Verbose, Yes
from tradewind.cli.output import Format, confirm, say, show
from tradewind.model.words import counted

app = common.group("Set up, check, clean, copy and back up the database.")

_MAX_BATCH_SIZE = 500


@app.command("init", help="The same as `db migrate`.")
@app.command("upgrade", hidden=True)
@app.command("migrate")
def migrate(verbose: Verbose = False) -> None:
    """Create the database, or bring it up to date. Every command does so when it has to."""
    say(f"The database {common.open_installation(verbose).store.database.name} is up to date.")


@app.command()
def check(
    retry: Annotated[int, Option(min=0, help="How often to try again.")] = 0,
    retry_delay: Annotated[float, Option(min=0, max=86_400, metavar="SECONDS", help="The wait between tries.")] = 1,
    verbose: Verbose = False,
) -> None:
    """Exit 0 if the database can be reached."""
    from tradewind.services import health

    name = health.check_database(lambda: common.open_installation(verbose), retry, retry_delay)
    say(f"The database {name} answers.")


@app.command()
def clean(
    before: Annotated[
        str, Option("--clean-before-timestamp", metavar="DATE", help="Remove the runs that began before this.")
    ],
    tables: Annotated[
        str | None, Option("-t", "--tables", help="Comma-separated, such as dag_run, xcom, asset_event. Default: all.")
    ] = None,
    dag_ids: Annotated[str | None, Option(help="Only these DAGs, comma-separated.")] = None,
    exclude_dag_ids: Annotated[str | None, Option(help="Not these DAGs, comma-separated.")] = None,
    skip_archive: Annotated[bool, Option("--skip-archive", help="Keep no copy of the rows in archive/.")] = False,
    remove_logs: RemoveLogs = False,
    batch_size: Annotated[int | None, Option(min=1, help="At most this many runs go in one transaction.")] = None,
    dry_run: Annotated[bool, Option("-n", "--dry-run", help="Count the rows; remove none.")] = False,
    strict: Annotated[bool, Option("--error-on-cleanup-failure", help="Always on: a failure exits 1.")] = False,
    yes: Yes = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Remove old history. Open runs, each DAG's latest scheduled run and its place in its schedule stay."""
    from tradewind.services import cleaning
    from tradewind.services.dates import parse_instant

    installation = common.open_installation(verbose)
    order = cleaning.Cleaning(
        before=parse_instant(before, installation.settings.default_timezone),
        tables=cleaning.tables_named(common.comma_separated(tables)),
        dag_ids=common.comma_separated(dag_ids),
        excluded_dag_ids=common.comma_separated(exclude_dag_ids),
        archives=not skip_archive,
        removes_logs=remove_logs,
        batch_size=min(batch_size or cleaning.RUNS_PER_COMMIT, _MAX_BATCH_SIZE),
    )

    def show_counts(counts: Counter[str]) -> None:
        show(({"table": name, "rows": count} for name, count in counts.items()), output)

    if dry_run or not yes:
        counts = cleaning.count(installation, order)
        show_counts(counts)
        logs = ", and the logs of those runs" if remove_logs else ""
        question = f"Remove {counted(counts.total(), 'row')} from before {order.before.isoformat()}{logs}?"
        if dry_run or not confirm(question):
            say("Nothing was changed.")
            return
    counts, archive = cleaning.clean(installation, order)
    if yes:
        show_counts(counts)
    say(f"Removed {counted(counts.total(), 'row')}." + (f" A copy is in {archive}." if archive else ""))


@app.command()
def copy(
    url: Annotated[
        str,
        Argument(
            metavar="URL",
            envvar="TRADEWIND_COPY_TO",
            help="An empty database. To keep its password out of the list of processes, use the variable.",
        ),
    ],
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Copy the database to another, such as from SQLite to a server. Stop the scheduler and the web server first."""
    from tradewind.services import database_copies

    installation = common.open_installation(verbose)
    name, counts = database_copies.copy_to(installation, url)
    _show_copied(name, counts, output)
    home = installation.settings.home
    say(
        "To use it, set [database] url to its URL. Every machine needs the key of the stored secrets "
        f"([core] fernet_key, or else {home.state / 'secret.key'}). The tasks' logs are not in the database: they "
        f"stay in {home.logs}."
    )


@app.command()
def backup(
    path: Annotated[Path, Argument(metavar="FILE", help="A new file. It is an SQLite database.")],
    verbose: Verbose = False,
) -> None:
    """Save the database as it is at one instant. It is safe while the scheduler runs."""
    from tradewind.services import database_copies

    installation = common.open_installation(verbose)
    database_copies.back_up(installation, path)
    say(
        f"Saved {installation.store.database.name} in {path}. It holds neither the tasks' logs nor the key of its "
        f"secrets ([core] fernet_key, or else {installation.settings.home.state / 'secret.key'})."
    )


@app.command()
def restore(
    path: Annotated[Path, Argument(metavar="FILE", help="What `db backup` made.")],
    keep_unpaused: Annotated[
        bool, Option("--keep-unpaused", help="Pause nothing. What has run since the backup then runs again.")
    ] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Fill the database from a backup, with its DAGs paused. It has to be empty, as it is after `db reset`."""
    from tradewind.config.settings import Settings
    from tradewind.services import database_copies

    common.log_if(verbose)
    restored = database_copies.restore(Settings(os.environ), path, pauses=not keep_unpaused)
    _show_copied(restored.name, restored.counts, output)
    if restored.dag_ids:
        say(
            f"These DAGs were paused, or what has run since the backup would run again: {' '.join(restored.dag_ids)}\n"
            "Go on with `tradewind dags unpause DAG_ID`, and add --from-next to pass over the runs that are due. A run "
            "that was open at the backup goes on either way, so see `tradewind dags list-runs DAG_ID` first."
        )
    if restored.backfill_ids:
        say(
            f"These backfills were paused: {' '.join(map(str, restored.backfill_ids))}\n"
            "Go on with `tradewind backfill resume ID`."
        )


def _show_copied(name: str, counts: dict[str, int], output: Format) -> None:
    show(({"table": table, "rows": count} for table, count in sorted(counts.items())), output)
    say(f"Copied {counted(sum(counts.values()), 'row')} to {name}. The counts of all tables agree.")


@app.command()
def reset(
    yes: Yes = False,
    skip_init: Annotated[
        bool, Option("-s", "--skip-init", "-m", "--use-migration-files", help="No effect: the tables are left empty.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Empty the database. It is refused while a scheduler or a task runs."""
    from tradewind.services import erasing

    installation = common.open_installation(verbose)
    name = installation.store.database.name
    if yes or confirm(f"Delete all runs, variables, connections, pools and users in {name}?"):
        erasing.reset_database(installation)
        say(f"The database {name} is empty.")
    else:
        say("Nothing was changed.")
