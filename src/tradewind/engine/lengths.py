"""How many instances a mapped task has."""

import math
from collections.abc import Callable

from tradewind.model.mapping import FixedLength, Length, OutputLength, ProductLength, ZipLength

# Each list is held to [core] max_map_length where it is made. This bounds their product.
MAX_INSTANCES = 100_000
# Of all tasks together.
MAX_RUN_INSTANCES = 500_000


def sources_of(length: Length) -> set[str]:
    if isinstance(length, FixedLength):
        return set()
    if isinstance(length, OutputLength):
        return {length.task_id}
    return {task_id for part in length.parts for task_id in sources_of(part)}


def known_count(length: Length) -> int | None:
    """The instances that a task has from the start of its run, if the file alone says how many."""
    count = evaluate(length, lambda _: None)
    return count if count and count <= MAX_INSTANCES else None


def evaluate(length: Length, length_of_output: Callable[[str], int | None]) -> int | None:
    """None if a source has given nothing to map over."""
    if isinstance(length, FixedLength):
        return length.count
    if isinstance(length, OutputLength):
        return length_of_output(length.task_id)
    counts = [count for part in length.parts if (count := evaluate(part, length_of_output)) is not None]
    if len(counts) < len(length.parts):
        return None
    if isinstance(length, ProductLength):
        return math.prod(counts)
    if isinstance(length, ZipLength):
        return max(counts, default=0) if length.longest else min(counts, default=0)
    return sum(counts)
