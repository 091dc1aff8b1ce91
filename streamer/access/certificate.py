"""The self-signed certificate of `--lan`. Browsers give the motion sensor only to HTTPS pages."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from streamer.access.pairing import lan_addresses
from streamer.storage.state import changing_state, write_private

FILE = "https.pem"
LIFETIME = timedelta(days=820)  # Apple accepts up to 825
RENEWAL_MARGIN = timedelta(days=30)
CLOCK_MARGIN = timedelta(days=1)
MAX_NAMES = 32


def kept_certificate(state: Path, host: str) -> Path:
    """The file of a certificate for `host`, and of its key.

    Every phone warns again of a new one, so the old one stays for as long as it can.
    """
    path = state / FILE
    now = datetime.now(UTC)
    with changing_state(state):
        old = _read(path)
        old_names = _names_in(old) if old else []
        if old and _name(host) in old_names and _lasts(old, now):
            return path
        hosts = [host, "localhost", *lan_addresses()]
        # The old names stay, for a laptop that moves between networks.
        names = list(dict.fromkeys([*map(_name, hosts), *old_names]))
        write_private(path, _new_pem(names[:MAX_NAMES], now))
    return path


def _read(path: Path) -> x509.Certificate | None:
    """None if it is missing or damaged."""
    with suppress(FileNotFoundError, ValueError):
        pem = path.read_bytes()
        serialization.load_pem_private_key(pem, password=None)
        return x509.load_pem_x509_certificate(pem)
    return None


def _names_in(certificate: x509.Certificate) -> list[x509.GeneralName]:
    with suppress(x509.ExtensionNotFound):
        extension = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
        return list(extension.value)
    return []


def _lasts(certificate: x509.Certificate, now: datetime) -> bool:
    renewal = certificate.not_valid_after_utc - RENEWAL_MARGIN
    return certificate.not_valid_before_utc <= now < renewal


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _new_pem(names: list[x509.GeneralName], now: datetime) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "streamer")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_MARGIN)
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + certificate.public_bytes(pem)
