"""How a list of features was selected, kept in a comment of its file.

Scored on the recordings that it was selected on, a list would flatter itself. With this, each fold selects its own.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from streamer.features.catalogue import SETS, resolve
from streamer.training.corpus import Corpus
from streamer.training.selection.selector import Selector

MARK = "origin: "
WITNESSES = 8  # recordings, by which a corpus is known again


class Origin(msgspec.Struct, frozen=True):
    selector: Selector
    offered: str | tuple[str, ...]  # a set's name, or features
    witnesses: tuple[str, ...]

    @classmethod
    def of(cls, selector: Selector, offered: tuple[str, ...], corpus: Corpus) -> "Origin":
        named = next((name for name, features in SETS.items() if features == offered), offered)
        return cls(selector, named, tuple(sorted(_digests(corpus))[:WITNESSES]))

    @property
    def features(self) -> tuple[str, ...]:
        return resolve(self.offered)

    def comment(self, kept: Sequence[str]) -> str:
        text = msgspec.json.encode(self).decode()
        return f"{MARK}{text} {_seal(text, kept)}"


def find_origin(set_or_file: str, kept: Sequence[str], corpus: Corpus) -> Origin | None:
    """None unless it is a list from `select`, as it was written, and the corpus has what it was selected on."""
    if set_or_file.upper() in SETS:
        return None
    comment = Path(set_or_file).read_text("utf-8", "replace").partition(MARK)[2].partition("\n")[0]
    text, _, seal = comment.strip().rpartition(" ")
    if seal != _seal(text, kept):
        return None
    origin = msgspec.json.decode(text, type=Origin)
    return None if _digests(corpus).isdisjoint(origin.witnesses) else origin


def _digests(corpus: Corpus) -> set[str]:
    return {_digest(stretch.samples.xyz[:500].tobytes()) for stretch in corpus.stretches}


def _seal(text: str, kept: Sequence[str]) -> str:
    return _digest(f"{text}{sorted(kept)}".encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
