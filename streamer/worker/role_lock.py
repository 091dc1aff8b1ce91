"""Locks for work that only one process of a state folder should do at a time."""

import hashlib
from pathlib import Path

from filelock import BaseFileLock, FileLock

from streamer.storage.durable import PRIVATE_FILE


def role_lock(state: Path, role: str, scope: str) -> BaseFileLock:
    """Processes with another `scope` have another lock."""
    name = hashlib.sha256(scope.encode()).hexdigest()[:8]
    return FileLock(state / f".{role}-{name}.lock", mode=PRIVATE_FILE, thread_local=False)
