"""Costs that are counted, and so are the same on any machine and under any load."""

import sys
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import event

# SQLite reports once for this many instructions.
GRAIN = 10


@dataclass
class Cost:
    calls: int = 0
    # Slower to count, but they show a loop that calls nothing.
    lines: int = 0
    statements: int = 0
    # Of SQLite's virtual machine: a few for each row that it reads.
    instructions: int = 0

    def grows_to(self, other, most=1.2):
        """The counts in which `other` is more than that many times this."""
        slack = {"instructions": 2 * GRAIN}
        pairs = {name: (count, getattr(other, name)) for name, count in vars(self).items()}
        return {name: pair for name, pair in pairs.items() if pair[1] > most * pair[0] + slack.get(name, 0)}

    def per(self, units):
        return Cost(*(count / units for count in vars(self).values()))


@contextmanager
def counting(store, *, lines_too=False):
    cost, connections = Cost(), set()

    def note_instructions():
        cost.instructions += GRAIN

    def note_statement(_, cursor, *__):
        cost.statements += 1
        if cursor.connection not in connections:
            connections.add(cursor.connection)
            cursor.connection.set_progress_handler(note_instructions, GRAIN)

    def note_call(frame, *_):
        # A generator counts each time that it is resumed.
        is_ours = frame.f_globals.get("__name__", "").startswith("tradewind.")
        cost.calls += is_ours
        return note_line if is_ours and lines_too else None

    def note_line(*_):
        cost.lines += 1
        return note_line

    event.listen(store.database.engine, "before_cursor_execute", note_statement)
    former = sys.gettrace()
    sys.settrace(note_call)
    try:
        yield cost
    finally:
        sys.settrace(former)
        event.remove(store.database.engine, "before_cursor_execute", note_statement)
        for connection in connections:
            connection.set_progress_handler(None, 0)
