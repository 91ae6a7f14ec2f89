"""The classes and arguments that providers once had, made from those that they have now.

Each module here imports its provider, so none is imported until a file asks for one of its names.
"""

from typing import Any

from tradewind.authoring.utilities import import_string
from tradewind.model.provider_packages import PROVIDERS


def provided(path: str) -> Any:
    """As in `provided("http.hooks.http.HttpHook")`."""
    return import_string(f"{PROVIDERS}.{path}")
