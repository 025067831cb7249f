"""The one GraphML reader.

NetworkX's is not used, since it silently merges edges that share an id, drops nested graphs and
defaults for all domains, and stops at a badly typed attribute that nobody asked for.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np

from halting.errors import HaltingError
from halting.io.cells import warn
from halting.io.network import Data, Network
from halting.io.text import File

_YED = "{http://www.yworks.com/xml/graphml}"
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str, Callable[[str], Any]] = {
    "int": int,
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}


class Mistyped(str):
    """A value that is not of the type that its key declares. It matters only if it is used."""


class _Key(NamedTuple):
    name: str
    domain: str
    convert: Callable[[str], Any]
    default: str | None

    def value(self, text: str | None) -> Any:
        if text is None or not text.strip():
            return None
        with suppress(ValueError, KeyError):
            return self.convert(text)
        return Mistyped(text)


def read_graphml(file: File) -> Network:
    """Read a file's one graph. Graphs nested in its nodes become part of it."""
    place, root = file.place, _parse(file)
    space = root.tag.removesuffix("graphml")
    graphs = root.findall(f"{space}graph")
    if space == root.tag or not graphs:
        raise HaltingError(f"{place} is not valid GraphML: there is no <graph> in a <graphml>.")
    if len(graphs) > 1:
        raise HaltingError(f"{place} holds several graphs. Save one per file.")
    if graphs[0].find(f".//{space}hyperedge") is not None:
        raise HaltingError(f"{place} has a hyperedge. Every edge must join two vertices.")
    keys = _keys(root, space)
    nodes = _nodes(graphs[0], space, keys, place)
    declared = len(nodes)
    edges: list[dict[str, Any]] = []
    names, directed, ids = [], [], []
    for edge, is_directed in _edges(graphs[0], space):
        for end in ("source", "target"):
            if not (name := edge.get(end)):
                raise HaltingError(f"{place}: edge number {len(edges) + 1} has no {end}.")
            names.append(name)
            nodes.setdefault(name, {})
        edges.append(_values(edge, space, keys, place))
        directed.append(is_directed)
        ids.append(edge.get("id"))
    vertices = list(nodes)
    if undeclared := vertices[declared:]:
        count = f"{len(undeclared):,}, such as {undeclared[0]!r}"
        warn(place, f"edges lead to nodes that are not declared ({count}), and these are added")
    position = {name: at for at, name in enumerate(vertices)}
    return Network(
        place,
        vertices,
        np.array([position[name] for name in names], np.int64).reshape(-1, 2),
        directed=np.array(directed, bool),
        vertex_data=_by_attribute(list(nodes.values()), keys, "node"),
        edge_data=_by_attribute(edges, keys, "edge"),
        edge_ids=ids,
        graph_data={
            key.name: key.value(data.text)
            for data in graphs[0].iterfind(f"{space}data")
            if (key := keys.get(data.get("key")))
        },
    )


def _parse(file: File) -> Element:
    with file.open() as stream:
        try:
            return parse(stream).getroot()
        except (ParseError, LookupError, ValueError) as error:
            raise HaltingError(
                f"{file.place} is not well-formed XML: {error}. "
                "It is cut off, or is not valid GraphML."
            ) from error


def _keys(root: Element, space: str) -> dict[str | None, _Key]:
    return {
        key.get("id"): _Key(
            name=key.get("attr.name") or key.get("id", ""),
            domain=key.get("for", "all"),
            convert=_TYPES.get(key.get("attr.type", ""), str),
            default=key.findtext(f"{space}default"),
        )
        for key in root.iterfind(f"{space}key")
    }


def _nodes(
    graph: Element, space: str, keys: dict[str | None, _Key], place: str
) -> dict[str, dict[str, Any]]:
    nodes: dict[str, dict[str, Any]] = {}
    repeated = []
    for number, node in enumerate(graph.iter(f"{space}node"), 1):
        if not (name := node.get("id")):
            raise HaltingError(f"{place}: node number {number} has no id.")
        values = _values(node, space, keys, place)
        if name in nodes:
            repeated.append(name)
        if nodes.setdefault(name, values) != values:
            raise HaltingError(f"{place}: two nodes have the id {name!r}. Give each its own.")
    if repeated:
        warn(place, f"nodes with one id count once ({len(repeated):,}, such as {repeated[0]!r})")
    return nodes


def _edges(top: Element, space: str) -> Iterator[tuple[Element, bool]]:
    """Yield every edge, and whether it is directed."""
    for graph in top.iter(f"{space}graph"):
        default = graph.get("edgedefault", top.get("edgedefault", "")).lower() == "directed"
        for edge in graph.iterfind(f"{space}edge"):
            yield edge, _TRUTH.get(edge.get("directed", "").lower(), default)


def _values(item: Element, space: str, keys: dict[str | None, _Key], place: str) -> dict[str, Any]:
    values = {}
    for data in item.findall(f"{space}data"):
        if (key := keys.get(data.get("key"))) is None:
            raise HaltingError(f"{place} is not valid GraphML: it has no key {data.get('key')!r}.")
        if len(data) == 0:
            values[key.name] = key.value(data.text)
        # yEd keeps the label within its drawing of the node or edge.
        for kind in ("NodeLabel", "EdgeLabel") if len(data) else ():
            if (label := data.find(f"*/{_YED}{kind}")) is not None:
                values["label"] = label.text
    return values


def _by_attribute(items: list[dict[str, Any]], keys: dict[str | None, _Key], domain: str) -> Data:
    """Return the attributes that some item has a value for, with the defaults filled in."""
    defaults = {
        key.name: key.value(key.default)
        for key in keys.values()
        if key.default and key.domain in (domain, "all")
    }
    names = dict.fromkeys([*defaults, *(name for item in items for name in item)])
    data = {name: [item.get(name, defaults.get(name)) for item in items] for name in names}
    return {name: cells for name, cells in data.items() if cells.count(None) < len(cells)}
