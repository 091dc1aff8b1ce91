"""Reads in a process of its own, so that a crash or a huge file costs nothing else."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from streamer.errors import StreamerError

MAX_BYTES = 2 * 2**30  # only Linux enforces it
MAX_SECONDS = 120
# Each thread's stack counts as memory.
_ENVIRONMENT = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}


def confined[Result](read: Callable[[Path], Result], path: Path, fix: str) -> Result:
    """`read` must be a function at the top of a module. Its `StreamerError` is raised here."""
    script = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
    try:
        done = subprocess.run(
            [sys.executable, "-c", script, *sys.path],
            input=pickle.dumps((read, path)),
            capture_output=True,
            env=os.environ | _ENVIRONMENT,
            timeout=MAX_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        raise StreamerError(f"it is damaged, or too large once unpacked: {fix}") from None
    result = pickle.loads(done.stdout)
    if isinstance(result, StreamerError):
        raise result
    return result


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # a lower limit holds already
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    read, path = pickle.load(sys.stdin.buffer)
    try:
        result = read(path)
    except StreamerError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
