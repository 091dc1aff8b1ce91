import pytest

from streamer.output.samples import write_recording
from streamer.replay.simulation import simulate


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """Three simulated modes, no walks, and a manifest as a spreadsheet saves it."""
    folder, lines = tmp_path_factory.mktemp("corpus"), ["My trips", "File;Mode"]
    for seed in range(3):
        for mode, label in ("car", "Car"), ("bus", "bus "), ("bike", "<b>scooter"):
            write_recording(folder / f"{mode}{seed}.parquet", simulate([(mode, 70)], seed))
            lines += [f"{mode}{seed}.parquet;{label}", ";"]
    (folder / "manifest.csv").write_text("\r\n".join(lines), "utf-8-sig")
    return folder
