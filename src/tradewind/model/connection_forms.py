"""A connection as a URI and as JSON, in the forms that Airflow reads and writes.

No message here quotes its input, which holds a password.
"""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import msgspec
from msgspec.structs import replace

from tradewind.model.errors import TradewindError, did_you_mean
from tradewind.model.provider_packages import provider_of_connection_type
from tradewind.model.secrets import ConnectionRecord

# The query parameter that carries an `extra` which is not a flat object of strings.
EXTRA_KEY = "__extra__"

# The host may have a protocol of its own, as in spark://k8s://host.
_URI = re.compile(r"(?:(?P<type>[\w+.-]+):)?//(?:(?P<protocol>[\w+.-]+)://)?(?P<rest>.*)", re.DOTALL)
_TEXT_FIELDS = ("conn_type", "description", "host", "schema", "login", "password")
_FIELDS = ("conn_id", *_TEXT_FIELDS, "port", "extra", "extra_dejson", "uri")
_MAX_PORT = 65535


class InvalidConnection(TradewindError, ValueError):
    def __init__(self, conn_id: str, problem: str) -> None:
        super().__init__(conn_id, problem)

    def __str__(self) -> str:
        return "The connection {!r} cannot be read: {}".format(*self.args)


def from_text(conn_id: str, text: str) -> ConnectionRecord:
    """Either form, as an environment variable or a secrets backend holds it."""
    record = (from_json if text.lstrip().startswith("{") else from_uri)(conn_id, text.strip())
    try:
        msgspec.json.encode([record, to_uri(record)])
    except UnicodeEncodeError:
        raise InvalidConnection(conn_id, "it is not valid UTF-8 text. Write it in UTF-8.") from None
    return record


def from_uri(conn_id: str, uri: str) -> ConnectionRecord:
    match = _URI.fullmatch(uri)
    if not match:
        raise InvalidConnection(conn_id, "write its URI as type://login:password@host:port/schema?key=value.")
    try:
        parts = urlsplit(f"//{match['rest']}")
        port = parts.port
    except ValueError:
        raise InvalidConnection(
            conn_id, "its URI has no valid host and port. Percent-encode any of / ? # [ ] in the login and password."
        ) from None
    if parts.fragment and (parts.query or "@" in parts.fragment):
        raise InvalidConnection(conn_id, "a `#` cuts its URI short. Write it as %23.")
    host = unquote(parts.hostname or "")
    if "/" in host:
        # A path, whose case matters.
        host = unquote(parts.netloc.rpartition("@")[2].partition(":")[0])
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    return ConnectionRecord(
        conn_id=conn_id,
        conn_type=_type_named((match["type"] or "").lower()),
        host=f"{match['protocol'].lower()}://{host}" if host and match["protocol"] else host,
        schema=unquote(parts.path[1:]),
        login=parts.username and unquote(parts.username),
        password=unquote(parts.password) if parts.password else None,
        port=port,
        extra=query.get(EXTRA_KEY, json.dumps(query)) if query else None,
    )


def from_json(conn_id: str, text: str) -> ConnectionRecord:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidConnection(conn_id, f"it is not valid JSON ({error}).") from None
    if not isinstance(fields, dict):
        raise InvalidConnection(conn_id, 'write it as a JSON object, such as {"conn_type": "http", "host": "..."}.')
    if isinstance(fields.get("conn_type"), str):
        fields["conn_type"] = _type_named(fields["conn_type"].strip())
    return from_fields(conn_id, fields)


def from_fields(conn_id: str, fields: Mapping[str, Any]) -> ConnectionRecord:
    for name in fields:
        if name not in _FIELDS:
            hint = did_you_mean(str(name), _FIELDS) or " Put it inside `extra`."
            raise InvalidConnection(conn_id, f"a connection has no field {name!r}.{hint}")
    given = {name: value for name, value in fields.items() if value is not None}
    if given.pop("conn_id", conn_id) != conn_id:
        raise InvalidConnection(conn_id, "its field `conn_id` holds another id. Remove the field.")
    if "extra" in given and "extra_dejson" in given:
        raise InvalidConnection(conn_id, "give `extra` or `extra_dejson`, not both.")
    texts = {name: _text(conn_id, name, given[name]) for name in (*_TEXT_FIELDS, "uri") if name in given}
    if uri := texts.pop("uri", None):
        if any(value for name, value in given.items() if name not in ("uri", "description")):
            raise InvalidConnection(conn_id, "give `uri` or the separate fields, not both.")
        return replace(from_uri(conn_id, uri), description=texts.get("description"))
    if "conn_type" in texts:
        texts["conn_type"] = _as_hooks_spell_it(texts["conn_type"].strip())
    if texts.get("password") == "":
        del texts["password"]
    extra = given.get("extra", given.get("extra_dejson"))
    if extra and not isinstance(extra, str):
        extra = json.dumps(extra, default=str)
    return ConnectionRecord(conn_id=conn_id, port=_port(conn_id, given.get("port")), extra=extra or None, **texts)


def fields_of(record: ConnectionRecord) -> dict[str, Any]:
    """As an exported file has them."""
    names = ("conn_type", "description", "login", "password", "host", "port", "schema", "extra")
    return {name: getattr(record, name) for name in names}


def extra_of(record: ConnectionRecord) -> Any:
    """Empty if `extra` is not JSON, which Airflow 2 allows."""
    try:
        return json.loads(record.extra or "{}")
    except (ValueError, RecursionError):
        return {}


def to_uri(record: ConnectionRecord) -> str:
    uri = f"{record.conn_type.lower().replace('_', '-')}://" if record.conn_type else "//"
    host = record.host or ""
    protocol, separator, bare_host = host.partition("://")
    if separator and protocol != record.conn_type:
        uri, host = f"{uri}{protocol}://", bare_host
    account = quote(record.login or "", safe="")
    if record.password is not None:
        account += f":{quote(record.password, safe='')}"
    if account or (record.port and not host):
        uri += f"{account}@"
    uri += quote(host, safe="") + (f":{record.port}" if record.port else "")
    if record.schema or record.extra:
        uri += f"/{quote(record.schema or '', safe='')}"
    if record.extra:
        extra = extra_of(record)
        is_flat = extra and isinstance(extra, dict) and all(isinstance(each, str) for each in extra.values())
        uri += f"?{urlencode(extra if is_flat else {EXTRA_KEY: record.extra})}"
    return uri


def _type_named(name: str) -> str:
    return "postgres" if name == "postgresql" else name.replace("-", "_")


def _as_hooks_spell_it(conn_type: str) -> str:
    """A type of the user's own keeps its case."""
    name = _type_named(conn_type.lower())
    return name if provider_of_connection_type(name) else conn_type


def _text(conn_id: str, name: str, value: object) -> str:
    if type(value) not in (str, int):
        raise InvalidConnection(conn_id, f"`{name}` must be text. Put it in quotes.")
    return str(value)


def _port(conn_id: str, value: object) -> int | None:
    if not value:
        return None
    # Spreadsheets and data frames write whole numbers as 5432.0.
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > len(str(_MAX_PORT)) or int(digits) > _MAX_PORT:
        raise InvalidConnection(conn_id, f"`port` must be a whole number up to {_MAX_PORT}.")
    return int(digits)
