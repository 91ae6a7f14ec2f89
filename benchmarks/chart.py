"""The headline figures as a small SVG. Its colours are mid-tones, which read on a light page and on a dark one."""

from xml.sax.saxutils import escape

from benchmarks.entrants import CONTENDERS
from benchmarks.results import Results
from benchmarks.rows import Row
from benchmarks.units import Unit

_HEADLINES = ("chain", "fan-out", "backfill", "idle-memory")
_PANEL_WIDTH, _NAME_WIDTH, _BAR_WIDTH, _LINE = 410, 116, 180, 22
_OURS, _THEIRS, _TEXT = "#2f81f7", "#8c959f", "#737d89"


def svg(results: Results) -> str:
    rows = [row for row in results.rows() if row.key in _HEADLINES and _bars(results, row)]
    panels, top = [], 0
    for pair in (rows[:2], rows[2:]):
        for column, row in enumerate(pair):
            panels.append(f'<g transform="translate({column * _PANEL_WIDTH} {top})">\n{_panel(results, row)}\n</g>\n')
        top += max(((len(_bars(results, row)) + 2) * _LINE for row in pair), default=0)
    lines = [*(f"{mark} {caveat}" for caveat, mark in _marks(results).items()), results.smaller_sizes()]
    notes = [
        f'<text y="{top + 8 + number * 16}" font-size="12">{escape(line)}</text>\n'
        for number, line in enumerate(filter(None, lines))
    ]
    width, height = 2 * _PANEL_WIDTH, top + 16 * len(notes)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="13" fill="{_TEXT}">\n'
        f"<title>Tradewind and its peers on the same work</title>\n{''.join(panels + notes)}</svg>\n"
    )


def _bars(results: Results, row: Row) -> dict[str, float]:
    return {key: cost for key in CONTENDERS if key != "floor" and (cost := results.cost(row, key))}


def _marks(results: Results) -> dict[str, str]:
    """A footnote's mark for each caveat."""
    caveats = {figure.caveat for figures in results.figures.values() for figure in figures.values()} - {""}
    return {caveat: "*" * number for number, caveat in enumerate(sorted(caveats), 1)}


def _panel(results: Results, row: Row) -> str:
    costs, is_rate = _bars(results, row), row.unit is Unit.RATE
    lengths = {key: 1 / cost if is_rate else cost for key, cost in costs.items()}
    parts = [
        f'<text y="15" font-weight="600">{escape(results.title(row))} '
        f'<tspan font-weight="400" font-size="11">({"more" if is_rate else "less"} is better)</tspan></text>'
    ]
    for number, (key, cost) in enumerate(costs.items(), 1):
        y, length = 17 + number * _LINE, max(_BAR_WIDTH * lengths[key] / max(lengths.values()), 1.5)
        style, colour = (f' fill="{_OURS}" font-weight="600"', _OURS) if key == "tradewind" else ("", _THEIRS)
        name = "Tradewind" if key == "tradewind" else results.names[key]
        label = row.unit.show(cost) + _marks(results).get(results.figures[row.key][key].caveat, "")
        parts += [
            f'<text y="{y}"{style}>{escape(name)}</text>',
            f'<rect x="{_NAME_WIDTH}" y="{y - 12}" width="{length:.1f}" height="15" rx="1" fill="{colour}"/>',
            f'<text x="{_NAME_WIDTH + length + 6:.1f}" y="{y}"{style}>{label}</text>',
        ]
    return "\n".join(parts)
