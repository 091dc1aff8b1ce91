"""Tells whose each recording is."""

import os
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path

from streamer.diaries.search import Found
from streamer.errors import StreamerError


def by_person(found: Sequence[Found], person: str) -> dict[str, list[Path]]:
    """Each person's recordings. `person` says whether a "folder" or a "file" names them."""
    if person not in ("folder", "file"):
        raise StreamerError(f"a person cannot be told by {person!r}: choose folder or file")
    recorded = {one.device for one in found if one.device}
    namesakes = {one.path: _namesake(one, person, recorded) for one in found if not one.device}
    names = _unique_names(set(namesakes.values()))
    people: dict[str, list[Path]] = {}
    for one in found:
        people.setdefault(one.device or names[namesakes[one.path]], []).append(one.path)
    return dict(sorted(people.items()))


def _namesake(one: Found, person: str, recorded: Container[str]) -> Path:
    """The folder, or the file without its ending, that the person is named after."""
    path = Path(os.path.abspath(one.path))  # noqa: PTH100, since a link keeps its own name
    own = path
    if not path.is_dir():
        own = path.with_name(Path(path.name.removesuffix(".gz")).stem)
    names_a_device = own.name in recorded and path.parent.name not in recorded
    if person == "file" or one.is_loose or names_a_device or not path.parent.name:
        return own
    return path.parent


def _unique_names(paths: set[Path]) -> dict[Path, str]:
    """The last part of each, or as many parts as tell it from the others.

    >>> names = _unique_names({Path("/a/p01/may"), Path("/a/p02/may"), Path("/a/p03")})
    >>> sorted(names.values())
    ['p01/may', 'p02/may', 'p03']
    """
    names: dict[Path, str] = {}
    depth = 0
    while len(names) < len(paths):
        depth += 1
        tails = {path: Path(*path.parts[-depth:]).as_posix() for path in paths - names.keys()}
        counts = Counter(tails.values())
        names |= {path: tail for path, tail in tails.items() if counts[tail] == 1}
    return {path: name.encode(errors="replace").decode() for path, name in names.items()}
