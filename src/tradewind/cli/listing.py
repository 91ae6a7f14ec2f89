"""How `--help` lists commands."""

from typing import Any

from tradewind.cli.plain_values import Group

# The top level's headings. A command that none of them names comes last.
_HEADINGS = {
    "Run Tradewind": ("standalone", "scheduler", "webserver", "api-server", "celery"),
    "Work with DAGs": ("dags", "tasks", "backfill", "assets", "why", "explain", "check", "simulate"),
    "Look after the installation": ("variables", "connections", "pools", "users", "roles", "config", "db", "jobs"),
    "Move from Airflow or cron": ("import-airflow", "hand-back", "import-crontab", "link-airflow"),
}


class Listing(Group):
    """Gives each command's first sentence whole, where Typer would cut it at the end of the line."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left = {name: each.get_short_help_str(limit=200) for name, each in self.commands.items() if not each.hidden}
        headings = {} if ctx.parent else _HEADINGS
        sections = {title: [(name, left.pop(name)) for name in names] for title, names in headings.items()}
        for title, rows in (sections | {"Other commands" if sections else "Commands": list(left.items())}).items():
            with formatter.section(title):
                formatter.write_dl(rows)
