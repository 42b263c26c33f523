"""Release 0.1.0 as a peer: its code is taken from git, and run with the libraries that are installed here."""

import functools
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from results import ROOT

COMMIT = "a63f10e"
NAME = "0.1.0"


@functools.cache
def _checkout():
    folder = tempfile.TemporaryDirectory()  # deleted when Python ends
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder.name, filter="data")
    return folder


def environment(released):
    """The environment in which Python, its workers and its kernels import that release, or today's code."""
    return os.environ | {"PYTHONPATH": _checkout().name if released else str(ROOT), "PYTHONSAFEPATH": "1"}


def run(script, *arguments, released):
    """Runs a benchmark script in a new process, and returns the JSON that it prints last."""
    env = environment(released)
    env["PYTHONPATH"] += os.pathsep + str(ROOT / "benchmarks")
    printed = subprocess.check_output([sys.executable, script, *map(str, arguments)], env=env)
    return json.loads(printed.splitlines()[-1])


def start(main, documents, *steps):
    """Calls `main(folder, documents)`. The command line may give another number, or a step to `run`."""
    if len(sys.argv) > 2:
        print(json.dumps({step.__name__: step for step in steps}[sys.argv[1]](*sys.argv[2:])))
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else documents)
