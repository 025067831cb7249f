"""GraphML files, one per graph, with classes in the authors' layout or in a table."""

import re
import warnings
from collections import Counter
from io import BytesIO
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import ParseError

import networkx as nx

from halting.datasets.classes import HOW_TO_GIVE, with_class_table, without_suffix
from halting.datasets.dataset import Dataset, ReadOptions, as_label, make_dataset
from halting.datasets.edges import report_repairs
from halting.datasets.tables import CLASS_TABLE
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.graphs.convert import from_networkx
from halting.io.archive import Archive


def read_graphml(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip. NAME.list orders the files, and NAME.label gives their classes."""
    members: dict[str, str] = {}
    for member in sorted(archive.find("*.graphml"), key=_natural_order):
        graph_id = without_suffix(PurePosixPath(member).name)
        if members.setdefault(graph_id, member) != member:
            raise HaltingError(
                f"{archive.shown} holds both {members[graph_id]} and {member}. "
                "A file's name is its graph's id, so rename one."
            )
    listing = archive.find_one("*.list")
    ids = _listed(archive, listing, members) if listing else list(members)
    files = [(archive.read_bytes(members[name]), archive.place(members[name])) for name in ids]
    graphs = _graphs(files, archive.shown, options)
    dataset = make_dataset(archive.stem, graphs, None, HOW_TO_GIVE, ids)
    if options.class_file:
        return dataset
    if table := archive.find_one(CLASS_TABLE):
        return with_class_table(dataset, archive.read_text(table), archive.place(table), options)
    if not (label_file := archive.find_one("*.label")):
        return dataset
    place, classes = archive.place(label_file), archive.read_text(label_file).split()
    if not listing:
        raise HaltingError(f"{place} needs a .list file that names the graphs in the same order.")
    if len(classes) != len(ids):
        raise HaltingError(
            f"{place} has {len(classes):,} classes, separated by spaces or line breaks, "
            f"for the {len(ids):,} graphs of {archive.place(listing)}."
        )
    return make_dataset(archive.stem, graphs, classes, place, ids)


def read_graphml_file(path: Path, options: ReadOptions) -> Dataset:
    """Read one graph."""
    graphs = _graphs([(path.read_bytes(), str(path))], str(path), options)
    return make_dataset(path.stem, graphs, None, HOW_TO_GIVE, [path.stem])


def _natural_order(name: str) -> list[str | int]:
    """Sort g2 before g10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _listed(archive: Archive, listing: str, members: dict[str, str]) -> list[str]:
    place = archive.place(listing)
    line_of: dict[str, int] = {}
    for number, line in enumerate(archive.read_text(listing).splitlines(), 1):
        if not (name := without_suffix(re.split(r"[/\\]", line.strip())[-1])):
            continue
        if name not in members:
            raise HaltingError(f"{place}, line {number}: there is no file {line.strip()!r}.")
        if line_of.setdefault(name, number) != number:
            raise HaltingError(f"{place}, line {number}: {name} is also on line {line_of[name]}.")
    if not line_of:
        raise HaltingError(f"{place} is empty. List the GraphML files in it, or remove it.")
    if unlisted := len(members) - len(line_of):
        report_repairs(place, [f"left out {unlisted:,} GraphML files that are not listed"])
    return list(line_of)


def _graphs(files: list[tuple[bytes, str]], shown: str, options: ReadOptions) -> Graphs:
    graphs = [_simple(_parse(content, place), place, options) for content, place in files]
    missing: Counter[str] = Counter()
    for graph in graphs:
        for kind, attribute, default, items in (
            ("vertices", options.vertex_label, "node_default", graph.nodes.values()),
            ("edges", options.edge_label, "edge_default", graph.edges.values()),
        ):
            for data in items:
                label = as_label(data.get(attribute, graph.graph[default].get(attribute)))
                if label is None:
                    data.pop(attribute, None)
                    missing[kind] += 1
                else:
                    data[attribute] = label
    try:
        result = from_networkx(graphs, options.vertex_label, options.edge_label, "--{}-label")
    except HaltingError as error:
        raise HaltingError(f"{shown}: {error}") from error
    alphabets = {"vertices": result.vertex_alphabet, "edges": result.edge_alphabet}
    partial = {kind: count for kind, count in missing.items() if len(alphabets[kind]) > 1}
    report_repairs(
        shown, [f"gave {n:,} unlabelled {kind} a label of their own" for kind, n in partial.items()]
    )
    return result


def _parse(content: bytes, place: str) -> nx.Graph:
    """Return the file's one graph, as a multigraph so that parallel edges survive."""
    if len(re.findall(rb"<graph[\s>/]", re.sub(rb"(?s)<!--.*?-->", b"", content))) > 1:
        raise HaltingError(f"{place} holds several graphs, or nested ones. Save one per file.")
    try:
        with warnings.catch_warnings():
            # NetworkX remarks on ports and on keys without a type, neither of which matters here.
            warnings.simplefilter("ignore")
            return nx.read_graphml(BytesIO(content), force_multigraph=True)
    except ParseError as error:
        raise HaltingError(f"{place} is not well-formed XML: {error}.") from error
    except (nx.NetworkXError, ValueError, LookupError, TypeError) as error:
        raise HaltingError(f"{place} is not valid GraphML: {error}.") from error


def _simple(graph: nx.Graph, place: str, options: ReadOptions) -> nx.Graph:
    if graph.is_directed() and not options.undirected:
        raise HaltingError(
            f"{place} is a directed graph, and the kernels take undirected ones. "
            "Pass --undirected (undirected=True) to drop the directions."
        )
    simple = nx.Graph()
    simple.graph.update(graph.graph)
    simple.add_nodes_from(graph.nodes(data=True))
    for source, target, data in graph.edges(data=True):
        if not simple.has_edge(source, target):
            simple.add_edges_from([(source, target, data)])
            continue
        # An arc and its reverse, equally labelled, are how a directed file writes one edge.
        label = options.edge_label
        same = simple[source][target].get(label) == data.get(label)
        if not options.merge_edges and (graph.number_of_edges(source, target) > 1 or not same):
            raise HaltingError(
                f"{place} is a multigraph: several edges join {source!r} and {target!r}. "
                "Pass --merge-edges (merge_edges=True) to keep the first."
            )
    return simple
