"""Telling the formats of one graph apart."""

import codecs

from halting.errors import HaltingError
from halting.io.edgelist import EdgeColumns, read_edge_list
from halting.io.graphml import read_graphml
from halting.io.matrix_market import is_matrix_market, read_matrix_market
from halting.io.network import Network
from halting.io.text import File, without_cycle_collection

_START = 200  # Bytes, enough for a few blank lines and a tag.
_AS_GRAPHML = "Save the graph as GraphML, or as a list of its edges"
# What to do with the formats that people have, and that are not read.
_UNREAD = {
    **dict.fromkeys((".gml", ".gexf", ".dot", ".json", ".xgmml", ".cyjs", ".cys"), _AS_GRAPHML),
    **dict.fromkeys((".net", ".adjlist"), _AS_GRAPHML),
    **dict.fromkeys((".xls", ".xlsx", ".ods"), 'Save the sheet as "CSV UTF-8"'),
    **dict.fromkeys((".zip", ".bz2", ".xz"), "Unpack it, or pack it with gzip"),
}


@without_cycle_collection()
def read_network(file: File, columns: EdgeColumns) -> Network:
    """Read GraphML, Matrix Market or an edge list, by the file's name or else by how it starts."""
    suffix = file.name.suffix.lower()
    try:
        return _read(file, suffix, columns)
    except HaltingError as error:
        # A plain edge list may have any name, so the name counts only once that reading has failed.
        if suffix not in _UNREAD:
            raise
        raise HaltingError(
            f"{file.place}: the {suffix} format is not read. {_UNREAD[suffix]}. As an edge list, "
            f"it fails with: {error}"
        ) from error


def _read(file: File, suffix: str, columns: EdgeColumns) -> Network:
    if suffix in (".graphml", ".xml"):
        return read_graphml(file)
    with file.open() as stream:
        start = stream.read(_START).removeprefix(codecs.BOM_UTF8).lstrip().decode("latin-1")
    if start.startswith(("<?xml", "<graphml")):
        return read_graphml(file)
    if is_matrix_market(file):
        return read_matrix_market(file)
    return read_edge_list(file, columns)
