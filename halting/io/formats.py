"""Telling the formats of one graph apart."""

import codecs

from halting.io.edgelist import EdgeColumns, read_edge_list
from halting.io.graphml import read_graphml
from halting.io.matrix_market import is_matrix_market, read_matrix_market
from halting.io.network import Network
from halting.io.text import File, without_cycle_collection

_START = 200  # Bytes, enough for a few blank lines and a tag.


@without_cycle_collection()
def read_network(file: File, columns: EdgeColumns) -> Network:
    """Read GraphML, Matrix Market or an edge list, by the file's name or else by how it starts."""
    suffix = file.name.suffix.lower()
    if suffix in (".graphml", ".xml"):
        return read_graphml(file)
    with file.open() as stream:
        start = stream.read(_START).removeprefix(codecs.BOM_UTF8).lstrip().decode("latin-1")
    if start.startswith(("<?xml", "<graphml")):
        return read_graphml(file)
    if is_matrix_market(file):
        return read_matrix_market(file)
    return read_edge_list(file, columns)
