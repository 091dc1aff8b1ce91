"""Every device of a study: those in memory, those with a history, and those that are paired."""

from collections.abc import Sequence
from typing import Any

from streamer.access.keyring import Keyring
from streamer.engine.results import State
from streamer.storage.history.latest import last_of, stored_names
from streamer.web import views
from streamer.web.feed import Feed
from streamer.web.recent import Past

NEVER_HEARD = "never heard"
_ONLY_PAIRED = "it is paired, and has given no prediction yet"


class Roster:
    """The devices at one moment. It reads the history, so make and use it off the event loop."""

    def __init__(self, feed: Feed, keyring: Keyring | None) -> None:
        self._database = feed.history.database
        self._views = feed.fleet.lately_refused() | feed.fleet.views.copy()
        with self._database.explaining():
            stored = stored_names(self._database)
        paired = keyring.secrets.devices if keyring else {}
        # For each device, its mode if it is live and otherwise its state.
        self.kinds = dict.fromkeys(paired, NEVER_HEARD) | dict.fromkeys(stored, State.STALE.value)
        self.live = set()
        for name, view in self._views.items():
            kind = self.kinds[name] = views.mode_or_state(view)
            if kind == State.LIVE or (view.latest and kind == view.latest.mode):
                self.live.add(name)

    def matching(self, search: str, kind: str = "") -> list[str]:
        """In order, those whose id holds `search` and that are in this mode or state."""
        search = search.strip().casefold()
        names = [name for name in self.kinds if search in name.casefold()]
        if kind == State.LIVE:
            return sorted(self.live.intersection(names))
        return sorted(name for name in names if kind in ("", self.kinds[name]))

    def rows(self, names: Sequence[str]) -> list[dict[str, Any]]:
        with self._database.explaining():
            stored = last_of(self._database, [name for name in names if name not in self.live])
        rows = []
        for name in names:
            row = {
                "device": name,
                "state": self.kinds[name],
                "reason": "" if name in stored else _ONLY_PAIRED,
                "mode": None,
                "label": "",
                "last_seen": None,
            }
            if last := stored.get(name):
                row |= Past(name, last.checkpoint, [last.leg] if last.leg else []).last_state()
            if view := self._views.get(name):
                known = views.summary(name, view)
                row |= {key: value for key, value in known.items() if value is not None}
            rows.append(row)
        return rows
