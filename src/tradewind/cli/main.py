"""The `tradewind` command."""

import io
import os
import sys
from typing import NoReturn

from tradewind.cli.garbage import put_off_collecting
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.shortages import describe, require_open_files


def main() -> NoReturn:
    try:
        require_open_files()
    except TradewindError as error:
        sys.exit(f"Error: {error}")
    put_off_collecting()
    # Only now, as even this import would bring on several collections.
    from tradewind.cli.output import INTERRUPTED, say

    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on stderr, a character that the locale lacks is escaped and does not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            from tradewind.cli.app import run

            sys.exit(run(sys.argv[1:]))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (TradewindError, OSError) as error:
        say(f"Error: {' '.join(describe(error).splitlines())}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
