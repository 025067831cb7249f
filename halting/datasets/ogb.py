"""The raw folder of a dataset of the Open Graph Benchmark that predicts properties of graphs."""

import numpy as np

from halting.datasets.build import build
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.options import ReadOptions
from halting.datasets.tu import NumberFile
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.network import BYTES_PER_VERTEX, Data
from halting.resources import require_memory

PATTERN = "num-node-list.csv"
_PARTS = ("num-node-list", "num-edge-list", "edge", "node-feat", "edge-feat", "graph-label")


def read_ogb(archive: Archive, options: ReadOptions) -> Dataset:
    """Read the graphs. A row of whole features is a label, and any other holds attributes."""
    folder = (archive.find_one(PATTERN) or "").lower().rpartition(PATTERN)[0]
    nodes, arcs, pairs, *features, outcomes = (
        NumberFile.of(archive, f"{folder}{part}.csv", part in _PARTS[:3]) for part in _PARTS
    )
    sizes, counts = (file.integers(1, "a count")[:, 0] for file in (nodes, arcs))
    edges, total = pairs.integers(2, "two vertex numbers, as in '0,1'"), sum(sizes.tolist())
    is_counted = len(sizes) == len(counts) > 0 and min(sizes.min(), counts.min()) >= 0
    if not is_counted or sum(counts.tolist()) != len(edges):
        raise HaltingError(
            f"{nodes.place} and {arcs.place} must count the vertices and edges of the same graphs, "
            f"with the {len(edges):,} edges of {pairs.place} in all."
        )
    require_memory(total * BYTES_PER_VERTEX, f"{nodes.place} states {total:,} vertices, which")
    owners = np.repeat(np.arange(len(sizes)), counts)
    for row, _ in np.argwhere((edges < 0) | (edges >= sizes[owners, None]))[:1]:
        last = sizes[owners[row]] - 1
        raise HaltingError(f"{pairs.place_of(row)}: its graph has the vertices 0 to {last}.")
    data: list[Data] = []
    for file, count, of in zip(features, (total, len(edges)), ("vertices", "edges"), strict=True):
        read = file.attributes if file.table(np.int64) is None else file.labels
        data.append(read(np.arange(count), of))
    edges += (np.cumsum(sizes) - sizes)[owners, None]
    listing = Listing(sizes, edges, features[0].place_of, pairs.place_of)
    dataset = make_dataset(
        archive.stem, build(listing, data, options, archive.shown), "OGB", options
    )
    return outcomes.describing(dataset, Dataset.with_classes)
