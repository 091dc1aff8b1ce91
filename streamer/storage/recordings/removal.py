"""Removes all that is recorded of a device."""

import shutil
from contextlib import suppress
from pathlib import Path


def remove_device_folder(home: Path) -> bool:
    """Whether there was one. `forget` and a running service may both be at it."""
    if not home.is_dir():
        return False
    while home.exists():
        with suppress(FileNotFoundError):
            shutil.rmtree(home)
    return True
