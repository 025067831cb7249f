"""What a dataset holds beyond the columns of the paper's Table 1."""

from typing import Any, NamedTuple

from halting.datasets.dataset import Dataset
from halting.errors import HaltingError
from halting.graphs.collection import EXTRAS
from halting.graphs.statistics import extra_statistics


class Fact(NamedTuple):
    """A key and its value for JSON, and a title and its text for people."""

    key: str
    value: Any
    title: str
    text: str


def further_facts(dataset: Dataset) -> list[Fact]:
    """Return a fact for each thing that the dataset has. What is unusable has the value None."""
    graphs, extra = dataset.graphs, extra_statistics(dataset.graphs)
    facts = []
    for key, name in zip(("vertex_attributes", "edge_attributes", "weighted"), EXTRAS, strict=True):
        title = EXTRAS[name].capitalize()
        if name in graphs.faults:
            facts.append(Fact(key, None, title, f"unusable. {graphs.faults[name]}"))
        elif extra[key]:
            text = _span(graphs.weights) if key == "weighted" else f"{extra[key]:,}"
            facts.append(Fact(key, extra[key], title, text))
    if graphs.directed:
        facts.append(Fact("directed", True, "Directed", "yes"))
    if dataset.target_cells is not None:
        try:
            facts.append(Fact("targets", True, "Targets", _span(dataset.require_targets())))
        except HaltingError as error:
            facts.append(Fact("targets", None, "Targets", f"incomplete. {error}"))
    if count := len(dataset.skipped):
        facts.append(Fact("skipped", count, "Skipped", f"{count:,}"))
    return facts


def _span(values: Any) -> str:
    return f"from {values.min():g} to {values.max():g}, mean {values.mean():g}"
