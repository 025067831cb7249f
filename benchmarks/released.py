"""Running a function of a benchmark against the first release, for a ratio in one run.

The function runs in a new process, where `halting` is that release. So it must import from
`halting` inside its body, and its arguments and result must pickle without `halting`.
"""

import inspect
import os
import pickle
import runpy
import subprocess
import sys
import tarfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

Result = TypeVar("Result")

COMMIT = "3ee5fa2"
_ROOT = Path(__file__).resolve().parents[1]


def with_release(function: Callable[..., Result], *arguments: Any) -> Result:
    """Return what the function returns when `halting` is the release."""
    tree = _ROOT / "build" / COMMIT
    if not tree.exists():
        command = ["git", "archive", COMMIT, "halting", "configs"]
        archive = subprocess.check_output(command, cwd=_ROOT)
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(tree, filter="data")
    # The release must keep its compiled code beside its own sources.
    inherited = {name: value for name, value in os.environ.items() if "NUMBA_CACHE" not in name}
    with TemporaryDirectory() as folder:
        message = Path(folder) / "message"
        message.write_bytes(pickle.dumps((inspect.getfile(function), function.__name__, arguments)))
        environment = inherited | {"PYTHONPATH": str(tree)}
        subprocess.run([sys.executable, __file__, message], env=environment, check=True)
        return pickle.loads(message.read_bytes())


if __name__ == "__main__":
    path = Path(sys.argv[1])
    script, name, values = pickle.loads(path.read_bytes())
    path.write_bytes(pickle.dumps(runpy.run_path(script)[name](*values)))
