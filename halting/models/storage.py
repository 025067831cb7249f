"""The model file: a NumPy archive of plain arrays and one JSON text, read without pickle.

Graphs are stored as lists of edges, so that the format does not follow `Graphs`' own layout.

Format 2 adds regressors, the methods for large sets, probabilities, and graphs with attributes,
weights and directions. It stores the coefficients as sparse rows, where format 1 has a full array.
Format 3 adds the positive class, atoms' charges, and the graphs behind calibrated deviations.
It may hold a domain, whose graphs are in arrays named ``domain_…`` unless they are the support,
and descriptors, in arrays named ``descriptor_…``. A file for several columns names them in its
text, and has each one's text and arrays under the prefixes ``0/``, ``1/`` and so on.
"""

import json
import zlib
from collections.abc import Mapping
from math import comb
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from scipy.sparse import csr_array

from halting import __version__
from halting.errors import HaltingError, listed
from halting.graphs import Graphs
from halting.io.files import atomic_path
from halting.kernels.catalog import Setting
from halting.models.descriptors import Terms
from halting.models.domain import Domain
from halting.models.model import Model, Process, compact

FORMAT = "halting model"
VERSION = 3
Arrays = Mapping[str, Any]
_TERMS = ("centre", "factors", "low", "high", "slopes", "support")
_METHODS = ("gram", "features", "landmarks")
_ABSENT_FROM_FORMAT_2: dict[str, Any] = {"positive_first": False, "charges": False}
_ABSENT_FROM_FORMAT_1: dict[str, Any] = _ABSENT_FROM_FORMAT_2 | {
    "method": "gram",
    "layout": "",
    "settled": {},
    "reading": {},
    "process": None,
    "directed": False,
}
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


def save_model(model: Model | Mapping[str, Model], path: Path | str) -> None:
    """Write a model, or one for each of several columns, whole or not at all."""
    models = {"": model} if isinstance(model, Model) else model
    if len(models) == 1:
        [arrays] = map(_arrays, models.values())
    else:
        arrays = {"metadata": _text({"models": list(models)})}
        for number, one in enumerate(models.values()):
            arrays |= {f"{number}/{name}": array for name, array in _arrays(one).items()}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _text(metadata: dict[str, Any]) -> np.ndarray:
    stamp = {"format": FORMAT, "version": VERSION, "halting": __version__}
    return np.array(json.dumps(stamp | metadata))


def _arrays(model: Model) -> dict[str, Any]:
    graphs, coefficients = model.support, csr_array(model.coefficients)
    metadata = {
        "kernel": model.setting.kernel,
        "params": model.setting.params,
        "settled": model.settled,
        "normalize": model.normalize,
        "method": model.method,
        "layout": model.layout,
        "columns": coefficients.shape[1],
        "classes": model.classes.tolist(),
        "positive_first": model.positive_first,
        "charges": model.charges,
        "process": model.process,
        "reading": model.reading,
        "directed": graphs.directed,
        "vertex_alphabet": graphs.vertex_alphabet,
        "edge_alphabet": graphs.edge_alphabet,
        "converged": model.converged,
        "training": model.training,
    }
    optional = {"sigmoids": model.sigmoids, "basis": model.basis, "prior": model.prior}
    optional |= _graph_arrays(graphs, "")
    if domain := model.domain:
        metadata["domain"] = {key: value for key, value in vars(domain).items() if key != "graphs"}
        if domain.graphs.digest != graphs.digest:
            optional |= _graph_arrays(domain.graphs, "domain_")
    if model.terms:
        metadata["descriptors"] = model.terms.names
        optional |= {f"descriptor_{name}": getattr(model.terms, name) for name in _TERMS}
    return {
        "metadata": _text(metadata),
        "coefficient_values": coefficients.data,
        "coefficient_columns": coefficients.indices,
        "coefficient_offsets": coefficients.indptr,
        "biases": model.biases,
    } | {name: array for name, array in optional.items() if array is not None}


