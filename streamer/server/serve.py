"""Runs the whole service: a broker if none is given, a worker, and the pages."""

import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack

from streamer.mqtt.address import Address
from streamer.server.assembly import Assembly
from streamer.server.broker import USUAL_BROKER, running_broker
from streamer.server.endpoints import find_endpoints
from streamer.server.services import Service, StoredAddress, announced
from streamer.server.settings import Settings
from streamer.server.signals import stop_on_signals
from streamer.server.web_port import WebPort
from streamer.storage.state import state_folder

log = logging.getLogger(__name__)


def serve(settings: Settings, on_ready: Callable[[], None] | None = None) -> None:
    """Serve until a signal says to stop."""
    assembly = Assembly(settings)
    state = state_folder(settings.mqtt.state)
    name = settings.cluster.worker_name
    port = WebPort(settings.web, state, f"run {name}", assembly.topics.prefix)
    with ExitStack() as stack:
        broker = stack.enter_context(running_broker(settings, port.keyring, assembly.open_session))
        endpoints = find_endpoints(port, broker, assembly.topics.prefix, settings.own_broker)
        has_logins = port.keyring is not None
        stored = StoredAddress.of(broker.address)
        service = Service(name, endpoints, has_logins, stored, broker.is_own)
        # It counts as running until the worker has written its last.
        announcement = stack.enter_context(ExitStack())
        if broker.is_own:  # other commands can use it while the worker compiles its kernels
            announcement.enter_context(announced(state, service))
        worker = stack.enter_context(assembly.connected(broker.address))
        if not broker.is_own:  # a mistyped address must not replace the remembered one
            announcement.enter_context(announced(state, service))
        stack.enter_context(port.serving(worker.feed, endpoints, worker.consumer))
        stop = stop_on_signals()
        if on_ready:
            on_ready()
        topic = assembly.routes.samples[0].replace("+", "<device>")
        log.info("Ready on %s. Send samples to %s.", broker.address, topic)
        _suggest_next_step(broker.address, has_logins)
        if port.keyring and settings.web.lan and _is_watched(settings):
            from streamer.server.first_phone import show_first_phone  # it imports Rich

            show_first_phone(port.keyring, endpoints)
        worker.consumer.serve(stop)


def _is_watched(settings: Settings) -> bool:
    """Whether a person reads standard error. A log is no place for a secret."""
    return sys.stderr.isatty() and settings.log_format == "text"


def _suggest_next_step(address: Address, has_logins: bool) -> None:
    if has_logins:
        log.info("`streamer pair DEVICE` prints the code for a phone.")
        return
    where = "" if str(address) == str(USUAL_BROKER) else f" --broker {address}"
    log.info("Try `streamer replay FILE%s` and `streamer watch%s`.", where, where)
