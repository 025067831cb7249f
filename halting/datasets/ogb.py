"""The raw folder of a dataset of the Open Graph Benchmark that predicts properties of graphs."""

from dataclasses import replace

import numpy as np

from halting.datasets.classes import HOW_TO_GIVE, with_own_classes
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.edges import assemble, with_numbers
from halting.datasets.options import ReadOptions
from halting.datasets.tu import NumberFile
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.notices import warn
from halting.resources import require_memory

PATTERN = "num-node-list.csv"
_PARTS = ("num-node-list", "num-edge-list", "edge", "node-feat", "edge-feat", "graph-label")
_BYTES_PER_VERTEX = 50


def read_ogb(archive: Archive, options: ReadOptions) -> Dataset:
    """Read the graphs. A row of whole features is a label, and any other holds attributes."""
    folder = (archive.find_one(PATTERN) or "").rpartition(PATTERN)[0]
    files = []
    for part in _PARTS:
        name = f"{folder}{part}.csv"
        member = next((one for one in (f"{name}.gz", name) if one in archive.names), None)
        if member is None and part in _PARTS[:3]:
            raise HaltingError(f"{archive.place(name)}.gz is missing. An OGB dataset needs it.")
        files.append(
            NumberFile(archive.place(member or name), archive.file(member) if member else None)
        )
    node_counts, edge_counts, pairs, node_features, edge_features, outcomes = files
    sizes, counts = (file.integers(1, "a count")[:, 0] for file in (node_counts, edge_counts))
    edges = pairs.integers(2, "two vertex numbers, as in '0,1'")
    is_counted = len(sizes) == len(counts) > 0 and min(sizes.min(), counts.min()) >= 0
    if not is_counted or sum(counts.tolist()) != len(edges):
        raise HaltingError(
            f"{node_counts.place} and {edge_counts.place} must count the vertices and edges of "
            f"the same graphs, with the {len(edges):,} edges of {pairs.place} in all."
        )
    total = sum(sizes.tolist())
    require_memory(
        total * _BYTES_PER_VERTEX, f"{node_counts.place} states {total:,} vertices, which"
    )
    owners = np.repeat(np.arange(len(sizes)), counts)
    for row, _ in np.argwhere((edges < 0) | (edges >= sizes[owners, None]))[:1]:
        size = sizes[owners[row]]
        raise HaltingError(f"{pairs.place_of(row)}: its graph has the vertices 0 to {size - 1}.")
    labels, numbers = [], []
    for file, count, of in (
        (node_features, total, "vertices"),
        (edge_features, len(edges), "edges"),
    ):
        is_whole = file.table(np.int64) is not None
        labels.append(file.labels(count, of) if is_whole else None)
        numbers.append({} if is_whole else file.attributes(np.arange(count), of))
    listing = Listing(
        sizes=sizes,
        edges=edges + (np.cumsum(sizes) - sizes)[owners, None],
        vertex_labels=labels[0],
        edge_labels=labels[1],
        name_vertex=node_features.place_of,
        name_edge=pairs.place_of,
    )
    listing = with_numbers(listing, numbers[0], numbers[1], options, archive.shown)
    graphs, repairs = assemble(listing, options)
    warn(archive.shown, *repairs)
    columns = outcomes.columns(len(sizes))
    hint = (
        f"Give the number of a column of {outcomes.place} with --class-column or --target-column."
    )
    dataset = make_dataset(
        archive.stem, graphs, None, hint if columns else HOW_TO_GIVE, layout="OGB"
    )
    dataset = replace(dataset, columns=tuple(columns))
    return with_own_classes(dataset, options, "1" if len(columns) == 1 else "class")
