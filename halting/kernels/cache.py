"""Gram matrices on disk, keyed by the graphs' content and the kernel's setting.

An entry is a header (format version, key, CRC-32) followed by the unnormalised lower triangle,
row by row, as little-endian doubles.
"""

import json
import warnings
import zlib
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from hashlib import sha256
from itertools import filterfalse
from pathlib import Path
from struct import Struct
from typing import Any

import numpy as np
from tqdm import tqdm

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.convert import as_graphs
from halting.io.files import atomic_path
from halting.io.locks import locked
from halting.kernels.base import GraphKernel, normalize_matrix, require_matrix
from halting.kernels.catalog import Setting
from halting.kernels.matrices import unfold
from halting.kernels.sharing import Compute, Pass, compute_here
from halting.resources import available_memory

# Raise this when the layout or any kernel's values change: it is part of every key.
_VERSION = 3
_MAGIC = b"halting gram"
_HEADER = Struct("<12sI32sI")


class GramCache:
    """The Gram matrices of one collection. Threads and processes may share a directory."""

    def __init__(self, graphs: Any, directory: Path | str, n_jobs: int | None = None) -> None:
        self.graphs = as_graphs(graphs)
        self.directory = Path(directory)
        self.n_jobs = n_jobs
        self._entries = len(self.graphs) * (len(self.graphs) + 1) // 2
        self._passes: dict[Hashable, Pass] = {}

    def path(self, setting: Setting) -> Path:
        """Return the file that holds, or would hold, a setting's matrix."""
        name = f"{setting.kernel}-{self._key(setting).hex()[:16]}.gram"
        return self.directory / self.graphs.digest[:16] / name

    def is_cached(self, setting: Setting) -> bool:
        """Return whether an entry of the right size exists. `get` verifies its content."""
        try:
            return self.path(setting).stat().st_size == _HEADER.size + 8 * self._entries
        except FileNotFoundError:
            return False

    def check(self, settings: Iterable[Setting]) -> None:
        """Refuse settings that diverge, overflow or cannot fit in memory, computing no matrix."""
        require_matrix(len(self.graphs), len(self.graphs))
        self._plan(setting for setting in settings if not self.is_cached(setting))

    def prepare(
        self, settings: Iterable[Setting], progress: bool = False, compute: Compute = compute_here
    ) -> None:
        """Compute every matrix that is missing, with as few passes over the pairs as fit."""
        wanted = [setting for setting in dict.fromkeys(settings) if not self.is_cached(setting)]
        if not wanted:
            return
        self.check(wanted)
        with self._lock(wanted[0]):
            missing = [setting for setting in wanted if not self.is_cached(setting)]
            hidden = None if progress and len(missing) > 1 else True
            matrices = self._compute(missing, progress, compute)
            for setting, matrix in tqdm(
                matrices, "Kernels", len(missing), leave=False, unit="matrix", disable=hidden
            ):
                self._write(setting, matrix)

    def get(self, setting: Setting, normalize: bool = False) -> Floats:
        """Return a Gram matrix, computing it if its entry is missing or damaged."""
        matrix = self._block(setting, np.arange(len(self.graphs)))
        if normalize:
            normalize_matrix(matrix, matrix.diagonal(), matrix.diagonal())
        return matrix

    def fresh(
        self, setting: Setting, progress: bool = False, compute: Compute = compute_here
    ) -> Floats:
        """Compute an unnormalised Gram matrix, and neither read nor write its entry."""
        require_matrix(len(self.graphs), len(self.graphs))
        [(_, matrix)] = self._compute([setting], progress, compute)
        return matrix

    def _block(self, setting: Setting, rows: Indices) -> Floats:
        triangle = self._read(setting)
        if triangle is None:
            self.check([setting])
            with self._lock(setting):
                triangle = self._read(setting)  # Whoever held the lock may have written it.
                if triangle is None:
                    triangle = self._replace(setting)
        return unfold(triangle, np.cumsum(np.arange(len(self.graphs))), rows)

    def _key(self, setting: Setting) -> bytes:
        content = [_VERSION, self.graphs.digest_with(setting.uses), setting.kernel, setting.params]
        return sha256(json.dumps(content, sort_keys=True).encode()).digest()

    def _lock(self, setting: Setting) -> AbstractContextManager[None]:
        """One lock for the collection: its holder uses every core, and others wait for it."""
        return locked(self.path(setting).with_name("lock"))

    def _plan(self, settings: Iterable[Setting]) -> dict[Pass, dict[Setting, GraphKernel]]:
        """Check the settings, and group those that can share a pass."""
        plan: dict[Pass, dict[Setting, GraphKernel]] = {}
        for setting in settings:
            kernel = setting.estimator(n_jobs=self.n_jobs)
            key = kernel._pass_key()
            try:
                # Every kernel reads the graphs, as it may refuse what others of its pass take.
                graphs = kernel._read(self.graphs)
                if key not in self._passes:
                    self._passes[key] = kernel._start_pass(graphs)
                self._passes[key].check(kernel)
            except HaltingError as error:
                raise HaltingError(f"{setting}: {error}") from None
            plan.setdefault(self._passes[key], {})[setting] = kernel
        return plan

    def _compute(
        self, settings: list[Setting], progress: bool, compute: Compute
    ) -> Iterator[tuple[Setting, Floats]]:
        for shared, kernels in self._plan(settings).items():
            # The triangles of one pass may take half of the memory.
            width = max(1, available_memory() // (16 * self._entries))
            for start in range(0, len(kernels), width):
                group = list(kernels)[start : start + width]
                matrices = compute(shared, [kernels[setting] for setting in group], progress)
                yield from zip(group, matrices, strict=True)

    def _replace(self, setting: Setting) -> Floats:
        if self.path(setting).exists():
            message = f"{self.path(setting)} is damaged, so it is computed again."
            warnings.warn(message, HaltingWarning, stacklevel=3)
        return self._write(setting, self.fresh(setting))

    def _header(self, setting: Setting, triangle: Floats) -> bytes:
        return _HEADER.pack(_MAGIC, _VERSION, self._key(setting), zlib.crc32(triangle.data))

    def _write(self, setting: Setting, matrix: Floats) -> Floats:
        triangle = np.concatenate([row[: i + 1] for i, row in enumerate(matrix)], dtype="<f8")
        with atomic_path(self.path(setting)) as temporary, temporary.open("wb") as file:
            file.write(self._header(setting, triangle))
            file.write(triangle.data)
        return triangle

    def _read(self, setting: Setting) -> Floats | None:
        if not self.is_cached(setting):
            return None
        with self.path(setting).open("rb") as file:
            header, triangle = file.read(_HEADER.size), np.fromfile(file, "<f8")
        return triangle if header == self._header(setting, triangle) else None


class PartCache(GramCache):
    """The Gram matrices of some of a collection's graphs, cut from those of the `whole`.

    Settings whose values depend on the collection, through ``max`` or the scales of attributes, are
    computed on the part. So every matrix is the one that the part has alone.
    """

    def __init__(self, whole: GramCache, rows: Indices) -> None:
        super().__init__(whole.graphs[rows], whole.directory, whole.n_jobs)
        self._whole, self._rows = whole, rows

    def is_cached(self, setting: Setting) -> bool:
        return self._whole.is_cached(setting) if _is_shared(setting) else super().is_cached(setting)

    def check(self, settings: Iterable[Setting]) -> None:
        self._whole.check(filter(_is_shared, settings := list(settings)))
        super().check(filterfalse(_is_shared, settings))

    def prepare(
        self, settings: Iterable[Setting], progress: bool = False, compute: Compute = compute_here
    ) -> None:
        self._whole.prepare(filter(_is_shared, settings := list(settings)), progress, compute)
        super().prepare(filterfalse(_is_shared, settings), progress, compute)

    def _block(self, setting: Setting, rows: Indices) -> Floats:
        if _is_shared(setting):
            return self._whole._block(setting, self._rows[rows])
        return super()._block(setting, rows)


def _is_shared(setting: Setting) -> bool:
    return setting.params.get("lambda") != "max" and not setting.uses
