"""Whether the database answers and a scheduler leads, and the facts that a bug report needs."""

import os
import platform
import re
import sys
import time
from collections.abc import Callable
from datetime import datetime
from importlib import metadata

from tradewind.config.settings import Settings
from tradewind.model.errors import TradewindError
from tradewind.model.lease import Lease
from tradewind.scheduler.leadership import LEASE, current_leader, has_standby
from tradewind.services.installation import Installation
from tradewind.store.database import StoreError
from tradewind.version import __version__

_PROVIDER_PREFIX = "apache-airflow-providers-"


def check_database(open_installation: Callable[[], Installation], retries: int, delay_seconds: float) -> str:
    """Gives its name."""
    for _ in range(retries):
        try:
            return check_database(open_installation, 0, 0)
        except StoreError:
            time.sleep(delay_seconds)
    installation = open_installation()
    leading_scheduler(installation)
    return installation.store.database.name


def leading_scheduler(installation: Installation) -> Lease | None:
    with installation.store.read() as transaction:
        leader = current_leader(transaction, installation.settings.home)
    return leader if leader and leader.is_scheduler else None


def stands_by_here(installation: Installation) -> bool:
    return has_standby(installation.settings.home)


def renewed_at(lease: Lease) -> datetime | None:
    return lease.expires_at and lease.expires_at - LEASE


def facts(settings: Settings, notify: Callable[[str], None]) -> dict[str, str]:
    """None of them is a secret. It works where the database does not, which is when it is needed."""
    try:
        installation = Installation(settings, notify)
        leader = leading_scheduler(installation)
        store = {
            "database": installation.store.database.name,
            "scheduler": f"running on {leader.host}" if leader else "not running",
            "airflow_version": installation.airflow.dialect or "not set",
        }
    except TradewindError as error:
        store = {"database": str(error)}
    packages = {each.name.lower().replace("_", "-"): each.version for each in metadata.distributions() if each.name}
    return {
        "version": __version__,
        "home": str(settings.home.root),
        "settings_file": str(settings.home.settings_file),
        "dags_folder": str(settings.dags_folder),
        "plugins_folder": str(settings.plugins_folder),
        "base_log_folder": str(settings.home.logs),
        **store,
        "default_timezone": settings.default_timezone,
        "system": platform.platform(),
        "cpus": str(os.cpu_count()),
        "python_version": platform.python_version(),
        "python_location": sys.executable,
        **{name: packages[name] for name in sorted(packages) if name.startswith(_PROVIDER_PREFIX)},
    }


def anonymous(facts: dict[str, str]) -> dict[str, str]:
    """Without the user's home folder, the scheduler's host, or a database server's address and user."""
    home = os.path.expanduser("~").rstrip("/")
    plain = {name: text.replace(home, "~") if home else text for name, text in facts.items()}
    plain["database"] = re.sub("://.*", "://...", plain["database"])
    return {name: text.partition(" on ")[0] if name == "scheduler" else text for name, text in plain.items()}
