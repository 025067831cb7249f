"""Labelled graphs in flat arrays."""

from halting.graphs.collection import Graph, Graphs

__all__ = ["Graph", "Graphs"]
