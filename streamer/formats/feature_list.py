"""A list of features in a text file: a name a line, with # before a comment."""

import re
from collections.abc import Sequence
from pathlib import Path

from streamer.errors import StreamerError, about
from streamer.features.catalogue import SETS, resolve


def read_features(set_or_file: str) -> tuple[str, ...]:
    path = Path(set_or_file)
    if set_or_file.upper() in SETS or not (path.is_file() or path.suffix):
        return resolve(set_or_file)
    if not path.is_file():
        raise StreamerError(f"there is no list {path}: `streamer select` writes one")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    with about(path):
        return resolve(re.findall(r"[^\s,;\"']+", re.sub(r"#.*", "", text)))


def write_features(path: Path, names: Sequence[str], comments: Sequence[str]) -> None:
    path.write_text(
        "\n".join([*(f"# {comment}" for comment in comments), *names, ""]), encoding="utf-8"
    )
