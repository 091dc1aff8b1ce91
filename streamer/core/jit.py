"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of a structured array

log = logging.getLogger(__name__)


def source_digest(package: Path) -> str:
    """A digest of every file that holds a kernel or a constant that a kernel reads."""
    files = sorted(
        file for folder in ("core", "features") for file in (package / folder).rglob("*.py")
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


# numba watches only a kernel's own file, so each version of the sources gets a cache of its own.
_CACHE = Path(numba.config.CACHE_DIR or user_cache_path("streamer")) / source_digest(
    Path(__file__).parents[1]
)


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        # Kernels allocate nothing, so they can do without numba's reference counting.
        options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
        return cast(
            Function, numba.njit(fastmath=fastmath, no_cfunc_wrapper=True, **options)(function)
        )
    finally:
        numba.config.CACHE_DIR = users_cache


def kernel(function: Function) -> Function:
    """Compile with exact floating-point arithmetic."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Compile with sums free to be reordered, so that loops vectorise. NaN keeps its meaning."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith(
            "streamer."
        ):
            self.said = True
            log.warning(
                "Compiling the kernels that this needs. That happens once and takes under half a minute."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
