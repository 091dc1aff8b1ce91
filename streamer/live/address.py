"""A broker's URL."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from streamer.errors import StreamerError

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str = ""
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """
        >>> print(Address.parse("mqtts://ann:secret@example.org"))
        mqtts://example.org:8883
        """
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            if parts.hostname and parts.scheme in PORTS and parts.port != 0:
                user, password = (text and unquote(text) for text in (parts.username, parts.password))
                port = parts.port or PORTS[parts.scheme]
                return cls(parts.scheme, parts.hostname, port, parts.path, user, password)
        except ValueError:
            pass
        # The URL is not repeated, since it may hold a password.
        raise StreamerError("that is no broker's address: write mqtt://HOST:PORT (or mqtts, ws, wss)")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"
