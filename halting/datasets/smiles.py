"""Molecules from a CSV of SMILES, parsed by RDKit."""

from pathlib import Path

from halting.datasets.classes import class_column, id_column, require_filled
from halting.datasets.dataset import Dataset, ReadOptions, make_dataset
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.io.tables import parse_table

_SHOWN_FAILURES = 10


def smiles_column(options: ReadOptions) -> tuple[str, ...]:
    """Return the spellings of the column of SMILES."""
    if options.smiles_column:
        return (options.smiles_column,)
    return ("smiles", "canonical_smiles", "isomeric_smiles")


def read_smiles(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read one molecule per row: atoms labelled by element, and bonds by type.

    Hydrogens are implicit and aromaticity is perceived, so the spelling of a SMILES is immaterial.
    """
    place = str(path)
    smiles, ids, classes = smiles_column(options), id_column(options), class_column(options)
    named = [ids] * bool(options.id_column)
    named += [classes] * bool(options.class_column and not options.class_file)
    table = parse_table(text, place, [smiles, *named], [ids, classes])
    if len(table) == 0:
        raise HaltingError(f"{place} has no rows, so there are no molecules.")
    require_filled(table, place, smiles[0])
    graphs = _molecules(table[smiles[0]].to_dict(), place)
    names = list(table[ids[0] if ids[0] in table else smiles[0]])
    if classes[0] in table:
        return make_dataset(path.stem, graphs, table[classes[0]], place, names)
    hint = f"{place} has no column named 'class'."
    if unused := table.attrs["unused"]:
        hint += f" Name one of its columns with --class-column: {', '.join(unused)}."
    return make_dataset(path.stem, graphs, None, hint, names)


def _molecules(smiles_by_line: dict[int, str], place: str) -> Graphs:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise HaltingError(
            f"{place} holds SMILES, and reading them needs RDKit, which the extra "
            "halting[smiles] brings. Install it with: pip install rdkit"
        ) from error
    # By default RDKit takes whatever follows a space for a name, and would read half a molecule.
    parameters = Chem.SmilesParserParams()
    parameters.parseName = False
    sizes, edges, bonds, failed = [], [], [], []
    atoms: list[str] = []
    with rdBase.BlockLogs():
        for line, smiles in smiles_by_line.items():
            molecule = Chem.MolFromSmiles(smiles, parameters) if smiles.isascii() else None
            if molecule is None:
                failed.append(line)
                continue
            start = len(atoms)
            sizes.append(molecule.GetNumAtoms())
            atoms += [atom.GetSymbol() for atom in molecule.GetAtoms()]
            for bond in molecule.GetBonds():
                edges.append((start + bond.GetBeginAtomIdx(), start + bond.GetEndAtomIdx()))
                bonds.append(bond.GetBondType().name.lower())
    if failed:
        lines = ", ".join(map(str, failed[1:_SHOWN_FAILURES]))
        more = " …" if len(failed) > _SHOWN_FAILURES else ""
        others = f" {len(failed):,} rows fail in all; the others are on lines {lines}{more}."
        raise HaltingError(
            f"{place}, line {failed[0]}: RDKit cannot read {smiles_by_line[failed[0]][:80]!r} as a "
            f"valid molecule. Correct or remove the row.{others if lines else ''}"
        )
    return Graphs.from_edges(sizes, edges, atoms, bonds)
