"""What computes a score: the code, the libraries and the machine. None of it enters a key."""

import platform
import re
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that compiled code calls)
from threadpoolctl import threadpool_info

from halting import __version__
from halting._processor import INSTRUCTIONS
from halting.experiments.journal import Provenance

_PACKAGE = Path(__file__).resolve().parents[1]
# Whole packages, not the imports of one module: the kernels and solvers are imported lazily.
_NUMERICAL = ("analysis", "graphs", "kernels", "selection", "svm")
_SOURCES = (".py", ".pyx", ".pxd", ".pxi")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "libsvm-official")
_CPU_INFO = Path("/proc/cpuinfo")


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of everything that computes a score."""
    return {"halting": __version__} | {name: version(name) for name in _LIBRARIES}


@cache
def numerical_sources(package: Path = _PACKAGE) -> str:
    """Return a hash of the source files that compute scores, whatever their line ends."""
    paths = [path for name in _NUMERICAL for path in (package / name).rglob("*")]
    paths = [*(path for path in paths if path.suffix in _SOURCES), *package.glob("lanes.*")]
    sources = sorted(
        (path.relative_to(package).as_posix(), path.read_text("utf-8")) for path in paths
    )
    return sha256(repr(sources).encode()).hexdigest()[:16]


def provenance(*, on_cluster: bool = False) -> Provenance:
    """Describe this installation and machine, today."""
    return Provenance(
        sources=numerical_sources(),
        date=datetime.now(UTC).date().isoformat(),
        processor=_processor(),
        blas=_blas(),
        on_cluster=on_cluster,
    )


def _processor() -> str:
    """Return the processor's name, and the build of the compiled loops that it runs."""
    listing = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
    model = re.search(r"^model name\s*: (.+)", listing, re.MULTILINE)
    return f"{model[1] if model else platform.machine()} ({INSTRUCTIONS})"


def _blas() -> str:
    """Return each BLAS in use, with the routines that it picked for this processor."""
    loaded = {
        " ".join(filter(None, map(library.get, ("internal_api", "version", "architecture"))))
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    # threadpoolctl does not see Apple's Accelerate.
    return (
        ", ".join(sorted(loaded)) or np.show_config("dicts")["Build Dependencies"]["blas"]["name"]
    )
