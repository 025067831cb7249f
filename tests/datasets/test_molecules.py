import pytest
from dataset_files import INPUTS, describe, size_of, warns, write_files, zipped
from rdkit import Chem

from halting import HaltingError, load_dataset
from halting.datasets import load_batches

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")

MOLECULES = INPUTS / "molecules"


@pytest.fixture
def load(tmp_path):
    return lambda name, text, **how: load_dataset(write_files(tmp_path, {name: text}) / name, **how)


def record(smiles, title="", **properties):
    block = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(smiles)))
    fields = "".join(f">  <{key}>\n{value}\n\n" for key, value in properties.items())
    return f"{title}{block}{fields}$$$$\n"


@pytest.mark.parametrize("name", ["plain.smi", "header.smi", "two.sdf"])
def test_formats(name):
    data = load_dataset(MOLECULES / name)
    assert size_of(data.graphs) == (2, 6, 4)
    assert data.ids == (("1", "2") if name == "two.sdf" else ("ethanol", "ethylamine"))


@pytest.mark.parametrize(
    ("text", "options", "ids", "classes"),
    [
        ("CCO\nCCN\n", {}, ("CCO", "CCN"), None),
        ("CCO ethyl alcohol\nCCN 1,2-x\n", {}, ("ethyl alcohol", "1,2-x"), None),
        ("smiles zinc_id\nCCO Z1\nCCN Z2\n", {}, ("Z1", "Z2"), None),
        ("smiles class\nCCO 1\nCCN 0\n", {}, ("CCO", "CCN"), [1, 0]),
        ("CCO a 1\nCCN b 0\n", {"class_column": "3"}, ("a", "b"), [1, 0]),
        ("CCO\ta b\t1\nCCN\tc\t0\n", {"class_column": "3"}, ("a b", "c"), [1, 0]),
    ],
)
def test_layouts_of_smi(load, text, options, ids, classes):
    data = load("m.smi", text, **options)
    assert (size_of(data.graphs), data.ids) == ((2, 6, 4), ids)
    assert classes == (None if data.classes is None else data.classes.tolist())


@pytest.mark.parametrize("between", ["", "\n"])
def test_properties_of_sdf_are_columns(load, between):
    records = [record("c1ccccc1", "ring", Active=1, y=0.5), record("CO", "CH3OH", Active=0, y=2)]
    text = between.join(records)
    data = load("m.sdf", text, class_column="active")
    assert (data.ids, data.classes.tolist()) == (("ring", "CH3OH"), [1, 0])
    assert describe(data.graphs) == describe(load("m.smi", "c1ccccc1\nCO").graphs)
    data = load("m.sdf", text, target_column="y", vertex_attributes="coordinates")
    assert (data.targets.tolist(), data.graphs.vertex_attributes.shape) == ([0.5, 2], (8, 3))


def test_a_table_needs_no_suffix(load):
    assert load("piped", "smiles,class\nCCO,a\n").ids == ("CCO",)


def test_a_zip_of_one_file(load):
    assert load("export.zip", zipped({"m.csv": "smiles,class\nCCO,a\n"})).ids == ("CCO",)


def test_hydrogens_are_vertices_only_if_they_stand_apart(load):
    assert load_dataset(MOLECULES / "hydrogens.csv").graphs.sizes.tolist() == [3] * 5
    assert load("m.smi", "[H+].[Cl-]\n[H][H]").graphs.sizes.tolist() == [2, 2]
    salts = load("m.smi", "[Na+].[H-]\n[H+].[Cl-].[2H]NC\n[H][H].CC\n[H:1]OC")
    assert salts.graphs.sizes.tolist() == [2, 4, 4, 2]


def test_atom_details(load):
    graphs = load("m.smi", "C[NH3+]\nc1cc[nH]c1", atom_details=True).graphs
    assert graphs.vertex_alphabet == ("[CH3]", "[NH3+1]", "[cH1]", "[nH1]")


