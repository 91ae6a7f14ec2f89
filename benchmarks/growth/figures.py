"""What a case measures, and the judgement of its two sizes."""

from typing import NamedTuple

# A cost that grew with the work would be 10 times as high. Caches and a shared machine account for up to this.
FLAT = 1.5
# For memory that must not grow at all.
STEADY = 1.15
MIB = 2**20


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    # How many times its value at the usual size it may be at the large one. None only reports it.
    most_growth: float | None = None
    # What it may never exceed.
    bound: float | None = None
    # A rise this small is within the resolution of the measurement.
    resolution: float = 0.0


class Comparison(NamedTuple):
    usual: Figure
    large: Figure

    @property
    def growth(self) -> float | None:
        return self.large.value / self.usual.value if self.usual.value > 0 else None

    @property
    def fault(self) -> str | None:
        usual, large = self
        if any(each.bound is not None and each.value > each.bound for each in self):
            return "OVER ITS BOUND"
        if large.most_growth and large.value > usual.value * large.most_growth + large.resolution:
            return "NOT FLAT"
        return None

    @property
    def verdict(self) -> str:
        rules = ["flat"] * bool(self.large.most_growth)
        if self.large.bound is not None:
            rules.append(f"at most {self.large.bound:g}")
        return self.fault or ", ".join(rules)


def compare(usual: list[Figure], large: list[Figure]) -> list[Comparison]:
    return [Comparison(*pair) for pair in zip(usual, large, strict=True)]


def markdown(title: str, sizes: tuple[int, int], comparisons: list[Comparison]) -> str:
    lines = [f"| {title} | {sizes[0]:,} | {sizes[1]:,} | Ratio | Check |", "|---|--:|--:|--:|---|"]
    for each in comparisons:
        growth = "" if each.growth is None else f"{each.growth:.2f}"
        name = f"{each.usual.name} ({each.usual.unit})" if each.usual.unit else each.usual.name
        lines.append(
            f"| {name} | {_short(each.usual.value)} | {_short(each.large.value)} | {growth} | {each.verdict} |"
        )
    return "\n".join(lines)


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
