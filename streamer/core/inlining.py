"""Marks the kernels that are called too often to pay for a call."""

from typing import Any, cast

from streamer.core.jit import Function


def inlined(kernel: Function) -> Function:
    """Have LLVM put a kernel's code in each of its callers, however long it is."""
    cast(Any, kernel).targetoptions["forceinline"] = True
    return kernel
