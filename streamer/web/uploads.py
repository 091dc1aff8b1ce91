"""Saves what was dropped on the page: a file, or a folder's files one after another in one body."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from streamer.errors import StreamerError

MAX_UPLOAD_BYTES = 64 * 2**20
MAX_FILES = 500
MAX_DEPTH = 16


class Member(NamedTuple):
    """One file of an upload. With no size, it takes the rest of the body."""

    path: PurePosixPath
    size: int | None


def members_of(names: Sequence[str], sizes: Sequence[str]) -> list[Member]:
    if not 0 < len(names) <= MAX_FILES:
        raise StreamerError(f"give the name of each file, for 1 to {MAX_FILES} files")
    paths = [_checked_path(name) for name in names]
    if len({path.parts[0] for path in paths}) > 1:
        raise StreamerError("give one file or one folder at a time")
    if len(names) == 1 and not sizes:
        return [Member(paths[0], None)]
    if len(sizes) != len(names) or not all(size.isdecimal() and len(size) < 16 for size in sizes):
        raise StreamerError("give the size of each file, in bytes")
    return [Member(path, int(size)) for path, size in zip(paths, sizes, strict=True)]


async def save(members: Sequence[Member], body: AsyncIterator[bytes], folder: Path) -> Path:
    """Gives the path of the one file or folder."""
    rest = memoryview(b"".join([data async for data in body]))
    if members[0].size is not None and sum(one.size or 0 for one in members) != len(rest):
        raise StreamerError("the upload was cut short: drop it again")
    for member in members:
        content = rest[: member.size]
        rest = rest[len(content) :]
        path = folder / member.path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise StreamerError(f"{member.path}: it cannot be saved ({error.strerror})") from None
    return folder / members[0].path.parts[0]


def _checked_path(name: str) -> PurePosixPath:
    # Windows reads a backslash as a separator, and a colon as a drive.
    path = PurePosixPath(name.replace("\\", "_").replace(":", "_"))
    is_inside = not path.is_absolute() and ".." not in path.parts
    if not is_inside or not 0 < len(path.parts) <= MAX_DEPTH or "\0" in name:
        raise StreamerError(f"{name[:80]!r} will not do as a file's name: rename it")
    return path
