"""How deep users' structures may nest.

Python reads and writes them by recursion, so near its own limit a value could be stored by one process and then be
unreadable to another, whose stack is deeper.
"""

MAX_DEPTH = 100
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep. Flatten it."
# Made once, as a conf may have millions of values.
_HOLDERS = (dict, list, tuple)


def is_too_deep(value: object) -> bool:
    """True also for a value that holds itself."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        holders = {id(each): each for each in level if isinstance(each, _HOLDERS)}.values()
        if not holders:
            return False
        level = [inner for each in holders for inner in (each.values() if isinstance(each, dict) else each)]
    return True
