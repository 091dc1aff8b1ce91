"""Where a broker is, and how to talk to it."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from streamer.errors import StreamerError

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
LOOPBACK = "127.0.0.1"


class Node(NamedTuple):
    """One server of a broker."""

    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}"


@dataclass(frozen=True)
class Address:
    """A broker's place, with the login and the certificates for it."""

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
    others: tuple[Node, ...] = ()  # the rest of a cluster's nodes

    @classmethod
    def parse(cls, urls: str) -> Address:
        """One URL, or a cluster's with commas between.

        >>> print(Address.parse("mqtts://ann:secret@example.org,b.example.org:9000"))
        mqtts://example.org:8883,b.example.org:9000
        """
        try:
            return cls._parse(urls if "://" in urls else f"mqtt://{urls}")
        except ValueError:
            # The URL is not repeated, since it may hold a password.
            raise StreamerError(
                "that is no broker's address: write mqtt://HOST:PORT (or mqtts, ws, wss)"
            ) from None

    @classmethod
    def _parse(cls, urls: str) -> Address:
        scheme, _, rest = urls.partition("://")
        login, at, hosts = rest.replace(f",{scheme}://", ",").rpartition("@")
        parts = [urlsplit(f"{scheme}://{login}{at}{host.strip()}") for host in hosts.split(",")]
        first = parts[0]
        if first.scheme not in PORTS:
            raise ValueError("unknown scheme")
        nodes = []
        for part in parts:
            if not part.hostname:
                raise ValueError("no host")
            nodes.append(Node(part.hostname, part.port or PORTS[first.scheme]))
        return cls(
            scheme=first.scheme,
            host=nodes[0].host,
            port=nodes[0].port,
            path=first.path,
            user=_unquoted(first.username),
            password=_unquoted(first.password),
            others=tuple(nodes[1:]),
        )

    @property
    def nodes(self) -> list[Node]:
        return [Node(self.host, self.port), *self.others]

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
        nodes = ",".join(map(str, self.nodes))
        return f"{self.scheme}://{nodes}"


def _unquoted(text: str | None) -> str | None:
    return None if text is None else unquote(text)