@pytest.mark.parametrize(
    ("smiles", "parent"),
    [
        ("C[NH3+].[Cl-]", "CN"),
        ("OS(=O)(=O)O.CN", "CN"),
        ("[Na+].[O-]C(=O)C.O", "OC(=O)C"),
        ("[Br-].C[N+](C)(C)C", "C[N+](C)(C)C"),
        ("CO.CN", "CN"),
        ("CN.CO", "CN"),
    ],
)
def test_largest_fragment(load, smiles, parent):
    for name, text in ("m.smi", smiles), ("m.sdf", record(smiles, "m")):
        data = load(name, text, largest_fragment=True)
        assert data.graphs.digest == load("p.smi", parent).graphs.digest
        assert data.molecule(0).GetNumAtoms() == data.graphs.sizes[0]


@pytest.mark.parametrize(
    ("smiles", "marked"),
    [
        ("C[C@H](N)C(=O)O", ["C(S)"]),
        ("C[C@@H](N)C(=O)O", ["C(R)"]),
        ("CC(N)C(=O)O", []),
        ("C[C@H](C)O", []),
        ("C/C=C/C", ["C(E)", "C(E)"]),
        ("C/C=C\\C", ["C(Z)", "C(Z)"]),
    ],
)
def test_stereo_does_not_depend_on_how_a_molecule_is_written(load, smiles, marked):
    others = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 5, randomSeed=1)
    for name, text in ("m.sdf", record(smiles, "m")), *(("m.smi", one) for one in others):
        graphs = load(name, text, stereo=True).graphs
        labels = [graphs.vertex_alphabet[code] for code in graphs.vertex_labels]
        assert [label for label in labels if "(" in label] == marked
    assert "(" not in "".join(load("m.smi", smiles).graphs.vertex_alphabet)


@pytest.mark.parametrize(
    "text",
    [
        "id,smiles,class,fold,heat,empty\na,C,1,0,20,\n",
        "graph,source,target,label,weight,class,fold,heat\na,1,2,x,2,1,0,20\n",
    ],
)
@pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")
def test_the_line_on_what_was_read_names_unused_columns(load, caplog, text):
    caplog.set_level("INFO", "halting.reading")
    load("m.csv", text)
    load("m.csv", text, used=["Fold"])
    assert "not using 'fold', 'heat':" in caplog.messages[0]
    assert "not using 'heat':" in caplog.messages[1]


def test_ids_that_are_blank_or_repeated(load):
    with warns("2 rows have no id"):
        assert load_dataset(MOLECULES / "blank-names.csv").ids == ("CCO", "CCN", "ASPIRIN")
    with warns(r"1 rows repeat an id \(line 3 has that of line 2\)"):
        load("m.csv", "id,smiles\na,C\na,N\n")


def test_no_value_is_no_class(load):
    with pytest.raises(HaltingError, match="none for 2 of 4 graphs"):
        load_dataset(MOLECULES / "nan-class.csv").require_classes()
    text = "smiles,class\nC,EU\nN,AS\nO,NA\n"
    with pytest.raises(HaltingError, match=r"none for 1 of 3 .*'NA'.*--literal"):
        load("m.csv", text).require_classes()
    assert load("m.csv", text, literal=True).classes.tolist() == ["EU", "AS", "NA"]


def test_classes_that_differ_in_case_are_refused(load):
    with pytest.raises(HaltingError, match="'Yes' and 'yes'"):
        load("m.csv", "smiles,class\nC,Yes\nN,no\nO,yes\n").require_classes()


def test_a_zip_is_read_in_batches(tmp_path):
    write_files(tmp_path, {"m.zip": zipped({"m.csv": "smiles\nC\nN\nO\n"})})
    assert [batch.ids for batch in load_batches(tmp_path / "m.zip", 2)] == [("C", "N"), ("O",)]


def test_batches_add_up_to_the_whole():
    path = MOLECULES / "one-bad.csv"
    with warns("skipped 1 of 4"):
        batches = list(load_batches(path, 2, skip_invalid=True))
    assert [batch.ids for batch in batches] == [("a",), ("c", "d")]
    assert [batch.positions.tolist() for batch in batches] == [[0], [2, 3]]
