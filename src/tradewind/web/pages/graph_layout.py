"""Where the nodes and edges of a graph go, from left to right. The `graph` macro draws the result.

The library ranks, orders and places equal points. It knows no groups or sizes, so each group is laid out on its own
and then stands as one large node among its siblings.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

from fast_sugiyama import from_edges
from rich.cells import cell_len, set_cell_size

_NODE_HEIGHT = 46
_ROW_GAP, _COLUMN_GAP = 18, 56
_PADDING, _GROUP_TITLE = 16, 22
_CELL_WIDTH, _MOST_CELLS = 7.4, 40
# An edge bends once in each column that it passes. With more bends than this, long edges are drawn straight.
_MOST_BENDS = 5000
# The ranking that gives the shortest edges takes too long on more edges than this.
_MOST_EDGES_TO_SHORTEN = 200

Point = tuple[float, float]
Pair = tuple[int, int]


class Node(NamedTuple):
    id: str
    label: str
    # A second line, such as the operator.
    detail: str = ""
    # The node that is drawn around this one.
    parent: str | None = None
    # It stands for several, as a mapped task does.
    is_many: bool = False


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""


@dataclass
class Box:
    node: Node
    label: str
    width: float
    height: float
    x: float = 0
    y: float = 0
    children: list["Box"] = field(default_factory=list)
    # The bends of the edges between its children, by their places in `children`.
    bends: dict[Pair, list[Point]] = field(default_factory=dict)


class Curve(NamedTuple):
    path: str
    label: str
    label_at: Point


class Layout(NamedTuple):
    width: float
    height: float
    # A group comes before what is in it.
    boxes: list[Box]
    curves: list[Curve]


@lru_cache(maxsize=64)
def lay_out(nodes: tuple[Node, ...], edges: tuple[Edge, ...]) -> Layout:
    """Give the nodes upstream first, as far as that can be done. Cycles are allowed."""
    root = Box(Node("", ""), "", 0, 0)
    boxes = {node.id: _box_for(node) for node in nodes}
    places: dict[str, int] = {}
    for node in nodes:
        siblings = (boxes[node.parent] if node.parent else root).children
        places[node.id] = len(siblings)
        siblings.append(boxes[node.id])

    def lineage(node_id: str | None) -> list[str]:
        return [*lineage(boxes[node_id].node.parent), node_id] if node_id else []

    # An edge bears on the layout of the innermost group that holds both its ends.
    lifted: list[tuple[Edge, Box, Pair]] = []
    pairs: defaultdict[str, set[Pair]] = defaultdict(set)
    gaps: defaultdict[str, float] = defaultdict(lambda: _COLUMN_GAP)
    for edge in edges:
        sides = zip(lineage(edge.source), lineage(edge.target), strict=False)
        if apart := next(((source, target) for source, target in sides if source != target), None):
            holder = boxes.get(boxes[apart[0]].node.parent or "", root)
            lifted.append((edge, holder, (places[apart[0]], places[apart[1]])))
            pairs[holder.node.id].add(lifted[-1][2])
            gaps[holder.node.id] = max(gaps[holder.node.id], cell_len(_shortened(edge.label)) * _CELL_WIDTH + 16)

    for box in reversed(list(_descend(root))):
        if box.children:
            _arrange(box, pairs[box.node.id], gaps[box.node.id])
    for box in _descend(root):
        for child in box.children:
            child.x, child.y = round(child.x + box.x), round(child.y + box.y)
    curves = [
        _curve(boxes[edge.source], boxes[edge.target], edge.label, holder, holder.bends.get(pair, []))
        for edge, holder, pair in lifted
    ]
    return Layout(root.width, root.height, list(_descend(root))[1:], curves)


def _shortened(text: str) -> str:
    return text if cell_len(text) <= _MOST_CELLS else set_cell_size(text, _MOST_CELLS - 1) + "…"


def _box_for(node: Node) -> Box:
    label = _shortened(node.label)
    cells = max(cell_len(label) + 3, cell_len(node.detail) * 0.85, 15)
    return Box(node, label, round(cells * _CELL_WIDTH) + 24, _NODE_HEIGHT)


def _descend(box: Box) -> Iterator[Box]:
    yield box
    for child in box.children:
        yield from _descend(child)


def _arrange(group: Box, pairs: set[Pair], column_gap: float) -> None:
    """Place the children relative to the group, and give the group its size."""
    forward = _without_excess_bends(_without_cycles(pairs))
    top: float = _PADDING + (_GROUP_TITLE if group.node.id else 0)
    for part in _connected_parts(forward):
        # The library numbers its bends from 0 up, so our nodes go below that.
        [(positions, _, _, links)] = from_edges(
            [(~source, ~target) for source, target in part],
            vertex_spacing=_NODE_HEIGHT + _ROW_GAP,
            dummy_size=0.5,
            ranking_type="minimize" if len(part) <= _MOST_EDGES_TO_SHORTEN else "up",
            transpose=False,
        )
        points = {int(each): at for each, at in positions}
        top = _place_part(group, points, [(int(a), int(b)) for a, b in links or ()], top, column_gap) + _ROW_GAP
    linked = {place for pair in forward for place in pair}
    top = _place_loose([box for place, box in enumerate(group.children) if place not in linked], top)
    group.width = max(group.width, *(box.x + box.width + _PADDING for box in group.children))
    group.height = round(top - _ROW_GAP + _PADDING)


def _without_cycles(pairs: set[Pair]) -> list[Pair]:
    """Upstream first. Where nodes wait for each other, the earliest of them goes first, without its edges."""
    waiting: dict[int, set[int]] = {place: set() for pair in sorted(pairs) for place in pair}
    below = defaultdict(list)
    for source, target in sorted(pairs):
        waiting[target].add(source)
        below[source].append(target)
    ready, kept = [place for place, above in waiting.items() if not above], []
    while waiting:
        source = ready.pop() if ready else min(waiting)
        del waiting[source]
        for target in below[source]:
            if target in waiting:
                kept.append((source, target))
                waiting[target].remove(source)
                if not waiting[target]:
                    ready.append(target)
    return kept


def _without_excess_bends(pairs: list[Pair]) -> list[Pair]:
    depth: defaultdict[int, int] = defaultdict(int)
    for source, target in pairs:
        depth[target] = max(depth[target], depth[source] + 1)
    bends = {(source, target): depth[target] - depth[source] - 1 for source, target in pairs}
    return sorted(pair for pair in pairs if not bends[pair]) if sum(bends.values()) > _MOST_BENDS else sorted(pairs)


def _connected_parts(pairs: list[Pair]) -> list[list[Pair]]:
    """Given several parts at once, the library names the bends of one after the nodes of another."""
    members = {place: [place] for pair in pairs for place in pair}
    for source, target in pairs:
        smaller, larger = sorted((members[source], members[target]), key=len)
        if smaller is not larger:
            larger += smaller
            members |= dict.fromkeys(smaller, larger)
    parts = defaultdict(list)
    for pair in pairs:
        parts[members[pair[0]][0]].append(pair)
    return list(parts.values())


def _place_part(group: Box, points: dict[int, Point], links: list[Pair], top: float, column_gap: float) -> float:
    """Spread one connected part so that boxes of any size fit. Gives its bottom."""
    boxes = {each: group.children[~each] if each < 0 else Box(group.node, "", 0, 0) for each in points}
    columns = defaultdict(list)
    for each, (across, along) in sorted(points.items(), key=lambda item: item[1]):
        columns[along].append((across, boxes[each]))
    left: float = _PADDING
    for along in sorted(columns, reverse=True):
        column, floor = columns[along], -float("inf")
        width = max(box.width for _, box in column)
        for across, box in column:
            box.x, box.y, box.width = left, max(across - box.height / 2, floor), width
            floor = box.y + box.height + _ROW_GAP
        pushed = sum(box.y + box.height / 2 - across for across, box in column) / len(column)
        for _, box in column:
            box.y -= pushed
        left += width + column_gap
    shift = top - min(box.y for box in boxes.values())
    for box in boxes.values():
        box.y += shift
    onward = {source: target for source, target in links if source >= 0}
    for source, target in links:
        bends: list[Point] = []
        while source < 0 <= target:
            bend = boxes[target]
            bends += [(bend.x, bend.y), (bend.x + bend.width, bend.y)]
            target = onward[target]
        if bends:
            group.bends[~source, ~target] = bends
    return max(box.y + box.height for box in boxes.values())


def _place_loose(boxes: list[Box], top: float) -> float:
    """Those with no edges go in rows. Gives the top of the next row."""
    per_row = 1 if len(boxes) < 8 else ceil(sqrt(len(boxes) / 2))
    width = max((box.width for box in boxes), default=0)
    for start in range(0, len(boxes), per_row):
        row = boxes[start : start + per_row]
        for place, box in enumerate(row):
            box.x, box.y, box.width = _PADDING + place * (width + _ROW_GAP), top, width
        top += max(box.height for box in row) + _ROW_GAP
    return top


def _curve(source: Box, target: Box, label: str, holder: Box, bends: list[Point]) -> Curve:
    points = [
        (source.x + source.width, source.y + source.height / 2),
        *((holder.x + x, holder.y + y) for x, y in bends),
        (target.x - 1, target.y + target.height / 2),
    ]
    path = f"M{points[0][0]:.0f} {points[0][1]:.0f}"
    for (x1, y1), (x2, y2) in pairwise(points):
        pull = (x2 - x1) / 2 if x2 > x1 else _COLUMN_GAP
        path += f"C{x1 + pull:.0f} {y1:.0f} {x2 - pull:.0f} {y2:.0f} {x2:.0f} {y2:.0f}"
    (x1, y1), (x2, y2) = points[:2]
    return Curve(path, _shortened(label), (round((x1 + x2) / 2), round((y1 + y2) / 2) - 5))
