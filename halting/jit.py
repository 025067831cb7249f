"""The one way to compile a loop, and to keep the machine code for later runs.

numba builds a function's callees and constants into its machine code, but checks only the
function's own file before it loads that code again. Here the code is stored under a hash of every
source file that its module imports, directly or not, so a change in any of them retires it.

No loop is compiled with fast-math. The compiler could then reorder sums, and results would depend
on its choices. Write `fma` where a fused multiply-add is wanted.
"""

import ast
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from numba import config, extending, njit, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from tqdm import tqdm

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).resolve().parents[1]
_NOTICE = "halting is compiling its loops, which may take a few minutes. "

# The decorated function takes a typing context first, which its callers do not pass.
intrinsic: Any = extending.intrinsic


def compiled(function: Function) -> Function:
    """Compile on first use. The code releases the GIL, and division by zero gives inf or NaN."""
    return _compile(function)


def borrowing(function: Function) -> Function:
    """Compile a function that makes no array and returns none, without counting references.

    numba counts them at every call for each array in a tuple, which can cost more than short loops.
    """
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile into each caller, for a small step whose call would cost more than its work."""
    return _compile(function, inline="always")


@intrinsic
def fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a·b + c with a single rounding."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), emit


def _compile(function: Function, **options: Any) -> Function:
    dispatcher: Any = njit(function, nogil=True, error_model="numpy", **options)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # numba found no folder that it can write to
        dispatcher._cache = _NoCache()
    return dispatcher


@cache
def source_digest(module: str) -> str:
    """Return the SHA-256 of a module of this package and of all those that it imports."""
    waiting, found = [module], {}
    for name in waiting:  # ends, as each file adds to the list only once
        if name not in found and (source := _source(name)) is not None:
            found[name] = source
            waiting.extend(_imports(source))
    return sha256(repr(sorted(found.items())).encode()).hexdigest()


@cache
def _source(module: str) -> str | None:
    """Return a module's text, or None for a name that is no module of this package."""
    stem = _ROOT.joinpath(*module.split("."))
    paths = (stem.with_suffix(".py"), stem / "__init__.py") if module.startswith("halting.") else ()
    return next((path.read_text("utf-8") for path in paths if path.is_file()), None)


@cache
def _imports(source: str) -> list[str]:
    """Return what the top level of a source imports. `from a import b` may mean a or a.b."""

    def names(node: ast.stmt) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield f"{node.module}"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)

    return [name for node in ast.parse(source).body for name in names(node)]


@cache
def _tell(message: str) -> None:
    """Say something once, on a line of its own even while a progress bar is shown."""
    with tqdm.external_write_mode(sys.stderr):
        logging.getLogger("halting").warning(message)


class _HashedFiles(CompileResultCacheImpl):
    """Names a function's files ``module.function.py311[-checked].HASH``.

    The hash is in the name, not inside the file, because numba unpickles a file before it checks
    it, and an old one may name types that no longer exist.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        module, python = function.__module__, sys.implementation.cache_tag
        checked = "-checked" if vars(config).get("BOUNDSCHECK") else ""
        self.stem = f"{module.rpartition('.')[2]}.{function.__qualname__}.{python}{checked}"
        self.digest = source_digest(module)[:16]
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{self.stem}.{self.digest}"


class _Cache(FunctionCache):
    _impl_class = _HashedFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = None
        with suppress(OSError):  # another user's files, or ones that were just retired
            found = super().load_overload(sig, target_context)
        if found is None:
            _tell(_NOTICE + "Later runs load them from disk.")
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs another compilation, not this run
            for path in Path(self.cache_path).glob(f"{self._impl.stem}.*"):
                if self._impl.digest not in path.name:
                    path.unlink()
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _tell(_NOTICE + "To keep them for later runs, set NUMBA_CACHE_DIR to a writable folder.")
