"""Groups of options that several commands share. A command takes a group as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from streamer.errors import StreamerError

if TYPE_CHECKING:
    from streamer.formats.hints import Hints
    from streamer.mqtt.address import Address

LOCAL_BROKER = "mqtt://127.0.0.1:1883"


def setting(name: str, panel: str, text: str, *flags: str, **limits: Any) -> Any:
    """An option that is also an environment variable."""
    return Option(
        *flags, envvar=f"STREAMER_{name}", help=text, rich_help_panel=panel or None, **limits
    )


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass among the command's parameters into options of its own."""
    own = inspect.signature(command).parameters
    groups = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    spread = [one for name, one in own.items() if name not in groups] + [
        one for f in fields.values() for one in f.values()
    ]

    @functools.wraps(command)
    def gathered(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in fields[name]})  # type: ignore[operator]
        command(**options)

    gathered.__signature__ = inspect.Signature(
        [one.replace(kind=one.KEYWORD_ONLY) for one in spread]
    )  # type: ignore[attr-defined]
    gathered.__annotations__ = {one.name: one.annotation for one in spread}
    return gathered


@dataclass(frozen=True)
class BrokerOptions:
    broker: Annotated[
        str | None,
        setting(
            "BROKER",
            "Broker",
            "mqtt://HOST:PORT; also mqtts, ws and wss. "
            "Without it `run` starts its own, and the other commands look on 127.0.0.1:1883.",
        ),
    ] = None
    prefix: Annotated[str, setting("PREFIX", "Broker", "The start of every topic.")] = "streamer"
    user: Annotated[str | None, setting("USER", "Broker", "The user's name.")] = None
    password: Annotated[
        str | None, setting("PASSWORD", "Broker", "Better given in the environment.")
    ] = None
    ca_file: Annotated[
        Path | None, setting("CA_FILE", "Broker", "Trust this certificate authority.")
    ] = None
    cert_file: Annotated[Path | None, setting("CERT_FILE", "Broker", "A client certificate.")] = (
        None
    )
    key_file: Annotated[Path | None, setting("KEY_FILE", "Broker", "Its key.")] = None
    mqtt_version: Annotated[
        Literal["3.1.1", "5"], setting("MQTT_VERSION", "Broker", "The protocol.")
    ] = "3.1.1"
    state: Annotated[
        Path | None,
        setting("STATE", "Broker", "The folder of secrets and learners. Default: the user's own."),
    ] = None

    @property
    def state_folder(self) -> Path:
        from streamer.storage.state import state_folder

        return state_folder(self.state)

    def address(self) -> "Address":
        from streamer.access.keyring import ADMIN, Keyring
        from streamer.mqtt.address import LOOPBACK, Address
        from streamer.storage.state import Places

        lan = Places.load(self.state_folder).lan
        lan_port = lan.mqtt_port if lan else 0
        address = Address.parse(
            self.broker or (f"{LOOPBACK}:{lan_port}" if lan_port else LOCAL_BROKER)
        )
        user, password = self.user or address.user, self.password or address.password
        if password and not user:
            raise StreamerError("a password needs a user: give --user")
        # The Mosquitto of `run --lan` wants a login even from this machine.
        if not user and address.host == LOOPBACK and lan_port == address.port:
            user, password = ADMIN, Keyring(self.state_folder).secrets.admin
        tls = {"ca_file": self.ca_file, "cert_file": self.cert_file, "key_file": self.key_file}
        return replace(
            address, user=user, password=password, version=int(self.mqtt_version[0]), **tls
        )  # type: ignore[arg-type]


@dataclass(frozen=True)
class WebOptions:
    web_port: Annotated[
        int | None,
        setting("WEB_PORT", "Web", "Default: 8000 or, if that is taken, any.", min=0, max=65535),
    ] = None
    lan: Annotated[
        bool, setting("LAN", "Web", "Open to the local network, behind logins.", "--lan")
    ] = False
    host: Annotated[
        str | None,
        setting("HOST", "Web", "The address to listen on. Any but loopback needs logins."),
    ] = None
    public_url: Annotated[
        str | None,
        setting(
            "PUBLIC_URL", "Web", "Where phones find the service, as behind a proxy. Needs logins."
        ),
    ] = None

    @property
    def listen_on(self) -> str:
        return self.host or ("0.0.0.0" if self.lan else "127.0.0.1")

    @property
    def needs_logins(self) -> bool:
        return self.lan or bool(self.public_url) or self.listen_on not in ("127.0.0.1", "::1")


_UNSTATED = "Samples that do not say"


@dataclass(frozen=True)
class UnitOptions:
    unit: Annotated[
        str | None, setting("UNIT", _UNSTATED, "m/s2, g, mg, or the raw counts in one g.")
    ] = None
    time_unit: Annotated[str | None, setting("TIME_UNIT", _UNSTATED, "s, ms, us or ns.")] = None
    rate: Annotated[
        float | None, setting("RATE", _UNSTATED, "Samples a second, where there are no times.")
    ] = None

    def hints(self) -> "Hints":
        from streamer.formats.hints import Hints

        return Hints.parse(**vars(self))


@dataclass(frozen=True)
class FileOptions(UnitOptions):
    # Not from the environment, where they are meant for the devices of `run`.
    unit: Annotated[
        str | None,
        Option(help="m/s2, g, mg, or the raw counts in one g.", rich_help_panel=_UNSTATED),
    ] = None
    time_unit: Annotated[str | None, Option(help="s, ms, us or ns.", rich_help_panel=_UNSTATED)] = (
        None
    )
    rate: Annotated[
        float | None,
        Option(help="Samples a second, in place of any times.", rich_help_panel=_UNSTATED),
    ] = None
    columns: Annotated[
        str | None, Option(help="The names or numbers of t,x,y,z.", rich_help_panel=_UNSTATED)
    ] = None
    day_first: Annotated[
        bool | None,
        Option(
            "--day-first/--month-first", help="How to read 01/02/2024.", rich_help_panel=_UNSTATED
        ),
    ] = None
