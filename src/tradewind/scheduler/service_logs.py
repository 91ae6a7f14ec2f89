"""The logs of the scheduler, the web server and the workers themselves."""

import json
import logging
import sys
from datetime import UTC, datetime
from pathlib import Path

from tradewind.config.logs import wants_json_logs
from tradewind.config.settings import current_settings
from tradewind.worker.logs import LineFormatter


def start_logging(level: str, log_file: Path | None = None) -> None:
    """`level` is ours. Libraries log their warnings and errors."""
    is_json = wants_json_logs(current_settings())
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    if log_file:
        handlers.append(logging.FileHandler(log_file, encoding="utf-8"))
    for handler in handlers:
        handler.setFormatter(JsonFormatter() if is_json else LineFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("tradewind").setLevel(level)
    # On a full disk each line that is lost would be followed by a traceback.
    logging.raiseExceptions = False
    logging.captureWarnings(is_json)


def announce(message: str) -> None:
    """As a line of JSON, what a service would otherwise print. It is written at any logging level."""
    record = logging.LogRecord("tradewind", logging.INFO, "", 0, message, None, None)
    print(JsonFormatter().format(record), file=sys.stderr, flush=True)


class JsonFormatter(logging.Formatter):
    """One object a line, with the field names of Airflow 3's JSON logs."""

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {
            "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
        }
        if record.name == "uvicorn.access" and isinstance(record.args, tuple):
            fields |= zip(("client", "method", "path", "http_version", "status"), record.args, strict=False)
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields, default=str)
