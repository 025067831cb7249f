import pytest

from halting import HaltingError
from halting.io.archive import open_file
from halting.io.header import find_header
from halting.io.tables import Dialect, Table


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = [("node", "vertex_id"), "label"]
        file = open_file(tmp_path / "t.csv")
        header = find_header(file.lines(), file.place, wanted, Dialect(header=True))
        positions = list(map(header.require, wanted))
        return [Table.read(header, file.lines()).checked().columns()[at] for at in positions]

    return read


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("node,label\n007,NA\nb,é\n", [2, 3]),
        ("\ufeffnode,label\r\n007,NA\r\nb,é", [2, 3]),
        ("node,label\n007,NA\nb,é".encode("cp1252"), [2, 3]),
        ("node,label\r\n007,NA\r\nb,é".encode("utf-16"), [2, 3]),
        ('node,note,label\n007,",NA\nb,",é\n', [2, 3]),
        ('node,note,label\n007,"two\n# lines",NA\nb,,é\n', [2, 4]),
        ("node,label\r007,NA\rb,é", [2, 3]),
        ("sep=;\nNode;LABEL\n007;NA\n;\n\nb;é\n", [3, 6]),
        ("Vertex ID\tlabel\n007\tNA\nb\té\n", [2, 3]),
        ('My "nodes, by label\n\nlabel, node\n NA , "007"\né,b\n', [4, 5]),
        (",node,label,\n0,007,NA,\n1,b,é,\n", [2, 3]),
        ('node,note,label\n007,"two\nlines",NA\nb,,é\n', [2, 4]),
        ("Each node and its label\nnode  label\n007 NA\n# more\nb\té\n", [3, 5]),
        ("# node,label\n# of today\nnode|label\n007|NA\n% more\nb|é\n", [4, 6]),
        ("# Node\tLabel\n007\tNA\nb\té\n", [2, 3]),
        ("node,size (m; mean),label\n007,1,NA\nb,2,é\n", [2, 3]),
        ("node,label\n007,NA\nnode,label\nb,é\n", [2, 4]),
    ],
)
def test_files_as_people_save_them(read, text, lines):
    nodes, labels = read(text)
    assert (nodes.cells, labels.cells, nodes.lines) == (["007", "b"], ["NA", "é"], lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("node;class\na;b", "no column named 'label'. Line 1, .* reads 'node;class'"),
        ("node,label,Label\n", "line 1: two columns.*'[lL]abel'"),
        ("node,label\na,b\nc\n", "line 3: .*2 columns.* 1"),
        ("node,label\na,1,5\n", "line 2: .*2 columns.* 3"),
        ('node,label\na,"b\nc,d\n', "line 2: .*quotation marks"),
        ("node,label\na,é\n".encode() + b"b,\xe9", "line 3: this is not UTF-8"),
        ("node,label\nПривет,мир\nмир,дом".encode("cp1251"), "line 2: this is not UTF-8"),
        ("node,label\na,b".encode("utf-16")[:-1], "UTF-8"),
        ('node,label\na,"b\nc,d\ne,f"\n', "line 2: .*rows of their own"),
        pytest.param("node,label\na," + "b" * 131_073, "line 2: .* at most 131,072", id="cell"),
        pytest.param("node,label\n" + "a," * 5_100_000, "line 2: .* at most 10,000", id="line"),
        pytest.param(b"node,label\n" + b"a,b\n" * 50_000 + b"\x81", "line 50002: ", id="late"),
        ("node,label".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_unreadable_files_are_explained(read, content, message):
    with pytest.raises(HaltingError, match=rf"t\.csv.*{message}"):
        read(content)
