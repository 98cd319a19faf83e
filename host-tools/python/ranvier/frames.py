"""A probe's records as a data frame of pandas."""

from typing import Any

import numpy as np

from .records import Record


def import_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas needs pandas: pip install pandas") from error
    return pandas


def as_frame(record: Record) -> Any:
    pandas, layout = import_pandas(), record.layout
    if layout.format == "array" and layout.kind != "spikes":
        steps = record.step_of(np.arange(layout.records))
        index = pandas.Index(steps, name="step")
        if record.dt is not None:
            index = pandas.Index(record.time_of(steps), name="time_ms")
        if layout.kind == "field":
            posts = range(layout.first_row, layout.first_row + layout.shape[0])
            columns = pandas.MultiIndex.from_product([posts, range(layout.shape[1])], names=["post", "pre"])
        else:
            first = record.first_element
            columns = pandas.RangeIndex(first, first + record.size, name="neuron")
        frame = pandas.DataFrame(
            record.values.reshape(layout.records, record.size), index, columns, copy=True
        )
    else:
        parts = record.spikes() if layout.kind == "spikes" else record.entries()
        records, elements, values = (np.concatenate(column) for column in zip(*parts, strict=True))
        table = {"step": record.step_of(records)}
        if record.dt is not None:
            table["time_ms"] = record.time_of(table["step"])
        elements = elements + record.first_element
        if layout.kind == "field":
            table["post"], table["pre"] = np.divmod(elements, layout.shape[1])
        else:
            table["neuron"] = elements
        if layout.kind == "spikes":
            table["payload"] = values.astype(np.int64)
        else:
            table["value"] = values
        frame = pandas.DataFrame(table)
    frame.attrs.update(target=layout.target, unit=record.unit, dt=record.dt)
    return frame
