"""XComs and runs' confs as JSON, from each form in which Airflow has stored them."""

import json
from typing import Any

from tradewind.migrate.airflow.plain_pickles import is_pickle, plain_value

_DATASET = "airflow.datasets.Dataset"
_ASSET = "airflow.sdk.definitions.asset.Asset"


def json_text(stored: Any) -> str | None:
    """None for what is not JSON, such as a pickled object."""
    try:
        if is_pickle(stored):
            return json.dumps(plain_value(stored))
        if not isinstance(stored, str | bytes):
            return json.dumps(stored)
        text = stored.decode() if isinstance(stored, bytes) else stored
        value = json.loads(text, object_hook=_as_asset if _DATASET in text else None)
        return json.dumps(value) if _DATASET in text else text
    except (ValueError, TypeError, RecursionError):
        return None


def json_object(stored: Any) -> dict[str, Any] | None:
    text = json_text(stored)
    if text is None or _has_lone_surrogate(text):
        return None
    value = json.loads(text)
    return {} if value is None else value if isinstance(value, dict) else None


def _has_lone_surrogate(text: str) -> bool:
    try:
        json.dumps(json.loads(text), ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return True
    return False


def _as_asset(record: dict[str, Any]) -> dict[str, Any]:
    """A dataset is stored here as the asset that it is."""
    if record.get("__classname__") != _DATASET or "uri" not in (data := record.get("__data__") or {}):
        return record
    fields = {"name": data["uri"], "uri": data["uri"], "extra": data.get("extra") or {}}
    return record | {"__classname__": _ASSET, "__data__": fields}
