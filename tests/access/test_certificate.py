"""The certificate of `--lan`."""

from datetime import timedelta

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from streamer.access import certificate
from streamer.access.certificate import kept_certificate


def kept(state, host):
    return x509.load_pem_x509_certificate(kept_certificate(state, host).read_bytes())


def extension(found, kind):
    return found.extensions.get_extension_for_class(kind).value


def test_it_is_private_and_within_apples_limits(state):
    found = kept(state, "192.0.2.7")
    names = {str(name.value) for name in extension(found, x509.SubjectAlternativeName)}
    assert {"192.0.2.7", "localhost", "127.0.0.1"} <= names
    assert list(extension(found, x509.ExtendedKeyUsage)) == [ExtendedKeyUsageOID.SERVER_AUTH]
    assert found.not_valid_after_utc - found.not_valid_before_utc <= timedelta(days=825)
    assert found.signature_hash_algorithm.name == "sha256"
    assert (state / certificate.FILE).stat().st_mode & 0o077 == 0


def test_it_is_renewed_only_for_a_new_address_its_age_or_damage(state, monkeypatch):
    at_home = kept(state, "192.0.2.7")
    assert kept(state, "192.0.2.7") == at_home
    at_work = kept(state, "lab.example")
    assert at_work != at_home
    assert kept(state, "192.0.2.7") == at_work
    (state / certificate.FILE).write_text("damaged")
    monkeypatch.setattr(certificate, "LIFETIME", timedelta(days=29))
    aging = kept(state, "192.0.2.7")
    assert kept(state, "192.0.2.7") != aging
