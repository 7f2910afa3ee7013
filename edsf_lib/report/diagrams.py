"""Boxes and arrows."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx

SHADES = ["#CFE6F5", "#F9DCC4", "#CDEBDD", "#EEEEEE"]


def diagram(ax: Any, boxes: Mapping[Hashable, tuple[float, float, str, int]], arrows: Any) -> None:
    """Draw boxes {name: (x, y, text, shade)}, joined by arrows (from, to) or (from, to, {"label": text})."""
    graph, place, drawn = nx.DiGraph(list(arrows)), {name: box[:2] for name, box in boxes.items()}, {}
    for name, (x, y, text, shade) in boxes.items():
        frame = {"boxstyle": "round,pad=0.4", "facecolor": SHADES[shade], "edgecolor": "#444444", "linewidth": 0.7}
        drawn[name] = ax.text(x, y, text, ha="center", va="center", fontsize=8.5, bbox=frame, zorder=2)
    for tail, head in graph.edges:
        ends = {"patchA": drawn[tail].get_bbox_patch(), "patchB": drawn[head].get_bbox_patch()}
        style = {"arrowstyle": "-|>", "color": "#666666", "linewidth": 0.7, **ends}
        ax.annotate("", place[head], place[tail], arrowprops=style, zorder=3)
    for (tail, head), label in nx.get_edge_attributes(graph, "label").items():
        x, y = (0.7 * a + 0.3 * b for a, b in zip(place[tail], place[head]))  # clear of crossings
        ax.text(x, y, label, ha="center", va="center", fontsize=8, backgroundcolor="white", zorder=4)
    ax.update_datalim(list(place.values()))
    ax.margins(0.1, 0.15)
    ax.axis("off")
