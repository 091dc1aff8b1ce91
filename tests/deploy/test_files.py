"""The files that cannot be run here, checked by their own tools."""

import re
import subprocess
import sys

from tests.deploy.files import DEPLOY, substituted
from tests.processes import program


def output_of(name, *arguments):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / "streamer.service"
    unit.write_text(substituted("streamer.service", {"/opt/streamer/bin/streamer": sys.executable}))
    assert not output_of("systemd-analyze", "verify", unit, DEPLOY / "streamer-logins.service")
    # It fails above an exposure of 2.0 in 10.
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_mosquitto_opens_only_what_ubuntu_s_apparmor_profile_allows():
    paths = re.findall(r"^\w+ (/\S+)", (DEPLOY / "mosquitto.conf").read_text(), re.M)
    allowed = ("/etc/mosquitto/conf.d/", "/etc/mosquitto/certs/", "/var/lib/mosquitto/")
    assert len(paths) == 7
    assert all(path.startswith(allowed) for path in paths)


def test_kubernetes_names_a_nats_release_that_keeps_mqtt_clients_to_their_permissions():
    manifest = (DEPLOY / "cluster" / "kubernetes.yaml").read_text()
    (release,) = re.findall(r"image: nats:(\d+)\.(\d+)\.(\d+)", manifest)
    assert tuple(map(int, release)) >= (2, 14, 3)


def test_the_compose_file_is_valid_and_names_files_that_exist(tmp_path):
    path = tmp_path / "compose.yaml"
    path.write_text(
        substituted("compose.yaml", {"/etc/streamer/streamer.env": DEPLOY / "streamer.env"})
    )
    resolved = output_of("docker-compose", "--project-directory", DEPLOY, "--file", path, "config")
    assert "STREAMER_PASSWORD: ''" in resolved or 'STREAMER_PASSWORD: ""' in resolved
    named = set(re.findall(r"deploy/([\w.-]+)", resolved))
    assert named == {"Dockerfile", "mosquitto.conf", "Caddyfile", "follow-logins.sh"}
    assert all((DEPLOY / name).exists() for name in named)
