"""The labels that a replay sends."""

import json

import numpy as np

from streamer.formats.recording import Recording
from streamer.replay.playlist import Playlist


def test_a_label_is_sent_wherever_the_last_one_would_be_wrong():
    stretches = [(100, "bus"), (400, "bus"), (2000, "bus"), (50, "bus"), (0, ""), (3000, "")]
    t = np.concatenate([start + np.arange(100) / 50 for start, _ in stretches])
    mode = np.repeat(np.array([mode for _, mode in stretches], object), 100)
    playlist = Playlist(["p"], [Recording(t, np.ones((len(t), 3)), mode)], with_labels=True)
    sent = [
        (clip.first, json.loads(label))
        for clip in playlist.messages(loop=False)
        for label in clip.labels
    ]
    assert sent == [
        (100, {"mode": "bus", "t": 100}),
        (2000, {"mode": "bus", "t": 2000}),
        (0, {"mode": None, "t": 0}),
    ]
