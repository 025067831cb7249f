"""Labelled graphs in flat arrays."""

from halting.graphs.collection import Graph, Graphs
from halting.graphs.convert import as_graphs

__all__ = ["Graph", "Graphs", "as_graphs"]
