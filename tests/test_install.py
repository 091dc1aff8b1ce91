"""The product as it is installed, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.processes import program

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def copy_checkout(copy):
    without_caches = shutil.ignore_patterns("__pycache__")
    for folder in "streamer", "models":
        shutil.copytree(CHECKOUT / folder, copy / folder, ignore=without_caches)
    for file in "pyproject.toml", "README.md":
        shutil.copy(CHECKOUT / file, copy)


def wheel(copy):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=copy)
    (built,) = copy.glob("dist/*.whl")
    return str(built)


def repository(copy):
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", cwd=copy)
    run(*git, "add", ".", cwd=copy)
    run(*git, "commit", "-m", "all", cwd=copy)
    return f"git+{copy.as_uri()}"


def install(package, home):
    """The dependencies are borrowed, so that nothing is downloaded. The checkout is not."""
    venv.create(home)
    (site_packages,) = home.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(home / "bin/python", "-m", "pip", "install", *offline, package, cwd=home.parent)


def installed(package_of, folder):
    copy = folder / "copy"
    home = folder / "venv"
    copy_checkout(copy)
    install(package_of(copy), home)
    shutil.rmtree(copy)
    where = "import streamer; print(streamer.__file__)"
    assert run(home / "bin/python", "-c", where, cwd=folder).startswith(str(home))
    return home


def files_of(home):
    (package,) = home.glob("lib/*/site-packages/streamer")
    return {file.relative_to(package) for file in package.rglob("*") if file.is_file()}


def test_the_demo_runs_from_a_wheel_and_a_repository_gives_the_same_files(tmp_path):
    home = installed(wheel, tmp_path / "wheel")
    from_git = installed(repository, tmp_path / "git")
    assert files_of(home) == files_of(from_git)
    assert "simulated-runner" in run(home / "bin/streamer", "demo", "--seconds", "7", cwd=tmp_path)
