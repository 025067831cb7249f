"""Molecules as graphs: atoms labelled by element and formal charge, and bonds by type.

RDKit does the chemistry. Hydrogens are implicit and aromaticity is perceived, so how a molecule is
written is immaterial.
"""

import sys
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from halting.errors import HaltingError
from halting.graphs.collection import Graphs

# The property of an atom that holds its stereo descriptors, such as "(R)".
_STEREO = "_halting_stereo"
# RDKit's advice for about a second. Ranking the branches of a large cage may otherwise never end.
_CIP_STEPS = 1_250_000


class Chemistry(NamedTuple):
    """The options of `halting.as_graphs` that decide which graph a molecule becomes."""

    atom_details: bool = False
    largest_fragment: bool = False
    stereo: bool = False


PLAIN = Chemistry()


@cache
def _smiles_parameters() -> Any:
    parameters = chem().SmilesParserParams()
    # By default RDKit takes whatever follows a space for a name, and would read half a molecule.
    parameters.parseName = False
    return parameters


def chem() -> Any:
    """Return `rdkit.Chem`, or say how to get it."""
    try:
        from rdkit import Chem
    except ImportError as error:
        raise HaltingError(
            "Reading molecules needs RDKit, which the extra halting[smiles] brings. "
            "Install it with: pip install rdkit"
        ) from error
    return Chem


class InvalidMoleculeError(HaltingError):
    """One molecule cannot be read. The message is a clause that gives the cause."""


def from_smiles(smiles: str, chemistry: Chemistry = PLAIN) -> Any:
    """Return the RDKit molecule whose atoms are the graph's vertices, in order."""
    if not smiles:
        raise InvalidMoleculeError("there is no SMILES")
    with _quiet():
        molecule = chem().MolFromSmiles(smiles, _smiles_parameters()) if smiles.isascii() else None
        if molecule is not None:
            return _prepared(molecule, chemistry)
        is_one_word = smiles.isascii() and len(smiles.split()) == 1
        unchecked = chem().MolFromSmiles(smiles, sanitize=False) if is_one_word else None
        problems = chem().DetectChemistryProblems(unchecked) if unchecked else ()
    cause = _clause(problems[0].Message()) if problems else "not valid SMILES"
    raise InvalidMoleculeError(f"RDKit cannot read {smiles[:80]!r} ({cause})")


def from_text(structure: str, chemistry: Chemistry = PLAIN) -> Any:
    """Return the molecule of a SMILES or of an SDF record."""
    if "\n" in structure:
        return standardized(parse_record(structure), chemistry)
    return from_smiles(structure, chemistry)


def parse_record(record: str) -> Any:
    """Return a record of an SDF file with its properties, unchecked, or None if it is malformed."""
    with _quiet():
        supplier = chem().SDMolSupplier()
        supplier.SetData(record, sanitize=False, removeHs=False)
        return next(iter(supplier), None)


def standardized(molecule: Any, chemistry: Chemistry = PLAIN) -> Any:
    """Return a copy of an RDKit molecule as `from_smiles` would give it, atoms in order."""
    if molecule is None:
        raise InvalidMoleculeError("RDKit cannot read its atoms and bonds")
    if molecule.GetNumAtoms() == 0:
        raise InvalidMoleculeError("it has no atoms")
    copy = chem().Mol(molecule)
    with _quiet():
        try:
            chem().SanitizeMol(copy)
        except (ValueError, RuntimeError) as error:
            raise InvalidMoleculeError(f"RDKit rejects it ({_clause(str(error))})") from None
        return _prepared(copy, chemistry)


def _prepared(molecule: Any, chemistry: Chemistry) -> Any:
    """The order matters: a charge may make a stereocentre, and a hydrogen may define E or Z."""
    try:
        if chemistry.largest_fragment:
            molecule = _parent(molecule)
        if chemistry.stereo:
            _mark_stereo(molecule)
    except (ValueError, RuntimeError) as error:
        raise InvalidMoleculeError(f"RDKit rejects it ({_clause(str(error))})") from None
    return _without_hydrogens(molecule)


def _parent(molecule: Any) -> Any:
    """Return the largest fragment, neutral if protons can make it so, with its atoms in order.

    Then a salt gives one graph whether it is written as CN.Cl or as C[NH3+].[Cl-].
    """
    if len(chem().GetMolFrags(molecule)) > 1:
        fragments = chem().GetMolFrags(molecule, asMols=True)
        sizes = [
            (one.HasSubstructMatch(_pattern("[#6]")), one.GetNumHeavyAtoms()) for one in fragments
        ]
        largest = (one for one, size in zip(fragments, sizes, strict=True) if size == max(sizes))
        # Canonical SMILES settle a tie, so that the order of the fragments does not.
        molecule = min(map(_neutral, largest), key=chem().MolToSmiles)
    return _neutral(molecule)


def _neutral(molecule: Any) -> Any:
    from rdkit.Chem.MolStandardize.rdMolStandardize import Uncharger

    if not molecule.HasSubstructMatch(_pattern("[!+0]")):
        return molecule
    neutral = Uncharger().uncharge(chem().RemoveHs(molecule))
    chem().SanitizeMol(neutral)
    return neutral


