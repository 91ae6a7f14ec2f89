"""Loads every plugin, to list what each offers and which are broken."""

from collections.abc import Iterable, Mapping

from tradewind.authoring import plugins
from tradewind.authoring.masking import redact_text
from tradewind.authoring.time_limits import raising_after
from tradewind.config.settings import Settings
from tradewind.model.plugins import POLICY_ENTRY_POINT_GROUP, PluginReport, PluginView
from tradewind.worker.alarms import consultation_seconds
from tradewind.worker.load_errors import ImportTimeout, describe_failure
from tradewind.worker.messages import storable

_MAX_ERROR_CHARACTERS = 4_000


def survey(settings: Settings) -> PluginReport:
    from importlib.metadata import entry_points

    seconds = consultation_seconds(settings)
    for source in plugins.sources():
        try:
            with raising_after(seconds, ImportTimeout(seconds)):
                plugins.load(source)
        except ImportTimeout as error:
            plugins.failures[source.name] = error
    errors = {
        source: storable(redact_text(describe_failure(error)), _MAX_ERROR_CHARACTERS)
        for source, error in plugins.failures.items()
    }
    for entry in entry_points(group=POLICY_ENTRY_POINT_GROUP):
        errors[f"entry point {entry.name} = {entry.value}"] = (
            "Policies in an entry point are not applied. Import them in config/airflow_local_settings.py."
        )
    views = [
        PluginView(
            name, str(plugin.source), _parts(plugin, plugins.PARTS), _parts(plugin, plugins.PARTS_WITHOUT_EFFECT)
        )
        for name, plugin in sorted(plugins.registered.items())
    ]
    return PluginReport(views, errors)


def _parts(plugin: plugins.AirflowPlugin, names: Iterable[str]) -> dict[str, list[str]]:
    return {name: list(map(_name_of, listed)) for name in names if (listed := getattr(plugin, name))}


def _name_of(part: object) -> str:
    if isinstance(part, Mapping):
        return str(part.get("name", "unnamed"))
    name = getattr(part, "__name__", type(part).__name__)
    module = getattr(part, "__module__", None)
    return f"{module}.{name}" if module else name
