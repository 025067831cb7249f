"""Each text format, saved in other ways, reads as before or is refused."""

import gzip
import re
from contextlib import nullcontext, suppress

import pytest
from dataset_files import INPUTS, describe, edges_of, write_files

from halting import HaltingError, load_dataset
from halting.laplacian import read_graph, read_labels, read_seeds

pytestmark = pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")


def collection(path):
    data = load_dataset(path)
    classes = None if data.classes is None else data.classes.tolist()
    return describe(data.graphs), data.graphs.weights.tolist(), classes, data.ids


def graph(path):
    return edges_of(read_graph(path))


def labels(path):
    return read_labels(read_graph(INPUTS / "edges/people.csv"), path)[1]


def seeds(path):
    return read_seeds(read_graph(INPUTS / "edges/people.csv"), path)[1]


def sample(name):
    return (INPUTS / name).read_text()


# For each file: how it is read, its text, and the separator of its cells.
WITH_HEADER = {
    "molecules.csv": (collection, "id,smiles,class\na,CCO,yes\nb,c1ccccc1,no\n", ","),
    "table.csv": (collection, "graph,source,target,label,weight\ng,a,b,x,1.5\nh,a,b,y,2\n", ","),
    "header.smi": (collection, sample("molecules/header.smi"), " "),
    "people.csv": (graph, sample("edges/people.csv"), ","),
    "id-column.txt": (graph, sample("edges/id-column.txt"), " "),
    "labels.csv": (labels, "node,label\nanna,red\nbob,red\ndora,blue\n", ","),
    "seeds.csv": (seeds, "node,weight\nanna,1.5\nbob,2\n", ","),
}
SAMPLES = WITH_HEADER | {
    "plain.smi": (collection, sample("molecules/plain.smi"), " "),
    "two.sdf": (collection, sample("molecules/two.sdf"), " "),
    "gin.txt": (collection, sample("collections/gin.txt"), " "),
    "gspan.txt": (collection, sample("collections/gspan.txt"), " "),
    "bare.txt": (graph, "anna bob 1.5\nbob carl 2\ncarl anna 3\n", " "),
    "snap.txt": (graph, "# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n", "\t"),
    "standard.mtx": (graph, sample("edges/standard.mtx"), " "),
    "weights.graphml": (graph, sample("graphml/capital-weight.graphml"), " "),
    "no-header.txt": (labels, sample("labels/no-header.txt"), " "),
}
KEYWORDS = re.compile(r"\A.*(smiles|source|node|Node|Matrix).*|^[tve] ", re.MULTILINE)
# Every format must survive these.
HARMLESS = {
    "crlf": lambda text, _: text.replace("\n", "\r\n"),
    "cr": lambda text, _: text.replace("\n", "\r"),
    "byte-order mark": lambda text, _: "\ufeff" + text,
    "no last line end": lambda text, _: text.rstrip("\n"),
    "blank rows below": lambda text, _: text + "\n  \n",
    "trailing spaces": lambda text, _: text.replace("\n", " \n"),
}
# Every table with a header must survive these too.
OF_TABLES = {
    "comma": lambda text, own: text.replace(own, ","),
    "semicolon": lambda text, own: text.replace(own, ";").replace(".", ","),
    "tab": lambda text, own: text.replace(own, "\t"),
    "bar": lambda text, own: text.replace(own, "|"),
    "spaces": lambda text, own: text.replace(own, "  "),
    "padded": lambda text, own: text.replace(own, " , "),
    "capitals": lambda text, _: KEYWORDS.sub(lambda word: word[0].upper(), text),
    "blank rows": lambda text, _: "\n" + text.replace("\n", "\n\n"),
    "title": lambda text, _: "Measured in the spring of last year\n\n" + text,
    "short title": lambda text, _: "Results\n" + text,
    "comment": lambda text, _: "# Exported today, by hand\n" + text,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_saved_otherwise(tmp_path, name):
    read, text, separator = SAMPLES[name]
    expected = read(write_files(tmp_path, {name: text}) / name)
    packed = write_files(tmp_path, {f"{name}.gz": gzip.compress(text.encode())})
    assert read(packed / f"{name}.gz") == expected
    for change, resave in (HARMLESS | OF_TABLES).items():
        path = write_files(tmp_path, {name: resave(text, separator)}) / name
        must_read = change in HARMLESS or name in WITH_HEADER
        with nullcontext() if must_read else suppress(HaltingError):
            assert read(path) == expected, change
