"""No stale kernel can be loaded from the cache."""

import shutil
import subprocess
import sys
from pathlib import Path

import streamer
from streamer.core.jit import source_digest

PACKAGE = Path(streamer.__file__).parent


def test_editing_a_constant_in_another_file_changes_the_cache(tmp_path):
    copy = tmp_path / "streamer"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    assert source_digest(copy) == source_digest(PACKAGE)
    (copy / "core" / "limits.py").write_text("GRID_HZ = 50\n")
    assert source_digest(copy) != source_digest(PACKAGE)


def test_every_kernel_is_in_a_folder_that_the_digest_covers():
    folders = {
        file.relative_to(PACKAGE).parts[0]
        for file in PACKAGE.rglob("*.py")
        if "kernel\ndef" in file.read_text()
    }
    assert folders == {"core", "features"}


def test_a_cached_kernel_loads_without_numbas_compiler():
    script = (
        "import sys, streamer; streamer.Classifier().push('a', [0], [[0, 0, 9.8]]);"
        "print('numba.np.linalg' in sys.modules)"
    )
    streamer.Classifier().push("a", [0], [[0, 0, 9.8]])  # which fills the cache
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
