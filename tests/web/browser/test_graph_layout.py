import random
from itertools import combinations

import pytest

from tradewind.web.pages.graph_layout import Edge, Node, lay_out


def laid_out(count, pairs, parents=()):
    nodes = [Node(f"g{group}", "group") for group in sorted(set(dict(parents).values()))]
    nodes += [
        Node(str(n), "task" * (n % 7), parent=f"g{dict(parents)[n]}" if n in dict(parents) else None)
        for n in range(count)
    ]
    layout = lay_out(tuple(nodes), tuple(Edge(str(source), str(target)) for source, target in pairs))
    assert len(layout.curves) == len(pairs)
    assert all(
        0 <= box.x <= layout.width - box.width and 0 <= box.y <= layout.height - box.height for box in layout.boxes
    )
    return {box.node.id: box for box in layout.boxes}


def overlap(a, b):
    return a.x < b.x + b.width and b.x < a.x + a.width and a.y < b.y + b.height and b.y < a.y + a.height


def random_pairs(chance, count):
    return sorted({(chance.randrange(n), n) for n in range(1, count) for _ in range(chance.randrange(3))})


@pytest.mark.parametrize(
    "pairs",
    [
        [(n, n + 1) for n in range(999)],
        [(0, n) for n in range(1, 999)] + [(n, 999) for n in range(1, 999)],
        [(n, n + 1) for n in range(999)] + [(n, 999) for n in range(998)],
        random_pairs(random.Random(1), 1000),
    ],
    ids=["chain", "fan", "chain with shortcuts", "random"],
)
def test_a_thousand_nodes_run_from_left_to_right(pairs):
    boxes = laid_out(1000, pairs)
    assert all(boxes[str(a)].x + boxes[str(a)].width < boxes[str(b)].x for a, b in pairs)


def test_small_graphs_of_several_parts_point_rightwards_and_never_overlap():
    for seed in range(60):
        pairs = random_pairs(random.Random(seed), 30)
        boxes = laid_out(30, pairs)
        assert all(boxes[str(a)].x < boxes[str(b)].x for a, b in pairs), seed
        assert not any(overlap(a, b) for a, b in combinations(boxes.values(), 2)), seed


def test_a_group_holds_its_own_nodes_and_no_others_even_where_groups_form_a_cycle():
    for seed in range(30):
        chance = random.Random(seed)
        parents = [(n, chance.randrange(3)) for n in range(20) if chance.random() < 0.6]
        boxes = laid_out(20, random_pairs(chance, 20), parents)
        for a, b in combinations(boxes.values(), 2):
            assert overlap(a, b) == (b.node.parent == a.node.id or a.node.parent == b.node.id), seed
