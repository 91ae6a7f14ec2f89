"""All that a folder and its installation use of Airflow and Tradewind lacks."""

import os
from collections.abc import Collection

from tradewind.config.discovery import plugin_files, python_files
from tradewind.services.checkouts import Checkout
from tradewind.services.checks import support_rules
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.setting_rules import unfollowed_settings
from tradewind.services.checks.syntax import Code
from tradewind.services.plugins import list_plugins


def gaps_in(checkout: Checkout, code: Code, ignored: Collection[Rule]) -> tuple[list[Finding], list[str]]:
    """Findings for what would fail or change a result, and notes for what would only have no effect."""
    installation, settings = checkout.installation, checkout.installation.settings
    is_whole = checkout.root == settings.dags_folder
    # Modules that make no DAG count too, as a task may import them only when it runs.
    paths = {*python_files(checkout.root, settings, installation.airflow.dialect)}
    paths.update(source for dag in checkout.dags for source in dag.sources)
    if is_whole:
        paths.update(plugin_files(settings), map(os.path.realpath, (settings.home.root / "config").glob("*.py")))
    findings, notes = support_rules.unsupported_arguments(sorted(paths), code)
    if Rule.UNSUPPORTED_NAME not in ignored:
        findings += support_rules.unsupported_names(sorted(paths), code, settings)
        findings += support_rules.database_sessions(sorted(paths), code)
    if is_whole:
        of_plugins, of_settings = (
            support_rules.unsupported_plugins(list_plugins(installation)),
            unfollowed_settings(settings, code),
        )
        findings += of_plugins[0] + of_settings[0]
        notes += of_plugins[1] + of_settings[1]
    return findings, notes
