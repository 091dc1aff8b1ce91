"""Works out where devices find a service, which may not be where the service finds its broker."""

from streamer.access.pairing import TLS_PORTS, Endpoints
from streamer.mqtt.address import LOOPBACK
from streamer.server.broker import Broker
from streamer.server.settings import OwnBrokerSettings
from streamer.server.web_port import WebPort

_THIS_MACHINE = (LOOPBACK, "localhost", "::1")


def find_endpoints(
    web: WebPort, broker: Broker, prefix: str, given: OwnBrokerSettings
) -> Endpoints:
    endpoints = Endpoints(web.url, prefix, None, https=web.https_url)
    if broker.is_own:
        if web.keyring and not broker.websocket_port:  # the embedded one has no logins
            return endpoints
        return endpoints._replace(
            mqtt_port=broker.address.port, websocket_port=broker.websocket_port
        )
    endpoints = _with_outside_broker(endpoints, broker, is_public=bool(web.public_url))
    return endpoints._replace(
        mqtt_port=given.mqtt_port or endpoints.mqtt_port,
        websocket_port=given.websocket_port or endpoints.websocket_port,
    )


def _with_outside_broker(endpoints: Endpoints, broker: Broker, is_public: bool) -> Endpoints:
    address = broker.address
    has_tls = address.scheme in ("mqtts", "wss")
    is_inner = is_public and not has_tls  # the service's way in, and not the phones'
    if is_inner and endpoints.web.startswith("https"):
        return endpoints._replace(
            mqtt_port=TLS_PORTS.mqtt, websocket_port=TLS_PORTS.websocket, mqtt_tls=True
        )
    endpoints = endpoints._replace(mqtt_tls=has_tls)
    if not is_inner and address.host not in _THIS_MACHINE:
        endpoints = endpoints._replace(mqtt_host=address.host)
    if address.scheme in ("ws", "wss"):
        return endpoints._replace(websocket_port=address.port)
    return endpoints._replace(mqtt_port=address.port)
