"""Runs the whole service: a broker if none is given, a worker, and the pages."""

import logging
from contextlib import ExitStack

from streamer.access.pairing import Endpoints
from streamer.mqtt.address import Address
from streamer.server.assembly import Assembly
from streamer.server.broker import USUAL_BROKER, Broker, running_broker
from streamer.server.settings import Settings
from streamer.server.signals import stop_on_signals
from streamer.server.web_port import WebPort
from streamer.storage.state import Lan, announced, state_folder

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Serve until a signal says to stop."""
    assembly = Assembly(settings)
    state = state_folder(settings.mqtt.state)
    port = WebPort(settings.web, state)
    with ExitStack() as stack:
        broker = stack.enter_context(running_broker(settings, port.keyring))
        worker = stack.enter_context(assembly.connected(broker.address))
        if settings.web.lan:
            stack.enter_context(announced(state, _lan(port.url, broker)))
        endpoints = Endpoints(port.url, assembly.topics.prefix, broker.port, broker.websocket_port)
        stack.enter_context(port.serving(worker.feed, endpoints, worker.consumer))
        stop = stop_on_signals()
        topic = assembly.routes.samples[0].replace("+", "<device>")
        log.info("Ready on %s. Send samples to %s.", broker.address, topic)
        _suggest_next_step(broker.address, has_logins=port.keyring is not None)
        worker.consumer.serve(stop)


def _lan(web_url: str, broker: Broker) -> Lan:
    if broker.websocket_port:  # only the service's own Mosquitto is known to have one
        return Lan(web_url, broker.address.port, broker.websocket_port)
    return Lan(web_url)


def _suggest_next_step(address: Address, has_logins: bool) -> None:
    if has_logins:
        log.info("Try `streamer pair DEVICE`.")
        return
    where = "" if str(address) == str(USUAL_BROKER) else f" --broker {address}"
    log.info("Try `streamer replay FILE%s` and `streamer watch%s`.", where, where)
