"""Variables, in the signatures of every Airflow."""

import json
import logging
from contextlib import suppress
from enum import Enum
from types import SimpleNamespace
from typing import Any

from tradewind.authoring.arguments import NOTSET, Unsupported
from tradewind.authoring.masking import mask_secret, mask_stored_text
from tradewind.authoring.runtime import ask
from tradewind.authoring.secret_lookup import SecretsBackendError, look_up
from tradewind.model.calls import DeleteVariable, GetVariable, SetVariable
from tradewind.model.secrets import VariableRecord

log = logging.getLogger("airflow.models.variable")


class ErrorType(Enum):
    VARIABLE_NOT_FOUND = "VARIABLE_NOT_FOUND"
    CONNECTION_NOT_FOUND = "CONNECTION_NOT_FOUND"


class AirflowRuntimeError(Exception):
    """Airflow 3's error for what a task asked in vain. Its kind is in `error.error`."""

    error = SimpleNamespace(error=ErrorType.VARIABLE_NOT_FOUND, detail=None)


class Variable:
    _not_found: type[Exception] = KeyError
    keys = Unsupported("a list of the variables inside a task")

    def __init__(
        self, key: str | None = None, val: Any = None, description: str | None = None, *, value: Any = None
    ) -> None:
        self.key, self.description = key, description
        self.val = self.value = val if value is None else value

    def __repr__(self) -> str:
        return f"Variable({self.key!r})"

    @classmethod
    def get(cls, key: str, default_var: Any = NOTSET, deserialize_json: bool = False, *, default: Any = NOTSET) -> Any:
        value = cls.get_variable_from_secrets(key)
        if value is not None:
            # A backend's file may hold a value that is parsed already.
            return json.loads(value) if deserialize_json and isinstance(value, str) else value
        fallback = default_var if default is NOTSET else default
        if fallback is NOTSET:
            raise cls._not_found(f"Variable {key} does not exist")
        mask_secret(fallback, key)
        return fallback

    @staticmethod
    def get_variable_from_secrets(key: str) -> Any:
        value = look_up("variable", key, lambda backend: backend.get_variable(key=key))
        if isinstance(value, str):
            mask_stored_text(value, key)
        else:
            mask_secret(value, key)
        return value

    @staticmethod
    def set(
        key: str, value: Any, description: str | None = None, serialize_json: bool = False, session: object = None
    ) -> None:
        text = json.dumps(value, indent=2) if serialize_json else str(value)
        mask_stored_text(text, key)
        # The backend is asked only for the sake of the warning.
        with suppress(SecretsBackendError):
            if look_up("variable", key, lambda backend: backend.get_variable(key=key), in_store=False) is not None:
                log.warning("The variable %s is saved, but a secrets backend or the environment overrides it.", key)
        ask(SetVariable(VariableRecord(key, text, description)))

    @classmethod
    def setdefault(cls, key: str, default: Any, description: str | None = None, deserialize_json: bool = False) -> Any:
        value = cls.get(key, None, deserialize_json)
        if value is not None:
            return value
        if default is None:
            raise ValueError(f"The variable {key} does not exist, and None cannot be its default.")
        cls.set(key, default, description, deserialize_json)
        return default

    @classmethod
    def update(cls, key: str, value: Any, serialize_json: bool = False, session: object = None) -> None:
        """Change a stored variable, and keep its description."""
        stored = ask(GetVariable(key))
        if stored is None:
            cls.get(key)
            raise AttributeError(f"The variable {key} comes from a secrets backend or the environment. Set it there.")
        cls.set(key, value, stored.description, serialize_json)

    @staticmethod
    def delete(key: str, session: object = None) -> int:
        return int(ask(DeleteVariable(key)))


class SdkVariable(Variable):
    _not_found = AirflowRuntimeError


class _TemplateVariables:
    def __init__(self, *, deserialize_json: bool) -> None:
        self.__deserialize_json = deserialize_json

    def __getattr__(self, key: str) -> Any:
        # Jinja, copy and pickle probe for these.
        if key.startswith(("__", "_TemplateVariables__")):
            raise AttributeError(key)
        return self.get(key)

    def __repr__(self) -> str:
        return "<variables>"

    def get(self, key: str, default: Any = NOTSET, *, default_var: Any = NOTSET) -> Any:
        return Variable.get(key, default_var, self.__deserialize_json, default=default)


def template_variables() -> dict[str, Any]:
    """The context's `var`."""
    return {"json": _TemplateVariables(deserialize_json=True), "value": _TemplateVariables(deserialize_json=False)}
