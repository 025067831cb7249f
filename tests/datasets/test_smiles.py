import sys

import pytest
from dataset_files import describe, write_files

from halting import HaltingError, load_dataset

pytest.importorskip("rdkit")


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: load_dataset(
        write_files(tmp_path, {"m.csv": text}) / "m.csv", **options
    )


def test_atoms_bonds_ids_and_classes(load):
    data = load("ID;SMILES;Class\n007;CC=O;yes\nNA;[Na+].[Cl-];no\n")
    assert describe(data.graphs) == [
        (["C", "C", "O"], {(0, 1): "single", (1, 2): "double"}),
        (["Na+", "Cl-"], {}),
    ]
    assert (data.ids, data.classes.tolist()) == (("007", "NA"), ["yes", "no"])


def test_charges_tell_an_ion_from_its_acid(load):
    graphs = load("smiles\nCC(=O)O\nCC(=O)[O-]\n[Fe+2]\n").graphs
    assert [atoms for atoms, _ in describe(graphs)] == [
        ["C", "C", "O", "O"],
        ["C", "C", "O", "O-"],
        ["Fe+2"],
    ]


def test_spelling_of_a_molecule_is_immaterial(load):
    data = load("smiles\nc1ccccc1\nC1=CC=CC=C1\n[H]c1ccccc1\n")
    first, *others = describe(data.graphs)
    assert others == [first, first]
    assert set(first[1].values()) == {"aromatic"}
    assert data.ids[0] == "c1ccccc1"


def test_other_column_names(load):
    text = "mol,p_np,num\nC,1,a\nO,0,b\n"
    with pytest.raises(HaltingError, match="--smiles-column"):
        load(text)
    with pytest.raises(HaltingError, match="--class-column: p_np, num"):
        load(text, smiles_column="mol").require_classes()
    with pytest.raises(HaltingError, match="no column named 'p'"):
        load(text, smiles_column="mol", class_column="p")
    data = load(text, smiles_column="mol", class_column="p_np", id_column="num")
    assert (data.ids, data.classes.tolist()) == (("a", "b"), [1, 0])


def test_invalid_molecules_are_listed_in_one_message(load, capfd):
    with pytest.raises(HaltingError, match=r"line 3: .*'C1CC'.* 4 rows .* lines 4, 5, 6\."):
        load("smiles\nC\nC1CC\nCC O\nC(C)(C)(C)(C)C\nCCé\n")
    assert capfd.readouterr().err == ""


def test_without_rdkit(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(HaltingError, match="pip install rdkit"):
        load("smiles\nC\n")
