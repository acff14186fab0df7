"""Lay out an item and its neighbours for an SVG: referrers on the left, references on the right."""

from typing import Any, NamedTuple

from jobs.explaining import Neighbour

_MOST_A_SIDE = 8
_WIDTH, _BOX, _ROW = 940, 190, 44


class Box(NamedTuple):
    neighbour: Neighbour
    x: int
    y: int
    # The curve of its edge, and where the edge's label goes.
    curve: str
    label_x: int
    anchor: str


def draw(referrers: list[Neighbour], references: list[Neighbour]) -> dict[str, Any]:
    sides = [referrers[:_MOST_A_SIDE], references[:_MOST_A_SIDE]]
    height = _ROW * max(*map(len, sides), 1) + 8
    middle, centre = height // 2, (_WIDTH - _BOX) // 2
    boxes = []
    for right, side in enumerate(sides):
        for index, neighbour in enumerate(side):
            y = middle + _ROW * (2 * index - len(side) + 1) // 2
            x = _WIDTH - _BOX - 1 if right else 1
            # Level beside the neighbour, where its label goes, and bent beside the item.
            if right:
                start = centre + _BOX
                curve = f"M{start},{middle} C{start + 15},{middle} {start + 5},{y} {start + 25},{y}"
                curve += f" H{x - 2}"
            else:
                curve = f"M{_BOX + 1},{y} H{centre - 35} "
                curve += f"C{centre - 15},{y} {centre - 25},{middle} {centre - 2},{middle}"
            label = (x - 14, "end") if right else (_BOX + 10, "start")
            boxes.append(Box(neighbour, x, y, curve, *label))
    hidden = len(referrers) + len(references) - len(boxes)
    size = {"width": _WIDTH, "height": height, "box": _BOX}
    return size | {"boxes": boxes, "x": centre, "y": middle, "hidden": hidden}
