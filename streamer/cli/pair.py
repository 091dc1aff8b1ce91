"""The `pair` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamer.server.settings import PairSettings


def pair(
    settings: PairSettings,
    devices: Annotated[
        list[str] | None,
        Argument(help="Ids such as p07, of letters, digits, _ and -.", show_default=False),
    ] = None,
    apps: Annotated[
        bool,
        Option("--apps", help="Also print the settings of phyphox, Sensor Logger and others."),
    ] = False,
    cards: Annotated[
        Path | None,
        Option(metavar="<path>", help="Write an HTML file to print, with a page for each device."),
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the devices' secrets away.")] = False,
    admin: Annotated[
        bool,
        Option("--admin", help="Print the logins of the dashboard and of the service."),
    ] = False,
    new_admin_secret: Annotated[
        bool,
        Option("--new-admin-secret", help="Change your own secret, and print the logins."),
    ] = False,
) -> None:
    """Give devices their secrets, and print the code that connects each."""
    from streamer.server.pair import pair as pair_devices

    pair_devices(devices or [], settings, revoke, admin, apps, cards, new_admin_secret)
