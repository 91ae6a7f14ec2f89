"""How figures are written. All are kept as costs, so a rate is kept as seconds for each task."""

import enum


class Unit(enum.Enum):
    TIME = enum.auto()
    RATE = enum.auto()
    CORES = enum.auto()
    BYTES = enum.auto()

    def show(self, cost: float) -> str:
        match self:
            case Unit.TIME:
                return f"{rounded(cost * 1000)} ms" if cost < 1 else f"{rounded(cost)} s"
            case Unit.RATE:
                return f"{rounded(1 / cost)} tasks/s"
            case Unit.CORES:
                return f"{rounded(cost * 100)}%"
            case Unit.BYTES:
                return f"{rounded(cost / 2**20)} MiB"


def rounded(number: float) -> str:
    decimals = 2 if number < 1 else 1 if number < 20 else 0
    return f"{number:,.{decimals}f}"
