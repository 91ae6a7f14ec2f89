"""The results as Markdown."""

from benchmarks.entrants import CONTENDERS
from benchmarks.results import FLOOR_MARGIN, Results
from benchmarks.rows import Row
from benchmarks.units import rounded


def markdown(results: Results) -> str:
    present = [key for key in CONTENDERS if any(key in figures for figures in results.figures.values())]
    lines = [["Work", *(results.names.get(key, key) for key in present), "Target"], ["---"] * (len(present) + 2)]
    for row in results.rows():
        lines.append([results.title(row), *(_cell(results, row, key) for key in present), _verdict(results, row)])
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    legend = (
        f"In brackets: how many times better Tradewind is than a peer, and how many it must be; for the "
        f"floor, how many times as much Tradewind takes. The target is the strictest of these, but never under "
        f"{FLOOR_MARGIN} times the floor. {results.smaller_sizes()}"
    )
    return f"{table}\n\n{legend.strip()}\n\nMachine: {results.machine}.\n"


def _cell(results: Results, row: Row, key: str) -> str:
    figure, cost, ours = results.figures[row.key].get(key), results.cost(row, key), results.cost(row, "tradewind")
    if figure is None or cost is None:
        return "failed" if figure else ""
    text = row.unit.show(cost)
    if ours and key == "floor":
        text += f" ({ours / cost:.2f})"
    elif ours and key != "tradewind":
        text += f" ({rounded(cost / ours)}{f' of {row.required[key]}' if row.required[key] else ''})"
    return f"{text}, {figure.caveat}" if figure.caveat else text


def _verdict(results: Results, row: Row) -> str:
    targets = results.targets(row)
    if not targets:
        return ""
    strictest = min(targets, key=lambda target: target.cost)
    source = ", by the floor" if strictest.is_set_by_floor else ""
    return f"{row.unit.show(strictest.cost)}{source}: {'met' if strictest.is_met else '**missed**'}"
