"""A pool of linked samples, shared by all devices, for those whose fate is not yet known."""

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.samples import Array

NODE = np.dtype(
    [
        ("t", "f8"),
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),
        ("next", "i4"),
        # Of a sample that has been set aside.
        ("track", "i8"),
        ("row", "i4"),
        ("repeated", "i2"),
        ("differs", "i2"),
    ],
    align=True,
)
CHAIN_FIELDS = [("head", "i8"), ("tail", "i8"), ("length", "i8")]
# `touched` nodes have been used at some time. Those not pending form a list that starts at `free`.
# The pool's own chain holds the samples that have been set aside.
POOL = np.dtype(
    [("pending", "i8"), ("touched", "i8"), ("free", "i8"), ("sets_aside", "i8"), *CHAIN_FIELDS],
    align=True,
)


class Pool:
    """The nodes that store pending samples, as one linked list for each candidate."""

    def __init__(self, sets_aside: bool) -> None:
        self.nodes = np.zeros(0, NODE)
        self.state = np.zeros(1, POOL)
        self.state["sets_aside"] = sets_aside
        self._pending = self.state["pending"]
        self._set_aside = self.state["length"]

    @property
    def has_set_aside(self) -> bool:
        return bool(self._set_aside.item())

    def take_set_aside(self) -> Array:
        """Their nodes, in the order in which they were set aside."""
        taken = self.read(self.state, 0)
        _release_own(self.state, self.nodes)
        return taken

    def read(self, chains: Array, which: int) -> Array:
        """A copy of one chain's nodes."""
        out = np.empty(chains["length"][which], NODE)
        _read(self.nodes, chains["head"][which], out)
        return out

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


@kernel
def set_aside(
    pool: Record, nodes: Array, chain: Record, track: int, repeated: bool, differs: bool
) -> None:
    """Move all of a candidate's nodes to the end of the pool's own."""
    if not chain.length:
        return
    index = chain.head
    for _ in range(chain.length):
        node = nodes[index]
        node.row = chain.row
        node.track = track
        node.repeated = repeated
        node.differs = differs
        index = node.next
    if pool.length:
        nodes[pool.tail].next = chain.head
    else:
        pool.head = chain.head
    pool.tail = chain.tail
    pool.length += chain.length
    chain.length = 0


@kernel
def _read(nodes: Array, head: int, out: Array) -> None:
    index = head
    for place in range(len(out)):
        out[place] = nodes[index]
        index = nodes[index].next


@kernel
def _release_own(pools: Array, nodes: Array) -> None:
    release(pools[0], nodes, pools[0])
