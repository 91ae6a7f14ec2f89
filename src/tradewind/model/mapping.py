"""How many instances a mapped task has. Stored as JSON: tags and field names are a stored format."""

from msgspec import Struct


class FixedLength(Struct, frozen=True, tag="fixed"):
    count: int


class OutputLength(Struct, frozen=True, tag="output"):
    """That of a task's return value. For a mapped task, the number of its instances that returned one."""

    task_id: str


class ProductLength(Struct, frozen=True, tag="product"):
    parts: "tuple[Length, ...]"


class ZipLength(Struct, frozen=True, tag="zip"):
    parts: "tuple[Length, ...]"
    # With a fill value the longest part counts, and otherwise the shortest.
    longest: bool


class SumLength(Struct, frozen=True, tag="sum"):
    parts: "tuple[Length, ...]"


Length = FixedLength | OutputLength | ProductLength | ZipLength | SumLength


class Expansion(Struct, frozen=True, omit_defaults=True):
    length: Length
    # Set where the task is mapped by a group that it is in. There each index waits only for the same index.
    group_id: str | None = None
