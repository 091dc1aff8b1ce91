"""Corpora, folds and samples of examples."""

import numpy as np
import pytest

from streamer.core.windows import Windowing
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.training.data.examples import Examples, plain_examples
from streamer.training.data.folds import FOLDS, group, split
from tests.training.corpora import load


def test_recordings_may_carry_their_own_labels(tmp_path):
    for seed in range(2):
        trip = simulate([("walk", 40), ("still", 20), ("bus", 40)], seed)
        trip.mode[4000:6000] = ""
        write_recording(tmp_path / f"{seed}.csv", trip)
    (tmp_path / "manifest.csv").write_text("file\n0.csv\n1.csv\n")
    corpus = load(tmp_path)
    examples = plain_examples(corpus, group(corpus), ["a_mean"], Windowing())
    assert corpus.modes == ("walk", "bus")
    assert np.bincount(examples.mode).tolist() == [16, 16]


@pytest.mark.parametrize(
    ("columns", "level"),
    [("source,subject", "source"), ("x,subject", "subject"), ("x,y", "recording")],
)
def test_folds_group_by_the_widest_level_there_is(small_corpus, tmp_path, columns, level):
    rows = [
        f"{small_corpus}/{mode}{n}.parquet,{mode},s{n % 2},p{n}"
        for mode in ("car", "bus")
        for n in range(3)
    ]
    (tmp_path / "manifest.csv").write_text("\n".join([f"file,mode,{columns}", *rows]))
    assert group(load(tmp_path)).level == level


def test_real_folds_keep_sources_whole_and_each_has_walks_and_buses(corpus):
    loaded = load(corpus)
    groups = group(loaded)
    assert groups.level == "source"
    walk_and_bus = [loaded.modes.index("walk"), loaded.modes.index("bus")]
    for seed in range(6):
        fold_of_group = split(loaded, groups, seed).of_group
        for fold in range(FOLDS):
            seconds = groups.seconds[fold_of_group == fold].sum(axis=0)
            assert (seconds[walk_and_bus] > 100).all()


def test_a_sample_is_balanced_by_mode_and_by_recording():
    recording = np.repeat([0, 1, 2, 3], [1000, 50, 50, 400])
    mode = recording // 3
    examples = Examples(np.zeros((1500, 1)), mode, group=recording, recording=recording)
    sample = examples.sample(120, seed=0)
    assert np.bincount(sample.recording).tolist() == [20, 20, 20, 60]
