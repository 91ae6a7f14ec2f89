"""How long users' code may take."""

from tradewind.config.settings import Settings

# How long after its time limit a process is left to end itself, before it is ended from outside.
GRACE_SECONDS = 5.0
# How long the callbacks of one occasion may take.
CALLBACK_SECONDS = 600


def consultation_seconds(settings: Settings) -> float:
    """How long a timetable may take to answer, or a plugin to load. There is always a limit."""
    return settings.dagbag_import_timeout or 600


def longest_consultation_seconds(settings: Settings) -> float:
    """With the execution of the DAG file, and time to report."""
    return 2 * consultation_seconds(settings) + 3 * GRACE_SECONDS
