"""A small simulated corpus."""

import pytest

from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate

LABELS = {"car": "Car", "bus": "bus ", "bike": "<b>scooter"}


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """Three simulated modes, no walks, and a manifest as a spreadsheet saves it."""
    folder = tmp_path_factory.mktemp("corpus")
    lines = ["My trips", "File;Mode"]
    for seed in range(3):
        for mode, label in LABELS.items():
            file = f"{mode}{seed}.parquet"
            write_recording(folder / file, simulate([(mode, 70)], seed))
            lines += [f"{file};{label}", ";"]
    (folder / "manifest.csv").write_text("\r\n".join(lines), "utf-8-sig")
    return folder
