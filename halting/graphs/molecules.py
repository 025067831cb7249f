"""Molecules as graphs: atoms labelled by element and formal charge, and bonds by type.

RDKit does the chemistry. Hydrogens are implicit and aromaticity is perceived, so how a molecule is
written is immaterial.
"""

import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from halting.errors import HaltingError
from halting.graphs.collection import Graphs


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


def from_smiles(smiles: str) -> Any:
    """Return the RDKit molecule whose atoms are the graph's vertices, in order."""
    if not smiles:
        raise InvalidMoleculeError("there is no SMILES")
    with _quiet():
        molecule = chem().MolFromSmiles(smiles, _smiles_parameters()) if smiles.isascii() else None
        if molecule is not None:
            return _without_hydrogens(molecule)
        is_one_word = smiles.isascii() and len(smiles.split()) == 1
        unchecked = chem().MolFromSmiles(smiles, sanitize=False) if is_one_word else None
        problems = chem().DetectChemistryProblems(unchecked) if unchecked else ()
    cause = _clause(problems[0].Message()) if problems else "not valid SMILES"
    raise InvalidMoleculeError(f"RDKit cannot read {smiles[:80]!r} ({cause})")


def from_text(structure: str) -> Any:
    """Return the molecule of a SMILES or of an SDF record."""
    return standardized(parse_record(structure)) if "\n" in structure else from_smiles(structure)


def parse_record(record: str) -> Any:
    """Return a record of an SDF file with its properties, unchecked, or None if it is malformed."""
    with _quiet():
        supplier = chem().SDMolSupplier()
        supplier.SetData(record, sanitize=False, removeHs=False)
        return next(iter(supplier), None)


def standardized(molecule: Any) -> Any:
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
        return _without_hydrogens(copy)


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


def from_molecules(molecules: Iterable[Any], *, atom_details: bool = False) -> Graphs:
    """Return the graphs of molecules from `from_smiles` or `standardized`, keeping none of them."""
    label = detailed_label if atom_details else plain_label
    bond_names = {kind: name.lower() for name, kind in chem().BondType.names.items()}
    charged, symbol = chem().MolFromSmarts("[!+0]"), chem().Atom.GetSymbol
    bond = chem().Bond
    sizes, counts, atoms, sources, targets, kinds = (list[Any]() for _ in range(6))
    for molecule in molecules:
        sizes.append(molecule.GetNumAtoms())
        own = label if atom_details or molecule.HasSubstructMatch(charged) else symbol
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
