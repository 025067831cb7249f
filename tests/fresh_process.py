"""Running code where the environment, or a signal, cannot touch the other tests."""

import os
import pickle
import subprocess
import sys


def run(code, given, **environment):
    """Run code in a new process, where it finds `given`, and return the `result` that it leaves."""
    lines = [
        "import pickle, sys",
        "given = pickle.load(sys.stdin.buffer)",
        code,
        "pickle.dump(result, sys.stdout.buffer)",
    ]
    output = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", "\n".join(lines)],
        input=pickle.dumps(given),
        env=os.environ | environment,
        timeout=120,
    )
    return pickle.loads(output)
