"""A process that answers one SecretQuery, from stdin to stdout."""

import json
import os
import sys
from typing import Any, assert_never

import msgspec

from tradewind.airflow_names import hook
from tradewind.authoring.connections import Connection
from tradewind.authoring.exceptions import AirflowNotFoundException
from tradewind.authoring.masking import redact_text
from tradewind.authoring.runtime import use_runtime
from tradewind.authoring.secret_lookup import setting_from_backend
from tradewind.authoring.variables import Variable
from tradewind.config.secret_queries import SecretAnswer, SecretQuery
from tradewind.config.settings import current_settings
from tradewind.model.calls import GetConnection, GetVariable
from tradewind.model.errors import TradewindError
from tradewind.worker import logs, masked_output, user_code


class _GivenSecrets:
    def __init__(self, query: SecretQuery) -> None:
        self._query = query

    def ask(self, call: Any) -> Any:
        if isinstance(call, GetVariable):
            return next((each for each in self._query.variables if each.key == call.key), None)
        if isinstance(call, GetConnection):
            return next((each for each in self._query.connections if each.conn_id == call.conn_id), None)
        raise TradewindError(f"{type(call).__name__} needs a running task.")


def _answer(query: SecretQuery) -> object:
    match query.kind:
        case "setting":
            return setting_from_backend(query.name)
        case "variable":
            value = Variable.get_variable_from_secrets(query.name)
            return value if value is None or isinstance(value, str) else json.dumps(value)
        case "connection":
            try:
                return Connection.get(query.name).as_record()
            except AirflowNotFoundException:
                return None
        case "test":
            works, message = Connection.get(query.name).test_connection()
            return works is True, redact_text(str(message))
        case _:
            assert_never(query.kind)


def main() -> None:
    query = msgspec.json.decode(sys.stdin.buffer.read(), type=SecretQuery)
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        masked_output.start_on_first_secret()
        logs.configure_logging("WARNING")
        hook.install()
        user_code.open_users_folders(current_settings())
        use_runtime(_GivenSecrets(query))
        try:
            answer = SecretAnswer(_answer(query))
        except Exception as error:
            answer = SecretAnswer(refusal=redact_text(str(error)) or type(error).__name__)
        logs.flush_output()
        masked_output.catch_up()
        answers.write(msgspec.json.encode(answer))
    # A thread that a client library left running must not keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    main()
