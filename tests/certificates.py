import subprocess

from tests.processes import program


def make_certificates(folder):
    """A throwaway authority (ca.pem), and what it has signed: server.pem, client.pem and their keys."""
    new = [
        program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
    ]
    signed = [
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    for name, more in (
        ("ca", ["-addext", "keyUsage=keyCertSign"]),
        ("server", signed),
        ("client", signed),
    ):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *more], cwd=folder, check=True, capture_output=True)
