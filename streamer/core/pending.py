"""A pool of linked samples, shared by all devices, for those whose fate is not yet known."""

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.samples import Array

NODE = np.dtype([("t", "f8"), ("x", "f4"), ("y", "f4"), ("z", "f4"), ("next", "i4")], align=True)
# `touched` nodes have been used at some time. Those not pending form a list that starts at `free`.
POOL = np.dtype([("pending", "i8"), ("touched", "i8"), ("free", "i8")], align=True)
CHAIN_FIELDS = [("head", "i8"), ("tail", "i8"), ("length", "i8")]


class Pool:
    """The nodes that store pending samples, as one linked list for each candidate."""

    def __init__(self) -> None:
        self.nodes = np.zeros(0, NODE)
        self.state = np.zeros(1, POOL)
        self._pending = self.state["pending"]

    def reserve(self, incoming: int) -> int:
        """Make room for `incoming` more samples. Returns how many there would then be."""
        needed = self._pending.item() + incoming
        if needed > len(self.nodes):
            touched = self.state["touched"].item()
            grown = np.zeros(2 * needed, NODE)
            grown[:touched] = self.nodes[:touched]
            self.nodes = grown
        return needed


@kernel
def append(
    pool: Record, nodes: Array, chain: Record, t: float, x: float, y: float, z: float
) -> None:
    """Add a sample to the end of a chain."""
    if pool.pending < pool.touched:
        index = pool.free
        pool.free = nodes[index].next
    else:
        index = pool.touched
        pool.touched += 1
    node = nodes[index]
    node.t = t
    node.x = x
    node.y = y
    node.z = z
    if chain.length:
        nodes[chain.tail].next = index
    else:
        chain.head = index
    chain.tail = index
    chain.length += 1
    pool.pending += 1


@kernel
def release(pool: Record, nodes: Array, chain: Record) -> None:
    """Give all of a chain's nodes back to the pool."""
    if chain.length:
        nodes[chain.tail].next = pool.free
        pool.free = chain.head
        pool.pending -= chain.length
        chain.length = 0
