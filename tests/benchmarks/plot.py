#!/usr/bin/env python3
"""Draws docs/reference/performance.svg from the tables of the page beside it. It needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[2] / "docs/reference"


def table_after(heading):
    """The rows of the first table under a heading, as dictionaries."""
    text = (DOCS / "performance.md").read_text().split(f"\n## {heading}\n")[1]
    lines = text[text.index("\n|") :].split("\n\n")[0].strip().splitlines()
    names, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def draw(axes, title, rows, colours):
    height = 0.8 / len(colours)
    for place, (column, colour) in enumerate(colours.items()):
        times = [float(row[column].replace(",", "") or "nan") for row in rows]
        bars = axes.barh(
            [i + place * height for i in range(len(rows))], times, height, color=colour, label=column
        )
        axes.bar_label(bars, [row[column] for row in rows], padding=3, fontsize=8)
    labels = [row["Workload"] + (f"\n{row['The peer is']}" if row["Peer"] else "") for row in rows]
    axes.set_yticks([i + 0.4 - height / 2 for i in range(len(rows))], labels)
    axes.set(title=title, xscale="log", xlabel="µs; shorter is faster")
    axes.set_xlim(0.5, axes.get_xlim()[1] * 2)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.07), ncols=3)


plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ranvier", "font.size": 9})
figure, panels = plt.subplots(1, 2, figsize=(10, 7.5), layout="constrained")
for axes, title, heading in zip(panels, ("An H100", "One CPU thread"), ("On a GPU", "On a CPU"), strict=True):
    draw(axes, title, table_after(heading), {"Ranvier": "#1f6feb", "Peer": "#8c959f"})
figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})
