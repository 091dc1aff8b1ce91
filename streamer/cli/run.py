from contextlib import nullcontext
from typing import Annotated

from typer import Option

from streamer.cli.options import LOCAL_BROKER, ModelFile, Prefix
from streamer.cli.terminal import log, stop_on_signals
from streamer.core.limits import MAX_DEVICES


def run(
    broker: Annotated[
        str | None,
        Option(
            envvar="STREAMER_BROKER",
            help="mqtt://HOST:PORT; also mqtts, ws and wss. Default: an embedded one.",
        ),
    ] = None,
    mqtt_port: Annotated[
        int | None,
        Option(
            envvar="STREAMER_MQTT_PORT", min=0, max=65535, help="The embedded broker's port. Default: 1883."
        ),
    ] = None,
    model: ModelFile = None,
    prefix: Prefix = "streamer",
    topic: Annotated[
        list[str] | None,
        Option(
            envvar="STREAMER_TOPIC",
            help="Where samples come, with + for the device. Default: PREFIX/+/accel.",
        ),
    ] = None,
    max_devices: Annotated[
        int, Option(envvar="STREAMER_MAX_DEVICES", min=1, max=10**6, help="Further devices are refused.")
    ] = MAX_DEVICES,
) -> None:
    """Serve live predictions over MQTT."""
    from streamer.live.address import Address
    from streamer.live.consumer import Consumer
    from streamer.live.embedded import embedded_broker
    from streamer.live.topics import Topics
    from streamer.model.model import Model

    loaded, topics = Model.load(model), Topics(prefix)
    with nullcontext(Address.parse(broker)) if broker else embedded_broker(mqtt_port) as address:
        consumer = Consumer(address, loaded, topics, max_devices, topic or ())
        with consumer.link:
            stop = stop_on_signals()
            where = "" if str(address) == LOCAL_BROKER else f" --broker {address}"
            log.info(
                "Ready on %s. Send samples to %s.",
                address,
                ", ".join(topic or [topics.of("<device>", "accel")]),
            )
            log.info("Try `streamer replay FILE%s` and `streamer watch%s`.", where, where)
            consumer.serve(stop)
