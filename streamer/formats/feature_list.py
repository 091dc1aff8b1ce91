"""A list of features in a text file: a name a line, with # before a comment."""

import re
from collections.abc import Sequence
from pathlib import Path

from streamer.errors import StreamerError, about
from streamer.features.catalogue import SETS, resolve


def read_features(set_or_file: str) -> tuple[str, ...]:
    path = Path(set_or_file)
    means_a_file = path.is_file() or bool(path.suffix)
    if set_or_file.upper() in SETS or not means_a_file:
        return resolve(set_or_file)
    if not path.is_file():
        raise StreamerError(f"there is no list {path}: `streamer select` writes one")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    without_comments = re.sub(r"#.*", "", text)
    names = re.findall(r"[^\s,;\"']+", without_comments)
    with about(path):
        return resolve(names)


def write_features(path: Path, names: Sequence[str], comments: Sequence[str]) -> None:
    lines = [f"# {comment}" for comment in comments]
    lines.extend(names)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
