"""The model file: a NumPy archive of plain arrays and one JSON text, read without pickle.

Graphs are stored as lists of edges, so that the format does not follow `Graphs`' own layout.
"""

import json
import zlib
from math import comb
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from halting import __version__
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.io.files import atomic_path
from halting.kernels.catalog import Setting
from halting.models.model import Model

FORMAT = "halting model"
VERSION = 1
# What zipfile, NumPy and JSON raise on a damaged or foreign file.
_UNREADABLE = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
)


def save_model(model: Model, path: Path | str) -> None:
    """Write a model whole or not at all."""
    graphs = model.support
    once = graphs.sources <= graphs.targets
    metadata = {
        "format": FORMAT,
        "version": VERSION,
        "halting": __version__,
        "kernel": model.setting.kernel,
        "params": model.setting.params,
        "normalize": model.normalize,
        "classes": model.classes.tolist(),
        "vertex_alphabet": graphs.vertex_alphabet,
        "edge_alphabet": graphs.edge_alphabet,
        "converged": model.converged,
        "training": model.training,
    }
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(
            file,
            metadata=np.array(json.dumps(metadata)),
            sizes=graphs.sizes,
            edges=np.column_stack([graphs.sources, graphs.targets])[once],
            vertex_labels=graphs.vertex_labels,
            edge_labels=graphs.arc_labels[once],
            coefficients=model.coefficients,
            biases=model.biases,
        )


def load_model(path: Path | str) -> Model:
    """Read a model that ``halting train`` wrote. Nothing in the file is executed."""
    with Path(path).open("rb") as file:
        try:
            arrays = NpzFile(file, allow_pickle=False)
            metadata = json.loads(arrays["metadata"].item())
            if metadata["format"] != FORMAT:
                raise ValueError("another format")
            newer = metadata["version"] > VERSION
        except (*_UNREADABLE, AttributeError) as error:
            raise HaltingError(
                f"{path} is not a model from 'halting train', or it is damaged or cut off."
            ) from error
        if newer:
            raise HaltingError(
                f"{path} has model format {metadata['version']}, but halting {__version__} reads "
                f"up to format {VERSION}. Upgrade halting, or train the model again."
            )
        try:
            return _build(metadata, arrays)
        except HaltingError as error:
            raise HaltingError(
                f"{path} needs a kernel that halting {__version__} lacks. Upgrade halting. {error}"
            ) from error
        except _UNREADABLE as error:
            raise HaltingError(
                f"{path} is damaged ({error}). Copy it anew, or train the model again."
            ) from error


def _build(metadata: dict[str, Any], arrays: NpzFile) -> Model:
    """Check everything that compiled code will index with, and return the model."""
    sizes, vertex_codes, edge_codes = (
        arrays["sizes"],
        arrays["vertex_labels"],
        arrays["edge_labels"],
    )
    if min(array.min(initial=0) for array in (sizes, vertex_codes, edge_codes)) < 0:
        raise ValueError("it holds a negative size or label")
    vertex_alphabet, edge_alphabet = metadata["vertex_alphabet"], metadata["edge_alphabet"]
    support = Graphs.from_edges(
        sizes,
        arrays["edges"],
        [vertex_alphabet[code] for code in vertex_codes.tolist()],
        [edge_alphabet[code] for code in edge_codes.tolist()],
    )
    # Joining to no graphs brings back the labels that only the other training graphs had.
    none = np.empty(0, np.int64)
    origin = np.zeros(1, np.int64)
    labels = Graphs(origin, origin, none, none, none, tuple(vertex_alphabet), tuple(edge_alphabet))
    classes = np.array(metadata["classes"])
    coefficients, biases = arrays["coefficients"], arrays["biases"]
    pairs = comb(len(classes), 2)
    if (coefficients.shape, biases.shape) != ((pairs, len(support)), (pairs,)):
        raise ValueError("its coefficients do not match its graphs and classes")
    if not (coefficients.size and np.isfinite(coefficients).all() and np.isfinite(biases).all()):
        raise ValueError("its coefficients are missing or not finite")
    return Model(
        Setting.create(metadata["kernel"], metadata["params"]),
        bool(metadata["normalize"]),
        classes,
        Graphs.concatenate([labels, support]),
        coefficients,
        biases,
        bool(metadata["converged"]),
        metadata["training"],
    )
