"""What differs on Windows, as far as it can be staged elsewhere."""

import io
import mimetypes
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest.mock import MagicMock

from starlette.responses import FileResponse

from streamer import cli
from streamer.output.recording_file import write_recording
from streamer.web.app import STATIC, make_app
from tests.processes import program

ROOT = Path(__file__).parents[1]


def test_the_package_and_the_image_use_the_python_that_make_does():
    version = (ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={version}"
    dockerfile = (ROOT / "deploy" / "Dockerfile").read_text()
    assert set(re.findall(r"python:?(3\.\d+)", dockerfile)) == {version}


def test_make_finds_the_scripts_folder_on_windows():
    command = [program("make"), "--dry-run", "demo", "OS=Windows_NT"]
    assert ".venv/Scripts/streamer demo" in subprocess.check_output(command, cwd=ROOT, text=True)


def test_scripts_keep_their_type_whatever_the_registry_says():
    mimetypes.add_type("text/plain", ".js")
    make_app(MagicMock(), MagicMock(), MagicMock(), MagicMock(), "")
    assert FileResponse(STATIC / "queue.js").media_type == "text/javascript"


def test_redirected_output_is_utf_8(trip, tmp_path, monkeypatch):
    path = tmp_path / "Łódź.csv"
    write_recording(path, trip)
    file = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file, "cp1252", newline="\r\n"))
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    cli.redirect_as_utf8()
    cli.app(["classify", str(path)], standalone_mode=False)
    sys.stdout.flush()
    assert "Łódź" in file.getvalue().decode()
    assert b"\r" not in file.getvalue()
