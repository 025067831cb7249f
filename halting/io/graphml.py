"""The one GraphML reader.

NetworkX's is not used, since it silently merges edges that share an id, drops nested graphs and
defaults for all domains, and stops at a badly typed attribute that nobody asked for.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np

from halting.errors import HaltingError
from halting.io.network import Network, by_attribute
from halting.io.notices import warn
from halting.io.text import File

_YED = "{http://www.yworks.com/xml/graphml}"
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}


class Mistyped(str):
    """A value that is not of the type that its key declares. It matters only if it is used."""


class _Key(NamedTuple):
    name: str
    convert: Callable[[str], Any]
    default: str | None

    def value(self, text: str | None) -> Any:
        if text is None or not text.strip():
            return None
        with suppress(ValueError, KeyError):
            return self.convert(text)
        return Mistyped(text)


# By their domain and id, since some programs number the keys of nodes and of edges apart.
_Keys = dict[tuple[str, str | None], _Key]


def read_graphml(file: File) -> Network:
    """Read a file's one graph. Graphs nested in its nodes become part of it."""
    place = file.place
    with file.open() as stream:
        try:
            root = parse(stream).getroot()
        except (ParseError, LookupError, ValueError) as error:
            cause = f"is not well-formed XML: {error}. It is cut off, or is not valid GraphML"
            raise HaltingError(f"{place} {cause}.") from error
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
    names, listed = [], list(_edges(graphs[0], space))
    for edge, _ in listed:
        for end in ("source", "target"):
            if not (name := edge.get(end)):
                raise HaltingError(f"{place}: edge number {len(edges) + 1} has no {end}.")
            names.append(name)
            nodes.setdefault(name, {})
        edges.append(_values(edge, space, keys, place))
    vertices = list(nodes)
    if undeclared := vertices[declared:]:
        count = f"{len(undeclared):,}, such as {undeclared[0]!r}"
        warn(place, f"edges lead to nodes that are not declared ({count}), and these are added")
    position = {name: at for at, name in enumerate(vertices)}
    return Network(
        place,
        "GraphML",
        vertices,
        np.array([position[name] for name in names], np.int64).reshape(-1, 2),
        by_attribute(_with_defaults(nodes.values(), keys, "node")),
        by_attribute(_with_defaults(edges, keys, "edge")),
        _with_defaults([_values(graphs[0], space, keys, place)], keys, "graph")[0],
        directed=np.array([is_directed for _, is_directed in listed], bool),
        edge_ids=[edge.get("id") for edge, _ in listed],
    )


def _keys(root: Element, space: str) -> _Keys:
    keys: _Keys = {}
    for element in root.iterfind(f"{space}key"):
        name, own = element.get("id"), element.get("for", "all")
        convert = _TYPES.get(element.get("attr.type", ""), str)
        key = _Key(element.get("attr.name") or name or "", convert, None)
        for domain in ("graph", "node", "edge"):
            # A key that is used outside its domain lends its name and type, but no default.
            if own in (domain, "all"):
                keys[domain, name] = key._replace(default=element.findtext(f"{space}default"))
            keys.setdefault((domain, name), key)
    return keys


def _nodes(graph: Element, space: str, keys: _Keys, place: str) -> dict[str, dict[str, Any]]:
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


def _values(item: Element, space: str, keys: _Keys, place: str) -> dict[str, Any]:
    domain, values = item.tag.removeprefix(space), {}
    for data in item.findall(f"{space}data"):
        if (key := keys.get((domain, data.get("key")))) is None:
            if domain == "graph":
                continue
            raise HaltingError(f"{place} is not valid GraphML: it has no key {data.get('key')!r}.")
        if len(data) == 0:
            values[key.name] = key.value(data.text)
        # yEd keeps the label within its drawing of the node or edge.
        for kind in ("NodeLabel", "EdgeLabel") if len(data) else ():
            if (label := data.find(f"*/{_YED}{kind}")) is not None:
                values["label"] = label.text
    return values


def _with_defaults(items: Iterable[dict], keys: _Keys, domain: str) -> list[dict[str, Any]]:
    own = (key for (of, _), key in keys.items() if of == domain and key.default)
    defaults = {key.name: key.value(key.default) for key in own}
    return [defaults | item for item in items] if defaults else list(items)
