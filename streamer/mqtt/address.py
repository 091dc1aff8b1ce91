"""Where a broker is, and how to talk to it."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from streamer.errors import StreamerError

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str = ""
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    version: int = 3
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    others: tuple[tuple[str, int], ...] = ()  # the rest of a cluster's nodes

    @classmethod
    def parse(cls, urls: str) -> "Address":
        """One URL, or a cluster's with commas between.

        >>> print(Address.parse("mqtts://ann:secret@example.org,b.example.org:9000"))
        mqtts://example.org:8883,b.example.org:9000
        """
        try:
            scheme, _, rest = (urls if "://" in urls else f"mqtt://{urls}").partition("://")
            login, at, hosts = rest.replace(f",{scheme}://", ",").rpartition("@")
            first, *others = (
                urlsplit(f"{scheme}://{login}{at}{host.strip()}") for host in hosts.split(",")
            )
            nodes = [
                (part.hostname or "", part.port or PORTS[first.scheme]) for part in (first, *others)
            ]
            if first.scheme in PORTS and all(host for host, _ in nodes):
                user, password = (
                    text and unquote(text) for text in (first.username, first.password)
                )
                return cls(
                    first.scheme, *nodes[0], first.path, user, password, others=tuple(nodes[1:])
                )
        except (ValueError, KeyError):
            pass
        # The URL is not repeated, since it may hold a password.
        raise StreamerError(
            "that is no broker's address: write mqtt://HOST:PORT (or mqtts, ws, wss)"
        )

    @property
    def nodes(self) -> list[tuple[str, int]]:
        return [(self.host, self.port), *self.others]

    def tls(self) -> ssl.SSLContext | None:
        """The broker's certificate and name are always verified."""
        if self.scheme not in ("mqtts", "wss"):
            if self.ca_file or self.cert_file:
                raise StreamerError(
                    "a certificate needs TLS: begin the broker's address with mqtts:// or wss://"
                )
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise StreamerError(
                f"cannot load the certificates ({error.strerror}): give PEM files"
            ) from None
        return context

    def __str__(self) -> str:
        nodes = (
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.nodes
        )
        return f"{self.scheme}://{','.join(nodes)}"
