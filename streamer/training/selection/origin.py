"""How a list of features was selected, kept in a comment of its file.

Scored on the recordings that it was selected on, a list would flatter itself. With its
origin, each fold selects its own.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from streamer.features.catalogue import SETS, resolve
from streamer.training.data.corpus import Corpus
from streamer.training.selection.selector import Selector

MARK = "origin: "
WITNESSES = 8
DIGESTED_SAMPLES = 500


class Origin(msgspec.Struct, frozen=True):
    """The selector, the features and the corpus that a list came from."""

    selector: Selector
    offered: str | tuple[str, ...]  # a set's name, or features
    witnesses: tuple[str, ...]  # digests of stretches, by which a corpus is known again

    @classmethod
    def of(cls, selector: Selector, offered: tuple[str, ...], corpus: Corpus) -> Origin:
        witnesses = tuple(sorted(_digests(corpus))[:WITNESSES])
        for name, features in SETS.items():
            if features == offered:
                return cls(selector, name, witnesses)
        return cls(selector, offered, witnesses)

    @property
    def features(self) -> tuple[str, ...]:
        return resolve(self.offered)

    def comment(self, kept: Sequence[str]) -> str:
        text = msgspec.json.encode(self).decode()
        return f"{MARK}{text} {_checksum(text, kept)}"


def find_origin(set_or_file: str, kept: Sequence[str], corpus: Corpus) -> Origin | None:
    """None unless it is an unedited list from `select`, selected on part of this corpus."""
    if set_or_file.upper() in SETS:
        return None
    content = Path(set_or_file).read_text("utf-8", "replace")
    _, _, after_mark = content.partition(MARK)
    comment, _, _ = after_mark.partition("\n")
    text, _, checksum = comment.strip().rpartition(" ")
    if checksum != _checksum(text, kept):
        return None
    origin = msgspec.json.decode(text, type=Origin)
    if _digests(corpus).isdisjoint(origin.witnesses):
        return None
    return origin


def _digests(corpus: Corpus) -> set[str]:
    openings = (stretch.samples.xyz[:DIGESTED_SAMPLES] for stretch in corpus.stretches)
    return {_digest(xyz.tobytes()) for xyz in openings}


def _checksum(text: str, kept: Sequence[str]) -> str:
    return _digest(f"{text}{sorted(kept)}".encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
