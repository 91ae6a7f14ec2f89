"""What the installed plugins offer."""

from msgspec import Struct

ENTRY_POINT_GROUP = "airflow.plugins"
POLICY_ENTRY_POINT_GROUP = "airflow.policy"


class PluginView(Struct, frozen=True):
    name: str
    source: str
    # An attribute of the plugin, such as "macros", to the names of what it lists.
    parts: dict[str, list[str]]
    parts_without_effect: dict[str, list[str]]


class PluginReport(Struct, frozen=True):
    plugins: list[PluginView] = []
    # A file or an entry point, to why it is of no use.
    errors: dict[str, str] = {}
