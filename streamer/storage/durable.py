"""Changes to files that exclude one another and survive a crash."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

LOCK_FILE = ".lock"
LOCK_WAIT_S = 30.0
PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
_DRAFT_SUFFIX = ".draft"


@contextmanager
def locked(folder: Path, has_drafts: bool = True) -> Iterator[None]:
    """Keep out every other thread and process that locks the folder. It does not nest.

    The system releases the lock when its holder dies, so it is never stale. Unless files are
    written in the folder itself, it has no drafts to look for, and may be large.
    """
    from filelock import FileLock, Timeout  # slow to import, and readers need no lock

    _make_folder(folder)
    lock = FileLock(folder / LOCK_FILE, mode=PRIVATE_FILE)
    try:
        lock.acquire(LOCK_WAIT_S)
    except Timeout:
        raise TimeoutError(errno.ETIMEDOUT, "another process keeps it locked") from None
    try:
        if has_drafts:
            remove_drafts(folder)
        yield
    finally:
        lock.release()


def write_atomically(path: Path, data: bytes, mode: int) -> None:
    """After a crash, the file is either as it was or whole. It is on disk on return."""
    _make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}{_DRAFT_SUFFIX}")
    try:
        if not _write_unseen(draft, data):
            with open(draft, "xb", opener=_open_private) as out:
                _write_through(out, data)
        draft.chmod(mode)
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
    sync_folder(path.parent)


def remove_drafts(folder: Path) -> None:
    """Remove what a killed writer left. The caller holds the lock that writers take."""
    for draft in folder.glob(f".*{_DRAFT_SUFFIX}"):
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Put the folder's list of names on disk, where the system can."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows, or a folder that may only be written to
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        sync_folder(folder.parent)


def _write_unseen(path: Path, data: bytes) -> bool:
    """Name the file only once it is on disk, so that a kill meanwhile leaves nothing.

    False if the system cannot.
    """
    if sys.platform != "linux":
        return False
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, PRIVATE_FILE)
    except OSError:
        return False
    with os.fdopen(descriptor, "wb") as out:
        _write_through(out, data)
        try:
            # Python follows the symbolic link only if it is also given a descriptor.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
        except OSError:
            return False
    return True


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_FILE)


def _write_through(out: BinaryIO, data: bytes) -> None:
    out.write(data)
    out.flush()
    os.fsync(out.fileno())
