"""`streamer diary`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from streamer.cli.groups import FileOptions
from streamer.core.limits import STAY_MINUTES
from streamer.server.settings import ModelFile, setting


def diary(
    reading: FileOptions,
    paths: Annotated[
        list[Path] | None,
        Argument(
            help="Recordings, exports and folders of them. Default: the service's history.",
            show_default=False,
        ),
    ] = None,
    by: Annotated[Literal["leg", "trip", "day"], Option(help="What a row is.")] = "leg",
    device: Annotated[list[str] | None, Option(help="Only this device. Repeatable.")] = None,
    start: Annotated[
        str | None,
        Option("--from", help="The first date or time, such as 2025-03-30 or 2025-03-30T08:00."),
    ] = None,
    end: Annotated[
        str | None, Option("--to", help="The last date or time. A date includes that whole day.")
    ] = None,
    tz: Annotated[
        str | None,
        Option(help="A time zone, such as Europe/Paris. Default: this machine's."),
    ] = None,
    stay: Annotated[
        float,
        Option(help="A rest of this many minutes ends a trip.", metavar="<minutes>"),
    ] = STAY_MINUTES,
    holes: Annotated[
        bool,
        Option("--holes", help="Add a row for each hole between legs."),
    ] = False,
    person: Annotated[
        Literal["folder", "file"],
        Option(help="What names the person: the folder (p01/monday.zip) or the file (p01.zip)."),
    ] = "folder",
    state: Annotated[
        Path | None, setting("STATE", None, "The state folder, as given to `run`.")
    ] = None,
    model: ModelFile = None,
) -> None:
    """Print the diary as CSV, by leg, trip or day: the stored one, or that of recordings."""
    from streamer.diaries.table import Query
    from streamer.server.diary import print_from_files, print_stored

    query = Query.parse(by, device or (), start, end, tz, stay, holes)
    if not paths:
        print_stored(state, query)
    elif not print_from_files(paths, query, reading.hints(), model, person):
        raise Exit(1)
