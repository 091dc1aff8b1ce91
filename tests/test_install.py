"""The product as it is installed, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.processes import program

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from(source, tmp_path):
    copy = tmp_path / "copy"
    for folder in "streamer", "models":
        shutil.copytree(
            CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in "pyproject.toml", "README.md":
        shutil.copy(CHECKOUT / file, copy)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=copy)
        (package,) = map(str, copy.glob("dist/*.whl"))
    else:
        git = program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"
        for step in ["init"], ["add", "."], ["commit", "-m", "all"]:
            run(*git, *step, cwd=copy)
        package = f"git+{copy.as_uri()}"
    # The dependencies are borrowed, so that nothing is downloaded. The checkout is not.
    venv.create(home := tmp_path / "venv")
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    run(
        home / "bin/python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--ignore-installed",
        package,
        cwd=tmp_path,
    )
    shutil.rmtree(copy)
    assert run(
        home / "bin/python", "-c", "import streamer; print(streamer.__file__)", cwd=tmp_path
    ).startswith(str(home))
    assert "simulated-runner" in run(home / "bin/streamer", "demo", "--seconds", "7", cwd=tmp_path)
