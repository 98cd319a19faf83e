"""What `nir.evaluate` gives."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, plots, summaries
from ._core import InputError
from .arrays import PathLike
from .pictures import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Measures:
    """NeuroBench's measures. Operations, rows and each layer's spikes are means over the samples.

    One that could not be taken is None, and `why_absent` gives the reason.
    """

    footprint_bytes: int | None = None
    weights: int | None = None
    connection_sparsity: float | None = None
    activation_sparsity: float | None = None
    dense_operations: float | None = None
    effective_macs: float | None = None
    effective_acs: float | None = None
    rows: float | None = None
    spikes: dict[str, float] = field(default_factory=dict)
    why_absent: str | None = None

    @classmethod
    def _of(cls, measures: _core.Measures) -> "Measures":
        found = {
            name: getattr(part, name)
            for part in (measures.size, measures.activity)
            for name in cls.__dataclass_fields__
            if hasattr(part, name)
        }
        return cls(**found, why_absent=measures.why_absent or None)


class _Answers(NamedTuple):
    scores: NDArray[Any]
    answers: NDArray[Any]
    right: int | None
    ties: int


class Evaluation(_Answers):
    """Scores are [samples, neurons], and an answer is the first with the highest. `right` needs labels.

    It unpacks as `scores, answers, right, ties`, and has `labels` and `measures` besides.
    """

    labels: NDArray[Any] | None = None
    measures = Measures()

    @classmethod
    def _of(cls, result: _core.Evaluation) -> "Evaluation":
        evaluation = cls(result.scores(), np.array(result.answers, np.int64), result.right, result.ties)
        evaluation.labels = None if result.right is None else np.array(result.labels, np.int64)
        evaluation.measures = Measures._of(result.measures)
        return evaluation

    def confusion(self) -> NDArray[Any]:
        """How many samples of each label got each answer, as [labels, answers]."""
        counts = np.zeros((self.scores.shape[1],) * 2, np.int64)
        np.add.at(counts, (self._given_labels(), self.answers), 1)
        return counts

    def plot_confusion(self, *, ax: "Axes | None" = None) -> Picture:
        """Draws the confusion matrix."""
        return plots.plot_confusion(self.confusion(), ax)

    def draw_confusion(self, file: PathLike) -> None:
        """Writes the confusion matrix as a PNG file."""
        _core.write_file(file, self.plot_confusion().png)

    def _repr_html_(self) -> str:
        heading = f"Evaluation of {summaries.counted(len(self.answers), 'sample')}"
        if self.right is not None:
            heading += f": {self.right:,} right, {self.right / max(len(self.answers), 1):.1%}"
        measures = vars(self.measures).items()
        rows = [(name, f"{value:,.7g}") for name, value in measures if isinstance(value, int | float)]
        return summaries.summary(heading, (("measure", "value"), rows))

    def _given_labels(self) -> NDArray[Any]:
        if self.labels is None:
            raise InputError("a confusion matrix needs samples with labels")
        return self.labels
