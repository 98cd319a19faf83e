"""What a notebook's cell shows of an object. All text is escaped here, and nowhere else."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._core import BoardProfile, BoardStatus, Checkpoint, CoreMap, Image, Probe
from .records import Record
from .units import Units, units_of

_MOST_ROWS = 20
_LONGEST_VALUE = 40


def _row(tag: str, cells: Iterable[object]) -> str:
    inside = "".join(f'<{tag} style="text-align: left">{html.escape(str(cell))}</{tag}>' for cell in cells)
    return f"<tr>{inside}</tr>"


def summary(heading: str, *tables: tuple[Sequence[str], Iterable[Sequence[object]]]) -> str:
    """Each table is its titles and its rows. One without rows is left out, and a long one is cut."""
    parts = [f"<p><b>{html.escape(heading)}</b></p>"]
    for titles, rows in tables:
        shown = list(itertools.islice(rows, _MOST_ROWS + 1))
        if len(shown) > _MOST_ROWS:
            shown[-1] = ["… and more"]
        if shown:
            body = "".join(_row("td", cells) for cells in shown)
            parts.append(f"<table><thead>{_row('th', titles)}</thead><tbody>{body}</tbody></table>")
    # MathJax would take the text between two dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shape(shape: Iterable[object]) -> str:
    return " × ".join(map(str, shape))


def _brief(value: Any) -> str:
    if getattr(value, "shape", ()):
        return f"{_shape(value.shape)} array"
    if isinstance(value, list | tuple | Mapping) and len(value) > 8:
        return f"{len(value):,} entries"
    text = str(getattr(value, "model_name", value))
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"


def of_tables(heading: str, sections: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> str:
    """The tables of a network file."""
    leading = {
        "inputs": ("shape",),
        "populations": ("model", "shape"),
        "connections": ("type", "from", "to"),
        "operators": ("op", "from"),
        "probes": ("target",),
    }

    def rows(section: str) -> Iterable[Sequence[object]]:
        for name, table in sections[section].items():
            others = (f"{key} = {_brief(table[key])}" for key in table if key not in leading[section])
            yield name, *(_brief(table.get(key, "")) for key in leading[section]), ", ".join(others)

    return summary(heading, *(((name[:-1], *keys, "keys"), rows(name)) for name, keys in leading.items()))


def of_records(heading: str, records: Iterable[Record]) -> str:
    def row(record: Record) -> Sequence[object]:
        layout, values = record.layout, record.values
        ends = record.step_of(np.array([0, layout.records - 1]))
        span = f"steps {ends[0]:,} to {ends[1]:,}"
        if record.dt is not None:
            span = "{:.10g} to {:.10g} ms".format(*record.time_of(ends))
        if layout.kind == "spikes":
            found = counted(sum(len(neurons) for _, neurons, _ in record.spikes()), "spike")
        else:
            numbers = values if layout.format == "array" else values[:, -1]
            found = f"{numbers.min():.6g} to {numbers.max():.6g} {record.unit}" if numbers.size else ""
        shape = f"{layout.format}, {_shape(values.shape)}"
        return layout.name, layout.target, shape, span if layout.records else "no records", found

    return summary(heading, (("probe", "target", "format", "when", "values"), map(row, records)))


def of_probes(heading: str, probes: Iterable[Probe], units: Units) -> str:
    rows = (
        (each.name, each.target, each.format, each.every, units.of_targets.get(each.target, ""))
        for each in probes
    )
    return summary(heading, (("probe", "target", "format", "every", "unit"), rows))


def step_text(steps: int, dt: float | None) -> str:
    return f"after step {steps:,}" + ("" if dt is None else f", at {steps * dt:.10g} ms")


def _of_map(core_map: CoreMap) -> str:
    limits = core_map.board.limits
    held: dict[str, list[CoreMap.Core]] = {}
    for core in core_map.cores:
        held.setdefault(core.population, []).append(core)

    def population(name: str) -> Sequence[object]:
        uses = [core.use for core in held[name]]
        share, key = max((used / (limits[key] or 1), key) for use in uses for key, used in use.items())
        return name, f"{sum(use['neurons'] for use in uses):,}", len(uses), f"{share:.0%} of {key}"

    def connection(each: CoreMap.Connection) -> Sequence[object]:
        target = f"{each.target}.{each.accumulator}"
        return each.name, each.type, each.source, target, f"{each.synapses:,}", each.synapse_bits

    return summary(
        repr(core_map),
        (("population", "neurons", "cores", "fullest core"), map(population, held)),
        (
            ("connection", "type", "from", "to", "synapses", "bits each"),
            map(connection, core_map.connections),
        ),
    )


def _image_text(image: Image) -> str:
    state = f", {step_text(image.steps_done, units_of(image).dt)}" if image.steps_done else ""
    return f"Image for the board {image.board.name}{state}"


def _of_image(image: Image) -> str:
    return of_probes(_image_text(image), image.probes, units_of(image)) + _of_map(image.map)


def _status_text(status: BoardStatus) -> str:
    if status.loaded is None:
        return "<BoardStatus: no image>"
    state = "running" if status.loaded.period is not None else "stopped"
    return f"<BoardStatus: map {status.loaded.hash:016x}, {state}, {step_text(status.steps_done, None)}>"


def add_to_extension() -> None:
    """Gives the classes of the extension module their summaries."""
    methods: list[tuple[type, str, Any]] = [
        (Image, "_repr_html_", _of_image),
        (Image, "__repr__", lambda image: f"<{_image_text(image)}>"),
        (CoreMap, "_repr_html_", _of_map),
        (Checkpoint, "__repr__", lambda checkpoint: f"<Checkpoint {step_text(checkpoint.steps_done, None)}>"),
        (
            BoardProfile,
            "__repr__",
            lambda board: (
                f"<BoardProfile {board.name}: {counted(board.chips * board.cores_per_chip, 'core')}>"
            ),
        ),
        (BoardStatus, "__repr__", _status_text),
    ]
    for owner, name, method in methods:
        setattr(owner, name, method)
