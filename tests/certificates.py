"""Throwaway certificates for tests over TLS."""

import subprocess

from tests.processes import program

NEW = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
AUTHORITY = "-addext keyUsage=keyCertSign"
SIGNED = (
    "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
)


def make_certificates(folder):
    """An authority (ca.pem), and what it has signed: server.pem, client.pem and their keys."""
    for name, role in {"ca": AUTHORITY, "server": SIGNED, "client": SIGNED}.items():
        arguments = f"{NEW} -subj /CN={name} -keyout {name}.key -out {name}.pem {role}"
        command = [program("openssl"), *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
