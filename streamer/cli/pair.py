import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from streamer.cli.terminal import log
from streamer.errors import StreamerError

if TYPE_CHECKING:
    from streamer.access.pairing import Endpoints


def pair(
    devices: Annotated[
        list[str] | None, Argument(help="Ids of letters, digits, _ and -.", show_default=False)
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the devices' secrets away.")] = False,
    admin: Annotated[
        bool, Option("--admin", help="Print the logins of the dashboard and of the service.")
    ] = False,
    public_url: Annotated[
        str | None,
        Option(
            envvar="STREAMER_PUBLIC_URL",
            help="Where phones find the service. Default: this machine.",
        ),
    ] = None,
    mosquitto: Annotated[
        Path | None,
        Option(
            envvar="STREAMER_MOSQUITTO",
            help="Write passwords and acl here, for your own Mosquitto.",
        ),
    ] = None,
    web_port: Annotated[
        int | None, Option(envvar="STREAMER_WEB_PORT", help="Default: the running one, or 8000.")
    ] = None,
    mqtt_port: Annotated[
        int | None,
        Option(envvar="STREAMER_MQTT_PORT", help="Default: 1883, or 8883 with an https URL."),
    ] = None,
    websocket_port: Annotated[
        int | None,
        Option(envvar="STREAMER_WEBSOCKET_PORT", help="Default: 9001, or 8884 with an https URL."),
    ] = None,
    prefix: Annotated[
        str, Option(envvar="STREAMER_PREFIX", help="As given to `run`.")
    ] = "streamer",
    state: Annotated[
        Path | None, Option(envvar="STREAMER_STATE", help="As given to `run`.")
    ] = None,
) -> None:
    """Give devices their secrets, and print what to enter in each app."""
    from streamer.access.keyring import ADMIN, SERVICE, Keyring
    from streamer.access.mosquitto import find_mosquitto, share_logins
    from streamer.access.pairing import Endpoints, lan_address, parse_public_url
    from streamer.formats.device_ids import plain_name
    from streamer.mqtt.topics import Topics
    from streamer.storage.state import Places, state_folder

    names, keyring = [plain_name(name) for name in devices or ()], Keyring(state_folder(state))
    lan = Places.load(keyring.folder).lan  # a running service knows best
    if public_url:
        web = parse_public_url(public_url)._replace(path="").geturl()
    else:
        web = lan.web_url if lan and not web_port else f"http://{lan_address()}:{web_port or 8000}"
    usual = (8883, 8884) if web.startswith("https") else (1883, 9001)
    usual = (
        (lan.mqtt_port, lan.websocket_port) if lan and lan.mqtt_port and not public_url else usual
    )
    port = mqtt_port or usual[0] if mosquitto or mqtt_port or find_mosquitto() else None
    endpoints = Endpoints(web, Topics(prefix).prefix, port, websocket_port or usual[1])
    if revoke and not names:
        raise StreamerError("--revoke needs a device: `streamer pair` lists those that are paired")
    if revoke and (unknown := [name for name in names if name not in keyring.secrets.devices]):
        raise StreamerError(
            f"{', '.join(unknown)} is not paired: `streamer pair` lists those that are"
        )
    if names:
        keyring.revoke(names) if revoke else keyring.pair(names)
    if mosquitto:
        share_logins(mosquitto, keyring.secrets, prefix)
    if admin:
        print(f"Dashboard: {web}/?token={keyring.secrets.admin}")
        print(f"MQTT, for you: user {ADMIN}, password {keyring.secrets.admin}")
        print(f"MQTT, for `run`: user {SERVICE}, password {keyring.secrets.service}")
    if revoke:
        log.info("Revoked %s.", ", ".join(names))
    elif names:
        for name in names:
            _print_guides(endpoints, name, keyring.secrets.devices[name])
        log.info("Keep these private. They need `streamer run --lan`, or a deployment with logins.")
    elif not admin:
        print(*sorted(keyring.secrets.devices) or ["No device is paired yet: name one."], sep="\n")


def _print_guides(endpoints: "Endpoints", device: str, secret: str) -> None:
    import segno

    from streamer.access.pairing import guides

    print(f"{device}\n{'=' * len(device)}")
    for guide in guides(endpoints, device, secret):
        print(f"\n{guide.app}\n  {guide.steps}")
        for name, value in guide.settings.items():
            print(f"    {name + ':':<16}{value}")
        if guide.scan:
            segno.make(guide.scan, error="l").terminal(sys.stdout, compact=True, border=2)
    print()
