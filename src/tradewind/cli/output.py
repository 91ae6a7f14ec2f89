"""Data goes to stdout, in Airflow's four formats. All else goes to stderr."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from itertools import zip_longest

from tradewind.model.errors import TradewindError
from tradewind.model.runs import NOT_MAPPED, TaskInstance

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

# The exit code after Ctrl-C.
INTERRUPTED = 130

Row = Mapping[str, object]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    PLAIN = "plain"


def say(message: str) -> None:
    sys.stdout.flush()
    print(as_plain_text(message), file=sys.stderr, flush=True)


def as_plain_text(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def ask(question: str, *, remedy: str) -> str:
    sys.stdout.flush()
    print(question, end=" ", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer or not sys.stdin.isatty():
        print(file=sys.stderr)
    if not answer:
        raise TradewindError(f"There was no answer, so nothing was changed. {remedy}")
    return answer.strip().lower()


def confirm(question: str) -> bool:
    while True:
        answer = ask(f"{question} [y/n]", remedy="Give --yes to go on without being asked.")
        if answer in ("y", "yes", "n", "no"):
            return answer.startswith("y")


def stamp(moment: datetime | None) -> str:
    return moment.isoformat() if moment else ""


def index_of(instance: TaskInstance) -> str:
    return "" if instance.map_index == NOT_MAPPED else str(instance.map_index)


def name_of(instance: TaskInstance) -> str:
    return f"{instance.task_id}[{index}]" if (index := index_of(instance)) else instance.task_id


def show(rows: Iterable[Row], output: Format, *, only_in_data: Sequence[str] = ()) -> None:
    """`only_in_data` names Airflow 3's keys, which JSON and YAML carry beside Airflow 2's columns."""
    data = [{key: _as_airflow_gives(value) for key, value in row.items()} for row in rows]
    if output is Format.JSON:
        print(json.dumps(data))
    elif output is Format.YAML:
        import yaml

        print(yaml.safe_dump(data, allow_unicode=True), end="")
    elif not data:
        print("No data found")
    else:
        columns = [key for key in data[0] if key not in only_in_data]
        _show_table(columns, [[_cell(row[key]) for key in columns] for row in data], ruled=output is Format.TABLE)


def show_one(row: Row, output: Format) -> None:
    """One thing with many properties: a table has a line for each."""
    is_table = output in (Format.TABLE, Format.PLAIN)
    show(
        [{"property_name": name, "property_value": value} for name, value in row.items()] if is_table else [row], output
    )


def _as_airflow_gives(value: object) -> object:
    """Everything but null becomes text, at any depth."""
    if isinstance(value, Mapping):
        return {key: _as_airflow_gives(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_airflow_gives(each) for each in value]
    return None if value is None else str(value)


def _cell(value: object) -> list[str]:
    return as_plain_text(",".join(map(str, value)) if isinstance(value, list) else str(value)).split("\n")


def _show_table(columns: list[str], rows: list[list[list[str]]], *, ruled: bool) -> None:
    """Never wrapped or cut, so that an id can be copied or piped whole."""
    lines = [columns, *(line for row in rows for line in zip_longest(*row, fillvalue=""))]
    widths = [max(_width(line[index]) for line in lines) for index in range(len(columns))]
    between = " | " if ruled else "  "
    padded = ([text + " " * (width - _width(text)) for text, width in zip(line, widths, strict=True)] for line in lines)
    texts = [between.join(cells).rstrip() for cells in padded]
    if ruled:
        texts.insert(1, "=+=".join("=" * width for width in widths))
    print("\n".join(texts))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
