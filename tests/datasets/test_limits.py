"""Input past a stated limit is refused before it is read."""

import gzip
from io import BytesIO

import pytest
from dataset_files import TU, write_files, zipped
from openpyxl import Workbook

from halting import HaltingError, load_dataset, resources
from halting.io import text


def workbook(*sheets):
    book, content = Workbook(), BytesIO()
    for cells in sheets:
        sheet = book.create_sheet()
        for place in cells:
            sheet[place] = "C"
    book.save(content)
    return content.getvalue()


ROWS = "1, 2\n" * 2_000_000
ENTITIES = "".join(f'<!ENTITY e{i} "{f"&e{i - 1};" * 10}">' for i in range(1, 10))
TOO_LARGE = {
    "t.zip": (zipped(TU | {"T_A.txt": ROWS}), "unpacks to 10 MB"),
    "g.edges.gz": (
        gzip.compress(ROWS.encode(), 1),
        "unpacks to more than 1 MB in 1[0-9,]{6} lines",
    ),
    "class.csv": ("smiles,class\nC,a\nN," + "x" * 1001, "line 3: .* at most 1,000 characters"),
    "vertices.mtx": (
        "%%MatrixMarket matrix coordinate pattern general\n999999999 999999999 1\n1 1\n",
        "states 999,999,999 vertices",
    ),
    "entries.mtx": (
        "%%MatrixMarket matrix coordinate pattern general\n2 2 99999999999\n1 1\n",
        "states 99,999,999,999 entries",
    ),
    "unpacked.xlsx": (zipped({"sheet.xml": ROWS}), "unpacks to 10 MB"),
    "corner.xlsx": (workbook(["A1", "XFD5000"]), "needs 1.6 GB"),
    "sheets.xlsx": (workbook(["A1"], ["A1"]), "one sheet"),
    "gin.txt": ("1\n999999999999 0\n0 0\n", "the file ends after 1"),
    "comments.graphml": ("<graphml>" + "<!--" * 50_000, "not well-formed"),
    "entities.graphml": (
        f'<!DOCTYPE g [<!ENTITY e0 "ha">{ENTITIES}]><graphml>&e9;</graphml>',
        "amplification",
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_refused(tmp_path, monkeypatch, name):
    for module in (resources, text):
        monkeypatch.setattr(module, "available_memory", lambda: 100_000_000)
    content, message = TOO_LARGE[name]
    with pytest.raises(HaltingError, match=f"{name}.*{message}"):
        load_dataset(write_files(tmp_path, {name: content}) / name)