def _mark_stereo(molecule: Any) -> None:
    """Give atoms their Cahn-Ingold-Prelog descriptors, which no order of the atoms can change.

    E and Z go on the bond's two atoms, where kernels that ignore edge labels see them too.
    """
    from rdkit.Chem.rdCIPLabeler import AssignCIPLabels

    chem().AssignStereochemistry(molecule, cleanIt=True, force=True)
    atoms, bonds = list(molecule.GetAtoms()), list(molecule.GetBonds())
    for part in atoms + bonds:
        part.ClearProp("_CIPCode")  # from the quick rules above, which are only nearly right
        part.ClearProp(_STEREO)
    AssignCIPLabels(molecule, maxRecursiveIterations=_CIP_STEPS)
    holders = [(atom, atom) for atom in atoms if atom.HasProp("_CIPCode")]
    for bond in (bond for bond in bonds if bond.HasProp("_CIPCode")):
        holders += [(bond.GetBeginAtom(), bond), (bond.GetEndAtom(), bond)]
    for atom, part in sorted(holders, key=lambda pair: pair[1].GetProp("_CIPCode")):
        atom.SetProp(_STEREO, f"{_descriptors(atom)}({part.GetProp('_CIPCode')})")


def _descriptors(atom: Any) -> str:
    return atom.GetProp(_STEREO) if atom.HasProp(_STEREO) else ""


@cache
def _pattern(smarts: str) -> Any:
    return chem().MolFromSmarts(smarts)


def _quiet() -> Any:
    """Silence RDKit, which prints every failure itself."""
    chem()
    return sys.modules["rdkit"].rdBase.BlockLogs()


def _clause(message: str) -> str:
    return " ".join(message.split())[:120]


@cache
def _bonded_hydrogens() -> Any:
    """Return RDKit's choice of hydrogens, widened to every one that another element can hold."""
    parameters = chem().RemoveHsParameters()
    parameters.removeIsotopes = parameters.removeDefiningBondStereo = True
    parameters.removeNontetrahedralNeighbors = parameters.removeWithQuery = True
    return parameters


def _without_hydrogens(molecule: Any) -> Any:
    """Make isotopes and the like implicit too. No atom holds a lone [H+], so that one stays."""
    if molecule.GetNumHeavyAtoms() == molecule.GetNumAtoms():
        return molecule
    stripped = chem().RemoveHs(molecule, _bonded_hydrogens(), sanitize=False)
    stripped.UpdatePropertyCache(strict=False)
    chem().FastFindRings(stripped)
    return stripped


class Ion(str):
    """The label of a charged atom. Its type tells it from the same text in a file of graphs.

    >>> Ion("Fe+2").element
    'Fe'
    """

    @property
    def element(self) -> str:
        return self.rstrip("+-0123456789")


@cache
def _atom_label(element: str, charge: int) -> str:
    """Return "O", "O-" or "Fe+2", as one object however many atoms have it."""
    return Ion(element + {1: "+", -1: "-"}.get(charge, f"{charge:+}")) if charge else element


def plain_label(atom: Any) -> str:
    """Return an atom's element and formal charge."""
    return _atom_label(atom.GetSymbol(), atom.GetFormalCharge())


def detailed_label(atom: Any) -> str:
    """Return an atom as SMILES writes it in brackets: lower case if aromatic, H count, charge."""
    symbol = atom.GetSymbol().lower() if atom.GetIsAromatic() else atom.GetSymbol()
    hydrogens, charge = atom.GetTotalNumHs(), atom.GetFormalCharge()
    return sys.intern(f"[{symbol}H{hydrogens}{f'{charge:+}' if charge else ''}]")


def from_molecules(molecules: Iterable[Any], chemistry: Chemistry = PLAIN) -> Graphs:
    """Return the graphs of molecules from `from_smiles` or `standardized`, keeping none of them."""
    unmarked = detailed_label if chemistry.atom_details else plain_label

    def marked(atom: Any) -> str:
        return sys.intern(unmarked(atom) + mark) if (mark := _descriptors(atom)) else unmarked(atom)

    label = marked if chemistry.stereo else unmarked
    bond_names = {kind: name.lower() for name, kind in chem().BondType.names.items()}
    charged, symbol = _pattern("[!+0]"), chem().Atom.GetSymbol
    bond = chem().Bond
    sizes, counts, atoms, sources, targets, kinds = (list[Any]() for _ in range(6))
    for molecule in molecules:
        sizes.append(molecule.GetNumAtoms())
        own = label if label is not plain_label or molecule.HasSubstructMatch(charged) else symbol
        # Asking by position takes a third of the time of RDKit's own iterators.
        atoms += map(own, map(molecule.GetAtomWithIdx, range(sizes[-1])))
        found = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
        sources += map(bond.GetBeginAtomIdx, found)
        targets += map(bond.GetEndAtomIdx, found)
        kinds += map(bond.GetBondType, found)
        counts.append(len(found))
    starts = np.repeat(np.cumsum([0, *sizes])[:-1], np.array(counts, np.int64))
    ends = np.array([sources, targets], np.int64).T + starts[:, None]
    return Graphs.from_edges(sizes, ends, atoms, map(bond_names.get, kinds))
