"""Keeps one device's messages, of a JSON file that may hold several devices."""

import re
from contextlib import suppress
from typing import Any

from streamer.errors import StreamerError
from streamer.formats.files.streams import MAX_STREAMS, MAX_TAKING_TURNS, no_such_rows, several
from streamer.formats.payloads import sensor_logger
from streamer.formats.payloads.json_shapes import parse_document
from streamer.formats.payloads.readings import Reading, Readings
from streamer.formats.sensors import device_fields

_PHONE_FIELD = "deviceId"
_KEY = re.compile(rb'"([^"\\]{1,80})"\s*:')


class DeviceFilter:
    """A filter of one file's documents, which notes the devices of those that it keeps."""

    def __init__(self, head: bytes, columns: tuple[str, ...]) -> None:
        """The fields that name a device are those in `head`, the start of the file."""
        keys = {key.decode(errors="replace") for key in _KEY.findall(head)}
        self.fields = {key for key in keys if device_fields([key])}
        self._columns = columns
        self._chosen: dict[str, str] = {}  # by field
        self._seen: dict[str, set[str]] = {}

    def keeps(self, document: Any) -> bool:
        """Other devices' items are also taken out of any list in it."""
        if not self.fields:
            return True
        names = self._names(document)
        if not self._is_chosen(names):
            return False
        is_new = any(name not in self._seen.get(field, ()) for field, name in names.items())
        if is_new and self._has_samples(document):
            for field, name in names.items():
                self._seen.setdefault(field, set()).add(name)
        return True

    def keeps_push(self, push: sensor_logger.Push) -> bool:
        phone = sensor_logger.device_of(push)
        if phone is None:
            return True
        if not self._is_chosen({_PHONE_FIELD: phone}):
            return False
        self._seen.setdefault(_PHONE_FIELD, set()).add(phone)
        return True

    def choose(self, only: str) -> None:
        """One of the devices seen so far, by its name or as `field=name`."""
        if not self._seen:
            raise StreamerError("it has no field that names a device: leave out --only")
        for field, names in self._seen.items():
            name = only.removeprefix(f"{field}=")
            if name in names:
                self._chosen = {field: name}
                self._seen = {}
                return
        raise StreamerError(no_such_rows(only, set().union(*self._seen.values())))

    def several_devices(self) -> dict[str, str]:
        """Each device seen so far, and the `--only` that chooses it. Empty if there is only one."""
        field, names = self._most_varied()
        if not 1 < len(names) <= MAX_STREAMS:
            return {}
        return {name: f"{field}={name}" for name in sorted(names)}

    def require_one(self) -> None:
        field, names = self._most_varied()
        if len(names) > 1:
            raise StreamerError(several("devices", f"its field {field!r}", names))

    def _is_chosen(self, names: dict[str, str]) -> bool:
        return all(names.get(field, name) == name for field, name in self._chosen.items())

    def _most_varied(self) -> tuple[str, set[str]]:
        fields = [
            (field, names)
            for field, names in self._seen.items()
            if len(names) <= MAX_TAKING_TURNS or "serial" not in field.lower()  # or it is a count
        ]
        return max(fields, key=lambda one: len(one[1]), default=("", set()))

    def _names(self, node: Any) -> dict[str, str]:
        """By field, in an object and those within it. Each item of a list is judged alone."""
        names: dict[str, str] = {}
        if type(node) is dict:
            for key, value in node.items():
                if type(value) in (dict, list):
                    names |= self._names(value)
                elif key in self.fields and type(value) in (str, int):
                    names[key] = str(value)
        elif type(node) is list and node and type(node[0]) is dict:
            node[:] = filter(self.keeps, node)
        return names

    def _has_samples(self, document: Any) -> bool:
        """A device that only tells its battery's level is not one of the file's."""
        with suppress(StreamerError):
            return isinstance(parse_document(document, self._columns), Reading | Readings)
        return False