def _graph_arrays(graphs: Graphs, prefix: str) -> dict[str, Any]:
    once = (graphs.sources <= graphs.targets) | graphs.directed
    arrays = {
        "sizes": graphs.sizes,
        "edges": np.column_stack([graphs.sources, graphs.targets])[once],
        "vertex_labels": graphs.vertex_labels,
        "edge_labels": graphs.arc_labels[once],
        "vertex_attributes": graphs.vertex_attributes,
        "edge_attributes": None if graphs.arc_attributes is None else graphs.arc_attributes[once],
        "weights": None if graphs.arc_weights is None else graphs.arc_weights[once],
    }
    return {prefix + name: array for name, array in arrays.items()}


def load_model(path: Path | str) -> Model:
    """Read a model that ``halting train`` wrote. Nothing in the file is executed."""
    models = load_models(path)
    if len(models) > 1:
        raise HaltingError(
            f"{path} has a model for each of {listed(map(repr, models))}. Use load_models."
        )
    return next(iter(models.values()))


def load_models(path: Path | str) -> dict[str, Model]:
    """Read the model of each column that ``halting train`` learnt, by the column's name."""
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
            if "models" in metadata:
                return _build_each(metadata["models"], arrays)
            model = _build(metadata, arrays)
            return {model.training.get("column") or "": model}
        except HaltingError as error:
            raise HaltingError(
                f"{path} needs a kernel that halting {__version__} lacks. Upgrade halting. {error}"
            ) from error
        except _UNREADABLE as error:
            raise HaltingError(
                f"{path} is damaged ({error}). Copy it anew, or train the model again."
            ) from error


def _build_each(names: list[str], arrays: NpzFile) -> dict[str, Model]:
    models = {}
    for number, name in enumerate(names):
        prefix = f"{number}/"
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        models[str(name)] = _build(json.loads(own["metadata"].item()), own)
    if len({(one.descriptors, *one.reading) for one in models.values()}) != 1:
        raise ValueError("its models do not read the same input")
    return models


def _build(stored: dict[str, Any], arrays: Arrays) -> Model:
    metadata = {1: _ABSENT_FROM_FORMAT_1, 2: _ABSENT_FROM_FORMAT_2}.get(
        stored["version"], {}
    ) | stored
    support = _graphs(metadata, arrays, "")
    model = Model(
        setting=Setting.create(metadata["kernel"], metadata["params"]),
        normalize=bool(metadata["normalize"]),
        classes=np.array(metadata["classes"]),
        support=support,
        coefficients=_coefficients(metadata, arrays),
        biases=arrays["biases"],
        converged=bool(metadata["converged"]),
        training=metadata["training"],
        method=metadata["method"],
        settled=dict(metadata["settled"]),
        reading=dict(metadata["reading"]),
        sigmoids=arrays.get("sigmoids"),
        process=metadata["process"] and Process(*map(float, metadata["process"])),
        basis=arrays.get("basis"),
        layout=metadata["layout"],
        positive_first=bool(metadata["positive_first"]),
        charges=bool(metadata["charges"]),
        domain=_domain(metadata, arrays, support) if "domain" in metadata else None,
        prior=arrays.get("prior"),
        terms=_terms(metadata["descriptors"], arrays) if "descriptors" in metadata else None,
    )
    _check(model)
    return model


def _terms(names: list[str], arrays: Arrays) -> Terms:
    return Terms(tuple(map(str, names)), *(arrays[f"descriptor_{name}"] for name in _TERMS))


def _domain(metadata: dict[str, Any], arrays: Arrays, support: Graphs) -> Domain:
    stored, apart = metadata["domain"], "domain_sizes" in arrays
    graphs = _graphs(metadata, arrays, "domain_") if apart else support.using(())
    ids, (vertices, edges) = tuple(map(str, stored["ids"])), map(bool, stored["labels"])
    least, most = float(stored["least_similarity"]), float(stored["most_surplus"])
    if len(ids) != len(graphs) or not (0 <= least <= 1 and 0 < most < np.inf):
        raise ValueError("its training graphs do not match their ids and limits")
    return Domain(graphs, ids, (vertices, edges), least, most)


