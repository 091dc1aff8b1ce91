"""The live view's table of devices, for a terminal."""

import heapq
from collections.abc import Mapping, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from streamer.engine.results import Prediction, State
from streamer.output.palette import colour, letter
from streamer.output.text import duration, printable
from streamer.sinks.fleet import DeviceView

STEP_S = 3  # of history, in one character
OTHER_LINES = 8
# Widths, in characters.
LONGEST_NAME = 24
MODE_WIDTH = 10
OTHER_COLUMNS = 45
SHORTEST_HISTORY = 8


def fleet_table(
    views: Mapping[str, DeviceView], problems: Sequence[str], width: int, height: int
) -> Table:
    names = heapq.nsmallest(max(height - OTHER_LINES - len(problems), 1), views)
    longest = max(len(printable(name)) for name in ["Device", *names])
    room = max(width - min(longest, LONGEST_NAME) - OTHER_COLUMNS, SHORTEST_HISTORY)
    table = Table(box=box.SIMPLE_HEAD, caption_justify="left")
    if problems:
        table.title = Text("\n".join(map(printable, problems)), "bold red", justify="left")
    table.add_column("Device", no_wrap=True, max_width=LONGEST_NAME)
    table.add_column("Mode", no_wrap=True, min_width=MODE_WIDTH, max_width=MODE_WIDTH)
    table.add_column("Confidence", justify="right", no_wrap=True)
    table.add_column("In mode", justify="right", no_wrap=True)
    table.add_column("Recent history", max_width=room)
    for name in names:
        table.add_row(Text(printable(name)), *_cells(views[name], room))
    if len(views) > len(names):
        table.caption = f"and {len(views) - len(names):,} more; choose with --device"
    elif not views:
        table.caption = "Waiting for a device."
    return table


def _cells(view: DeviceView, room: int) -> tuple[Text | str, ...]:
    latest = view.latest
    state, reason = view.shown_state()
    if latest is None or state is not State.LIVE:
        style = "red" if state is State.REFUSED else "dim"
        return Text(state.value, style), "", "", Text(printable(reason), style)
    history = _history(view, latest, room)
    mode = Text(printable(latest.mode), f"bold {colour(latest.mode)}")
    return mode, f"{latest.confidence:.0%}", duration(view.seconds_in_mode), history


def _history(view: DeviceView, latest: Prediction, room: int) -> Text:
    history = Text(no_wrap=True)
    for steps_back in reversed(range(room)):
        if mode := view.mode_at(latest.t - STEP_S * steps_back):
            history.append(letter(mode), f"black on {colour(mode)}")
    return history
