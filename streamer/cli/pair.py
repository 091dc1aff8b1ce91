"""The `pair` command."""

from typing import Annotated

from typer import Argument, Option

from streamer.server.settings import PairSettings


def pair(
    settings: PairSettings,
    devices: Annotated[
        list[str] | None,
        Argument(help="Ids of letters, digits, _ and -.", show_default=False),
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the devices' secrets away.")] = False,
    admin: Annotated[
        bool,
        Option("--admin", help="Print the logins of the dashboard and of the service."),
    ] = False,
) -> None:
    """Give devices their secrets, and print what to enter in each app."""
    from streamer.server.pair import pair as pair_devices

    pair_devices(devices or [], settings, revoke, admin)
