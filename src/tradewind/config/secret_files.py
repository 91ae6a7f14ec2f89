"""Files of variables or connections, in JSON, YAML or env form.

No message here quotes a value, which may be a secret.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tradewind.config.whole_files import PRIVATE, drafting
from tradewind.model import connection_forms
from tradewind.model.errors import TradewindError
from tradewind.model.nesting import MAX_DEPTH, TOO_DEEP, is_too_deep
from tradewind.model.secrets import ConnectionRecord

MAX_FILE_BYTES = 32 << 20
_MAX_YAML_NODES = 1_000_000


class _Unreadable(Exception):
    pass


def format_of(path: str) -> str | None:
    extension = os.path.basename(path).rpartition(".")[2].lower()
    return {"json": "json", "yaml": "yaml", "yml": "yaml", "env": "env"}.get(extension)


def read_entries(path: str) -> dict[str, Any]:
    """A file with none of the known extensions, such as /dev/stdin, is JSON."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise _Unreadable(f"it is larger than {MAX_FILE_BYTES >> 20} MiB. Split it.")
        parse = {"yaml": _yaml, "env": _env}.get(format_of(path) or "", _json)
        entries = parse(data.decode("utf-8-sig"))
        if not isinstance(entries, dict):
            raise _Unreadable("it must hold one mapping, from names to values.")
        if any(map(is_too_deep, entries.values())):
            raise _Unreadable(f"a value {TOO_DEEP}")
        return entries
    except OSError as error:
        problem = f"{error.strerror}."
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text. Save it as UTF-8."
    except RecursionError:
        problem = f"a value {TOO_DEEP}"
    except _Unreadable as error:
        problem = str(error)
    raise TradewindError(f"Cannot read {path}: {problem}")


def read_connections(path: str) -> dict[str, ConnectionRecord]:
    entries = read_entries(path)
    if format_of(path) == "env":
        entries = {conn_id: _without_shell_syntax(text) for conn_id, text in entries.items()}
    return {conn_id: _connection(conn_id, value) for conn_id, value in entries.items()}


def reads_two_ways(env_value: str) -> bool:
    """Airflow keeps quotes, a comment and outer spaces as part of the value. Shells and Docker Compose drop them."""
    return _without_shell_syntax(env_value) != env_value


def _without_shell_syntax(env_value: str) -> str:
    text = env_value.strip()
    if quoted := re.fullmatch(r"""(["'])(.*?)\1(\s+#.*)?""", text):
        return quoted[2]
    if text.startswith(("{", "[")) and text.endswith(("}", "]")):
        return text
    # Before an @ it is part of a password that is not percent-encoded, which is refused rather than cut short.
    return re.split(r"\s#(?!\S*@)", text, maxsplit=1)[0].rstrip()


def yaml_text(entries: Mapping[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(entries, sort_keys=False)


def env_text(entries: Mapping[str, str]) -> str:
    for name, value in entries.items():
        if not re.fullmatch(r"[^\s=#][^\s=]*", name) or "\n" in value or "\r" in value:
            raise TradewindError(f"{name!r} does not fit on one line of an env file. Export to .json or .yaml.")
    return "".join(f"{name}={value}\n" for name, value in entries.items())


def write_private(path: str, text: str) -> None:
    """Whole or not at all, and for the owner's eyes only, also where a file that others could read was there."""
    if Path(path).exists() and not Path(path).is_file():
        Path(path).write_text(text, encoding="utf-8")
        return
    try:
        with drafting(Path(path).resolve(), mode=PRIVATE) as draft:
            draft.write_text(text, encoding="utf-8")
    except OSError as error:
        raise TradewindError(f"Cannot write {path}: {error.strerror}.") from None


def _connection(conn_id: str, value: object) -> ConnectionRecord:
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, str):
        return connection_forms.from_text(conn_id, value)
    if isinstance(value, dict):
        return connection_forms.from_fields(conn_id, value)
    raise connection_forms.InvalidConnection(conn_id, "write it as one URI or as one mapping of fields.")


def _each_once(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for name, value in pairs:
        if name in entries:
            raise _Unreadable(f"it has {name!r} twice. Remove one.")
        entries[name] = value
    return entries


def _json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_each_once)
    except ValueError as error:
        raise _Unreadable(f"it is not valid JSON ({error}). Other formats need the extension .yaml or .env.") from None


def _yaml(text: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """It stops early, as reading is slow, and slower the deeper the brackets go."""

        nodes = 0

        def fetch_flow_collection_start(self, kind: Any) -> None:
            if self.flow_level > MAX_DEPTH:
                raise _Unreadable(f"a value {TOO_DEEP}")
            super().fetch_flow_collection_start(kind)

        def compose_node(self, parent: Any, index: Any) -> Any:
            self.nodes += 1
            if self.nodes > _MAX_YAML_NODES:
                raise _Unreadable(too_many)
            return super().compose_node(parent, index)

    loader, too_many = Loader(""), f"it holds more than {_MAX_YAML_NODES:,} keys and values. Split it, or use JSON."
    # An alias counts each time that it is used.
    nodes_left, characters_left = _MAX_YAML_NODES, MAX_FILE_BYTES

    def build(node: yaml.Node) -> Any:
        nonlocal nodes_left, characters_left
        nodes_left -= 1
        characters_left -= len(node.value)
        if nodes_left < 0:
            raise _Unreadable(too_many)
        if characters_left < 0:
            raise _Unreadable(f"with its aliases written out it is larger than {MAX_FILE_BYTES >> 20} MiB. Split it.")
        if isinstance(node, yaml.SequenceNode):
            return [build(each) for each in node.value]
        if isinstance(node, yaml.MappingNode):
            if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
                raise _Unreadable(f"a key at line {node.start_mark.line + 1} or below is not text. Put it in quotes.")
            _each_once((key.value, None) for key, _ in node.value)
            loader.flatten_mapping(node)
            node.value = list({str(key.value): (key, value) for key, value in node.value}.values())
            characters_left -= sum(len(key.value) for key, _ in node.value)
            return {str(key.value): build(value) for key, value in node.value}
        if node.tag.endswith(":timestamp"):
            return node.value
        value = loader.construct_object(node, deep=True)
        # YAML reads the password 012345 as 5349, the time 12:30 as 750 and the version 1.10 as 1.1.
        is_altered = type(value) in (int, float) and str(value) != node.value
        return node.value if is_altered or isinstance(value, bytes) else value

    try:
        root = yaml.compose(text, Loader)
        return root and build(root)
    except (yaml.YAMLError, ValueError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise _Unreadable(f"it is not valid YAML{where}. Check the indentation and the quotes.") from None


def _env(text: str) -> dict[str, str]:
    """As in Airflow, all after the first `=` is the value, quotes included."""
    pairs = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, equals, value = line.partition("=")
            if not equals or name.split() != [name]:
                raise _Unreadable(f"write line {number} as NAME=value, with no space before the `=`.")
            pairs.append((name, value))
    return _each_once(pairs)
