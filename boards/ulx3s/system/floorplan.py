"""Guides nextpnr's placer on the ECP5-85F. Left to itself it makes a placement that does not route.

The cells here are those of the JSON that Yosys and nextpnr write.
"""

import re
from collections import Counter, defaultdict
from typing import Any

Cells = dict[str, Any]
Site = tuple[int, int]  # a row of the chip, and which of its 52 block RAMs or multipliers from the left

RAM, MULTIPLIER = "DP16KD", "MULT18X18D"
LEFT_EDGES = (4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114)  # of each four sites
# The lanes lie along the top, with banks k and k + 8 below lane k, and SynMem along the bottom. That leaves
# the side of the SDRAM's pins to the processor.
LANE_ROWS = {MULTIPLIER: 10, RAM: 22}
BANK_ROWS = {MULTIPLIER: (34, 58), RAM: (46, 70)}
SYNMEM_SITES = [
    *((82, i) for i in range(47)),
    *((70, i) for i in (*range(0, 41, 5), *range(41, 47))),
    *((46, i) for i in (35, 40)),
]
PROCESSOR_SITES = [(row, i) for row in (82, 70) for i in range(47, 52)]
PADDING = "padding."
# Idle LUTs for each real one. Together they fill the chip; the processor's long paths bear less spreading.
CORES_PADDING, SYSTEM_PADDING = 0.8, 0.3


def pin(cell: dict[str, Any], site: Site) -> None:
    row, (group, i) = site[0], divmod(site[1], 4)
    offset = 2 * i if cell["type"] == RAM else (0, 1, 4, 5)[i]
    name = f"EBR{i}" if cell["type"] == RAM else f"MULT18_{offset}"
    cell["attributes"]["BEL"] = f"X{LEFT_EDGES[group] + offset}/Y{row}/{name}"


def first_site(unit: str, k: int, kind: str) -> Site:
    if unit == "lane":
        return LANE_ROWS[kind], 2 + 6 * k
    if unit == "bank":
        return BANK_ROWS[kind][k // 8], 1 + 5 * (k % 8)
    return BANK_ROWS[kind][1], 4 + 5 * k  # a delivery slot's multipliers lie between those of two banks


def pin_blocks(cells: Cells) -> None:
    """Keeps each unit's block RAMs and multipliers together. Yosys names each after a signal of its unit."""
    units = defaultdict(list)
    synmem, processor = {}, []
    for name, cell in sorted(cells.items()):
        if cell["type"] not in (RAM, MULTIPLIER):
            continue
        if found := re.search(r"each\[(\d+)\]\.(lane|bank|slot)\.", name):
            units[found[2], int(found[1]), cell["type"]].append(cell)
        elif found := re.search(r"(even|odd)_words\.0\.(\d+)", name):
            synmem[int(found[2]), found[1]] = cell
        elif name.startswith("VexRiscv.") and cell["type"] == RAM:
            processor.append(cell)
    for (unit, k, kind), members in units.items():
        row, first = first_site(unit, k, kind)
        for i, cell in enumerate(members):
            pin(cell, (row, first + i))
    for bits, site in zip(sorted(synmem), sorted(SYNMEM_SITES, key=lambda site: site[1]), strict=True):
        pin(synmem[bits], site)
    for cell, site in zip(processor, PROCESSOR_SITES, strict=True):
        pin(cell, site)


def pad(cells: Cells, share: float) -> None:
    """Adds idle LUTs among a module's own, to leave room for wires. nextpnr has no setting for that."""
    luts = [cell["connections"] for cell in cells.values() if cell["type"] == "LUT4"]
    readers = Counter(lut[port][0] for lut in luts for port in "ABCD")
    # Nets from one LUT to another are short, so what hangs on them stays close.
    nets = [lut["Z"] for lut in luts if readers[lut["Z"][0]] in (1, 2)]
    count = round(share * len(luts))
    for i in range(count):
        cells[f"{PADDING}{i}"] = {
            "type": "LUT4",
            "parameters": {"INIT": "0" * 16},
            "attributes": {},
            "port_directions": {"A": "input"},
            "connections": {"A": nets[i * len(nets) // count]},
        }


def without_padding(placed: Cells) -> Cells:
    return {name: cell for name, cell in placed.items() if PADDING not in name}
