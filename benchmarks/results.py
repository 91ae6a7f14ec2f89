"""The figures of a race as they are saved, and what they say of the targets."""

import statistics
from pathlib import Path

import msgspec

from benchmarks.rows import ROWS, Row

# No target asks for less than this many times the floor.
FLOOR_MARGIN = 1.5


class Figure(msgspec.Struct, omit_defaults=True):
    sizes: dict[str, int]
    samples: list[float] = []
    caveat: str = ""
    # Why there are no samples.
    failure: str = ""


class Target(msgspec.Struct):
    peer: str
    cost: float
    is_set_by_floor: bool
    is_met: bool


class Results(msgspec.Struct):
    machine: str
    # Names with versions, by contender.
    names: dict[str, str] = {}
    # By row, then by contender.
    figures: dict[str, dict[str, Figure]] = {}

    @classmethod
    def load(cls, path: Path) -> "Results":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def rows(self) -> list[Row]:
        return [row for row in ROWS if row.key in self.figures]

    def title(self, row: Row) -> str:
        figures = self.figures[row.key]
        return row.title.format(**figures.get("tradewind", next(iter(figures.values()))).sizes)

    def smaller_sizes(self) -> str:
        """A sentence on where the peers were given less work, or nothing."""
        smaller = {
            f"{name.replace('_', ' ')} {size}": None
            for figures in self.figures.values()
            if (ours := figures.get("tradewind"))
            for figure in figures.values()
            for name, size in figure.sizes.items()
            if size < ours.sizes[name]
        }
        return f"The peers had smaller sizes: {', '.join(smaller)}." if smaller else ""

    def cost(self, row: Row, contender: str) -> float | None:
        figure = self.figures.get(row.key, {}).get(contender)
        return statistics.median(figure.samples) if figure and figure.samples else None

    def targets(self, row: Row) -> list[Target]:
        """One for each peer that was measured."""
        ours, least = self.cost(row, "tradewind"), FLOOR_MARGIN * (self.cost(row, "floor") or 0)
        targets = []
        for peer, times in row.required.items():
            if ours and times and (theirs := self.cost(row, peer)):
                cost = max(theirs / times, least)
                targets.append(Target(peer, cost, is_set_by_floor=cost == least, is_met=ours <= cost))
        return targets

    def has_missed(self) -> bool:
        return not all(target.is_met for row in self.rows() for target in self.targets(row))

    def has_failed(self) -> bool:
        return any(figure.failure for figures in self.figures.values() for figure in figures.values())