def _graphs(metadata: dict[str, Any], arrays: Arrays, prefix: str) -> Graphs:
    """Check everything that compiled code will index with, and return the graphs."""
    sizes, vertex_codes, edge_codes = (
        arrays[prefix + name] for name in ("sizes", "vertex_labels", "edge_labels")
    )
    if min(array.min(initial=0) for array in (sizes, vertex_codes, edge_codes)) < 0:
        raise ValueError("it holds a negative size or label")
    vertex_alphabet, edge_alphabet = metadata["vertex_alphabet"], metadata["edge_alphabet"]
    graphs = Graphs.from_edges(
        sizes,
        arrays[f"{prefix}edges"],
        [vertex_alphabet[code] for code in vertex_codes.tolist()],
        [edge_alphabet[code] for code in edge_codes.tolist()],
        vertex_attributes=arrays.get(f"{prefix}vertex_attributes"),
        edge_attributes=arrays.get(f"{prefix}edge_attributes"),
        weights=arrays.get(f"{prefix}weights"),
        directed=metadata["directed"],
        defer=True,
    )
    if graphs.faults:
        raise ValueError("its attributes or weights are not finite")
    # Joining to no graphs brings back the codes, and the labels that only other graphs had.
    none = np.empty(0, np.int64)
    origin = np.zeros(1, np.int64)
    labels = Graphs(origin, origin, none, none, none, tuple(vertex_alphabet), tuple(edge_alphabet))
    return Graphs.concatenate([labels, graphs])


def _coefficients(metadata: dict[str, Any], arrays: Arrays) -> Any:
    if metadata["version"] == 1:
        rows = csr_array(arrays["coefficients"])
    else:
        parts = tuple(arrays[f"coefficient_{name}"] for name in ("values", "columns", "offsets"))
        rows = csr_array(parts, shape=(len(parts[2]) - 1, metadata["columns"]))
        rows.check_format(full_check=True)
    if not np.isfinite(rows.data).all():
        raise ValueError("its coefficients are not finite")
    return compact(rows) if metadata["method"] == "gram" else rows.toarray()


def _check(model: Model) -> None:
    n_classes = len(model.classes)
    n_scores = n_classes if n_classes > 2 else 1
    n_functions = comb(n_classes, 2) if model.is_pairwise else n_scores
    # Features are counted when the kernel is fitted, and `Predictor` checks them then.
    n_columns = model.coefficients.shape[1] if model.method == "features" else len(model.support)
    shapes = (model.coefficients.shape, model.biases.shape)
    if shapes != ((n_functions, n_columns), (n_functions,)) or not n_functions * n_columns:
        raise ValueError("its coefficients do not match its graphs and classes")
    if model.method not in _METHODS or model.is_regressor != bool(model.process):
        raise ValueError("it does not say how it predicts")
    if model.sigmoids is not None and model.sigmoids.shape != (n_scores, 2):
        raise ValueError("its probabilities do not match its classes")
    if model.basis is not None and not np.isin(model.basis, range(len(model.support))).all():
        raise ValueError("its standard deviations rest on graphs that it lacks")
    if model.domain and (model.prior is None or model.prior.shape != (n_classes or 2,)):
        raise ValueError("it lacks the classes' shares, or the targets' mean")
    terms, width = (
        [getattr(model.terms, name) for name in _TERMS if model.terms],
        len(model.descriptors),
    )
    wanted = [*[(width,)] * 4, (n_functions, width), (len(model.support), width)]
    if terms and [array.shape for array in terms] != wanted:
        raise ValueError("its descriptors do not match their names")
    numbers = (model.biases, model.sigmoids, model.process, model.prior, *terms)
    if not all(np.isfinite(values).all() for values in numbers if values is not None):
        raise ValueError("it holds a number that is not finite")
