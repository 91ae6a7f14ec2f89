"""`connections`."""

from enum import StrEnum
from typing import Annotated, Any

from msgspec.structs import replace
from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, Row, say, show
from tradewind.cli.variables import ExportFile, HideSensitive, ImportFile, ShowValues, check_hiding, write_export
from tradewind.model import connection_forms
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.secrets import ConnectionRecord
from tradewind.model.words import counted

app = common.group("Keep the addresses and passwords of the services that tasks use.")


class FileFormat(StrEnum):
    JSON = "json"
    YAML = "yaml"
    ENV = "env"


class LineFormat(StrEnum):
    URI = "uri"
    JSON = "json"


_ConnId = Annotated[str, Argument(metavar="CONN_ID", help="The id of the connection.")]
# Our output has no colour.
_Color = Annotated[str, Option("--color", hidden=True)]


def _field(name: str, help: str) -> Any:
    return Option(f"--conn-{name}", metavar=name.upper(), help=help)


def _row(record: ConnectionRecord, *, is_stored: bool, is_masked: bool) -> Row:
    uri = connection_forms.to_uri(record)
    return {
        "id": None,
        **{name: getattr(record, name) for name in ConnectionRecord.__struct_fields__ if name != "extra"},
        "is_encrypted": is_stored,
        "is_extra_encrypted": is_stored,
        "extra_dejson": connection_forms.extra_of(record),
        "get_uri": uri.replace("%2A%2A%2A", "***") if is_masked else uri,
    }


@app.command("list")
def list_connections(
    output: Output = Format.TABLE,
    conn_id: Annotated[str | None, Option("--conn-id", help="Only the connection with this id.")] = None,
    show_values: ShowValues = False,
    hide_sensitive: HideSensitive = False,
    verbose: Verbose = False,
) -> None:
    """List the stored connections, with stars for their secrets."""
    from tradewind.services import connections

    check_hiding(show_values, hide_sensitive)
    installation = common.open_installation(verbose)
    records = [each for each in connections.stored_connections(installation) if conn_id in (None, each.conn_id)]
    if is_masked := hide_sensitive or not show_values:
        records = [connections.masked(installation, each, whole_extra=hide_sensitive) for each in records]
    show((_row(each, is_stored=True, is_masked=is_masked) for each in records), output, only_in_data=["id"])


@app.command()
def get(
    conn_id: _ConnId,
    output: Output = Format.TABLE,
    show_values: ShowValues = False,
    color: _Color = "auto",
    verbose: Verbose = False,
) -> None:
    """Show the connection that a task would get, with stars for its secrets."""
    from tradewind.services import connections

    installation = common.open_installation(verbose)
    record, is_stored = connections.find_connection(installation, conn_id)
    shown = record if show_values else connections.masked(installation, record)
    show([_row(shown, is_stored=is_stored, is_masked=not show_values)], output, only_in_data=["id"])
    if shown.password != record.password or connection_forms.extra_of(shown) != connection_forms.extra_of(record):
        say("Secrets are shown as ***. Add --show-values to see them.")


@app.command()
def add(
    conn_id: _ConnId,
    uri: Annotated[str | None, _field("uri", "All of it, as type://login:password@host:port/schema?key=value.")] = None,
    json: Annotated[str | None, _field("json", "All of it, as a JSON object.")] = None,
    conn_type: Annotated[str | None, _field("type", "The kind of service, such as postgres or http.")] = None,
    description: Annotated[str | None, _field("description", "What it is for.")] = None,
    host: Annotated[str | None, _field("host", "The host.")] = None,
    login: Annotated[str | None, _field("login", "The user's name.")] = None,
    password: Annotated[str | None, _field("password", "The password.")] = None,
    schema: Annotated[str | None, _field("schema", "The database or schema.")] = None,
    port: Annotated[str | None, _field("port", "The port.")] = None,
    extra: Annotated[str | None, _field("extra", "Further settings, as a JSON object.")] = None,
    verbose: Verbose = False,
) -> None:
    """Add a connection, from a URI, from JSON or from its fields."""
    from tradewind.services import connections

    fields = {"host": host, "login": login, "password": password, "schema": schema, "port": port}
    if uri or json:
        others = fields | {"type": conn_type} | ({"uri": uri, "extra": extra} if json else {})
        if clashing := [f"--conn-{name}" for name, value in others.items() if value is not None]:
            raise UsageError(f"--conn-{'json' if json else 'uri'} gives it all. Leave out {', '.join(clashing)}.")
        record = connection_forms.from_json(conn_id, json) if json else connection_forms.from_uri(conn_id, uri or "")
    elif conn_type:
        record = connection_forms.from_fields(conn_id, fields | {"conn_type": conn_type})
    else:
        raise UsageError("Give --conn-uri, --conn-json or --conn-type.")
    record = replace(record, description=description or record.description, extra=extra or record.extra)
    connections.add_connection(common.open_installation(verbose), record)
    say(f"Successfully added `conn_id`={conn_id}.")


@app.command()
def delete(conn_id: _ConnId, color: _Color = "auto", verbose: Verbose = False) -> None:
    """Delete a stored connection."""
    from tradewind.services import connections

    connections.delete_connection(common.open_installation(verbose), conn_id)
    say(f"Successfully deleted connection with `conn_id`={conn_id}.")


@app.command("import")
def import_connections(
    file: ImportFile,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the connections that are already there.")] = False,
    verbose: Verbose = False,
) -> None:
    """Add the connections in a file: all of them, or none if one is wrong."""
    from tradewind.services import connections

    count, skipped = connections.import_connections(common.open_installation(verbose), file, overwrite=overwrite)
    say(f"Imported {counted(count - len(skipped), 'connection')}.")
    if skipped:
        say(f"Skipped, as they exist: {', '.join(skipped)}. Add --overwrite to replace them.")


@app.command()
def export(
    file: ExportFile,
    file_format: Annotated[
        FileFormat | None,
        Option("--file-format", "--format", case_sensitive=False, help="By default, as the file's extension says."),
    ] = None,
    line_format: Annotated[
        LineFormat | None, Option("--serialization-format", help="How an env file spells each. By default, uri.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Write the stored connections, in the clear, to a file that only you can read."""
    from tradewind.config.secret_files import format_of
    from tradewind.services import connections

    chosen = file_format or ("json" if file in ("-", "/dev/stdout") else format_of(file))
    if chosen is None:
        raise UsageError(f"{file} does not end in .json, .yaml or .env. Rename it, or give --file-format.")
    if line_format and chosen != FileFormat.ENV:
        raise UsageError("--serialization-format is for env files only. Leave it out.")
    records = connections.stored_connections(common.open_installation(verbose))
    text = connections.export_connections(records, chosen, json_lines=line_format is LineFormat.JSON)
    write_export(file, text, counted(len(records), "connection"))


@app.command("test")
def try_connection(conn_id: _ConnId, verbose: Verbose = False) -> None:
    """Have the connection's hook connect. Needs [core] test_connection = Enabled."""
    from tradewind.services import connections

    works, message = connections.try_connection(common.open_installation(verbose), conn_id)
    if not works:
        raise TradewindError(f"Connection failed! {message}")
    print("Connection success!")
