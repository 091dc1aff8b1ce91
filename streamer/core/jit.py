"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

Record = Any  # one element of a structured array

log = logging.getLogger(__name__)


def source_digest(package: Path) -> str:
    """A digest of every file that holds a kernel or a constant that a kernel reads."""
    files = [*package.glob("core/**/*.py"), *package.glob("features/**/*.py")]
    sources = b"".join(file.read_bytes() for file in sorted(files))
    return hashlib.sha256(sources).hexdigest()[:16]


# numba watches only a kernel's own file, so each version of the sources gets a cache of its own.
_CACHE_ROOT = Path(numba.config.CACHE_DIR or user_cache_path("streamer"))
SOURCE_DIGEST = source_digest(Path(__file__).parents[1])
_CACHE = _CACHE_ROOT / SOURCE_DIGEST


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """A cache that loads a kernel without first importing all that numba needs to compile one.

    Those imports take a third of a second. Compiled code needs only numba's runtime.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _compiled[Function: Callable[..., Any]](
    function: Function, fastmath: set[str] | bool
) -> Function:
    decorate = numba.njit(
        fastmath=fastmath,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        _nrt=False,  # kernels allocate nothing, so they need no reference counting
    )
    dispatcher = decorate(function)
    users_cache = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE)
    try:
        dispatcher._cache = _KernelCache(function)  # noqa: SLF001
    finally:
        numba.config.CACHE_DIR = users_cache
    return cast(Function, dispatcher)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with exact floating-point arithmetic."""
    return _compiled(function, fastmath=False)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with sums free to be reordered, so that loops vectorise. NaN keeps its meaning."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def inlined[Function: Callable[..., Any]](compiled: Function) -> Function:
    """Have LLVM put a kernel's code in each of its callers, however long it is."""
    cast(Any, compiled).targetoptions["forceinline"] = True
    return compiled


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """A listener that explains the wait, the first time that a kernel is compiled."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if self.said:
            return
        module = compilation.data["dispatcher"].py_func.__module__
        if module.startswith("streamer."):
            self.said = True
            log.warning(
                "Compiling the kernels that this needs. That happens once, and can take a minute."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
