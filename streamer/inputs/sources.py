"""Takes apart the devices that share a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from streamer.formats.hints import Hints
from streamer.inputs.paths import devices_in


class Source(NamedTuple):
    """One device's recording: a path, and which of its rows if it has several devices."""

    path: Path
    device: str | None = None
    only: str | None = None

    def __str__(self) -> str:
        return f"{self.path} ({self.device[:80]})" if self.device else str(self.path)

    def hints(self, given: Hints) -> Hints:
        return replace(given, only=self.only) if self.only else given


def with_devices_apart(
    paths: Mapping[str, Sequence[Path]], hints: Hints
) -> dict[str, list[Source]]:
    """Each device's recordings. Those that share a file are named like `trip-left`."""
    found: dict[str, list[Source]] = {}
    for name, own in paths.items():
        for path in own:
            devices = devices_in(path, hints)
            if not devices:
                found.setdefault(name, []).append(Source(path))
            for device, only in devices.items():
                found.setdefault(f"{name}-{device}", []).append(Source(path, device, only))
    return found
