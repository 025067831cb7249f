"""Telling the formats of one graph apart, and those that NetworkX reads."""

import json
import re
from collections.abc import Callable
from functools import partial
from itertools import islice, pairwise

import networkx as nx
import numpy as np

from halting.errors import HaltingError
from halting.io.edgelist import EdgeColumns, read_edge_list
from halting.io.graphml import read_graphml
from halting.io.layouts import read_lgl, read_sif
from halting.io.matrix_market import is_matrix_market, read_matrix_market
from halting.io.network import Network, as_name, by_attribute
from halting.io.text import File

_UNREAD = (".dot", ".gv", ".xgmml", ".cys", ".cx", ".adjlist")


def _through_networkx(layout: str, parse: Callable[[File], nx.Graph], file: File) -> Network:
    try:
        graph = parse(file)
    except (HaltingError, OSError, MemoryError):
        raise
    except Exception as error:  # NetworkX has no one error for a damaged file.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
        raise HaltingError(f"{file.place} cannot be read as {layout}: {cause[:200]}.") from error
    position = {node: at for at, node in enumerate(graph)}
    nodes = [{**graph.graph.get("node_default", {}), **data} for data in graph.nodes.values()]
    edges = [{**graph.graph.get("edge_default", {}), **data} for *_, data in graph.edges(data=True)]
    vertices = list(map(as_name, graph))
    if len(set(vertices)) < len(vertices):
        raise HaltingError(f"{file.place}: two nodes have ids that are written alike.")
    ends = np.array([(position[u], position[v]) for u, v in graph.edges()], np.int64).reshape(-1, 2)
    own = {key: value for key, value in graph.graph.items() if isinstance(value, str | int | float)}
    data = by_attribute(nodes), by_attribute(edges, {"weight": 1}), own
    directed = np.full(len(edges), graph.is_directed())
    return Network(file.place, layout, vertices, ends, *data, directed=directed)


def _renamed(graph: nx.Graph, key: str) -> nx.Graph:
    """Return a graph whose nodes go by an attribute, if each has one of its own."""
    names = {node: as_name(name) for node, name in graph.nodes(data=key) if name is not None}
    if len(set(names.values())) < len(graph):
        return graph
    for data in graph.nodes.values():
        del data[key]
    return nx.relabel_nodes(graph, names)


def _gml(file: File) -> nx.Graph:
    return _renamed(nx.parse_gml(file.lines(), label=None), "label")


def _gexf(file: File) -> nx.Graph:
    with file.open() as stream:
        graph = nx.read_gexf(stream)
    # A label that only repeats the id tells no kind of vertex. Others serve as names too.
    for node, data in graph.nodes.items():
        data.setdefault("name", data.get("label"))
        if data.get("label") == node:
            del data["label"]
    return graph


def _pajek(file: File) -> nx.Graph:
    """NetworkX takes any further section for edges, and merges vertices that have one name."""
    lines = [line for _, line in file.filled_lines() if not re.match(r"(?i)%|\*network", line)]
    lines = [a for a, b in pairwise([*lines, "*"]) if not (a[0] == b[0] == "*")]
    heads = [line.lower() for line in lines if line[0] == "*"]
    size = int(heads[0].split()[1]) if "".join(heads).startswith("*vertices") else 0
    is_listed = not any(line[0] == "*" for line in lines[1 : size + 1]) and 0 < size < len(lines)
    if not is_listed or heads[1:] not in ([], ["*edges"], ["*arcs"]):
        raise ValueError("it needs a line for each of its *Vertices, and one section of edges")
    graph = nx.parse_pajek(lines)
    if len(graph) != size:
        raise ValueError(f"it states {size:,} vertices, but names {len(graph):,} different ones")
    rows = [line.split() for line in lines[size + 2 :]]
    weighted = sum("weight" in data for *_, data in graph.edges(data=True))
    if graph.size() != len(rows) or weighted != sum(len(row) > 2 for row in rows):
        raise ValueError("an edge lacks an end, or its weight is not a number such as 1234.5")
    return graph if heads[1:] else nx.Graph(graph)


def _json(file: File) -> nx.Graph:
    """Cytoscape wraps what the node-link layout holds. Every edge is kept, whatever its key."""
    data = json.loads("".join(file.lines()))
    if is_cytoscape := "elements" in data:
        nodes = [node["data"] for node in data["elements"]["nodes"]]
        edges = [edge["data"] for edge in data["elements"].get("edges", ())]
    else:
        nodes, edges = data["nodes"], data["links" if "links" in data else "edges"]
    nodes = [{**node, "id": as_name(node.get("id", at))} for at, node in enumerate(nodes)]
    for key, edge in enumerate(edges):
        edge.update(source=as_name(edge["source"]), target=as_name(edge["target"]), key=key)
    own = {key: value for key, value in data.get("graph", {}).items() if "_default" not in key}
    parts = {"nodes": nodes, "edges": edges, "multigraph": True, "graph": own}
    graph = nx.node_link_graph(data | parts, edges="edges")
    if list(graph) != [node["id"] for node in nodes]:
        raise ValueError("two nodes have one id, or an edge leads to a node that is not listed")
    return _renamed(graph, "name") if is_cytoscape else graph


# For each format: its reader, its suffixes, and how it starts. SIF and LGL start like edge lists.
_FORMATS: list[tuple[Callable[[File], Network], tuple[str, ...], str]] = [
    (partial(_through_networkx, "GEXF", _gexf), (".gexf",), r"(<\?xml[^>]*>\s*)?<gexf"),
    (read_graphml, (".graphml", ".xml"), r"<\?xml|<graphml"),
    (partial(_through_networkx, "GML", _gml), (".gml",), r"(Creator .*\s*)?graph\s*\["),
    (partial(_through_networkx, "JSON", _json), (".json", ".cyjs"), r'\{\s*"'),
    (partial(_through_networkx, "Pajek", _pajek), (), r"(?i)(%.*\n)*\*(vertices|network)\s"),
    (read_sif, (".sif",), "(?!)"),
    (read_lgl, (".lgl",), "(?!)"),
]
SUFFIXES = (".mtx", ".edges", ".edgelist", ".net", *(s for _, own, _ in _FORMATS for s in own))


def read_network(file: File, columns: EdgeColumns) -> Network:
    """Read one graph, in the format that the file's name tells or else its start."""
    suffix = file.name.suffix.lower()
    if suffix in _UNREAD:
        remedy = "Save the graph as GraphML, or its edges in a .txt file"
        raise HaltingError(f"{file.place}: the {suffix} format is not read. {remedy}.")
    for read, suffixes, _ in _FORMATS:
        if suffix in suffixes:
            return read(file)
    start = "\n".join(line[:200] for _, line in islice(file.filled_lines(), 20))
    for read, _, pattern in _FORMATS:
        if re.match(pattern, start):
            return read(file)
    return read_matrix_market(file) if is_matrix_market(file) else read_edge_list(file, columns)
