"""The history's file: the order of changes, pruning, erasure and faults."""

import json
import os
import sqlite3
import stat
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import pytest

from streamer.errors import StreamerError
from streamer.formats.wallclock import DAY_S
from streamer.storage.history import database, messages
from streamer.storage.history.background import BackgroundWriter
from streamer.storage.history.database import FILE
from streamer.storage.history.messages import MAX_BYTES, decode_changes, encode_changes, encode_page
from streamer.storage.history.numbers import Range, last_number
from streamer.storage.history.pages import read_page
from streamer.storage.history.reader import History, read_layers
from streamer.storage.history.stamps import next_stamp
from streamer.storage.history.writer import HistoryWriter
from streamer.timeline.changes import Classified, Erased, Revised
from streamer.timeline.entries import Hole
from streamer.timeline.spans import within
from tests.histories import (
    assert_no_overlap,
    checkpoint,
    files_with,
    labelled,
    leg,
    outline,
    random_changes,
)

NOBODY = 65534


@pytest.fixture
def history(state):
    return History(state)


@pytest.fixture
def writer(history):
    return HistoryWriter(history.database)


def stamped(changes):
    return [(next_stamp(), change) for change in changes]


def renamed(changes, device):
    for change in changes:
        change.device = device
    return changes


def relayed(changes):
    return decode_changes(encode_changes(changes)).changes


def messages_of(history, after=0):
    """Of all that the history has got since that number."""
    last = last_number(history.database.connection)
    while after < last:
        page = read_page(history.database, Range(after, last))
        yield from encode_page(page, history.database)
        after = page.numbers.until


def deliver(payloads, history):
    writer = HistoryWriter(history.database)
    for place, changes, erasures, faults in map(decode_changes, payloads):
        assert not faults
        writer.merge_erasures(erasures, place.salt)
        writer.merge(changes)


def test_any_order_and_any_repeats_give_the_same_timeline(history, writer):
    for seed in range(60):
        random = Random(seed)
        changes = random_changes(random, f"own{seed}")
        for state in "live", "stale":
            changes.append(checkpoint(f"own{seed}", 8000, leg(7600, 8000), state=state))
        if seed % 3 == 0:
            changes.insert(random.randrange(20), Erased(f"own{seed}"))
        writer.apply(changes)
        arrivals = relayed(renamed(changes, f"relayed{seed}"))
        arrivals += random.sample(arrivals, 10)
        random.shuffle(arrivals)
        writer.merge(arrivals)
        timeline = history.timeline(f"relayed{seed}")
        assert timeline == history.timeline(f"own{seed}"), seed
        assert history.saved(f"relayed{seed}").checkpoint.state == "stale"
        for entries in timeline:
            assert_no_overlap(entries)


def test_a_part_of_the_timeline_is_as_in_the_whole(history, writer):
    for seed in range(30):
        random = Random(seed)
        writer.apply(random_changes(random, f"p{seed}"))
        whole = history.timeline(f"p{seed}")
        for start in range(0, 7000, 700):
            part = history.timeline(f"p{seed}", start, start + 300)
            assert part[:2] == whole.touching(start, start + 300)[:2]
            labels = within(whole.labels, start, start + 300)
            assert within(part.labels, start, start + 300) == labels, seed


def test_a_correction_does_not_let_an_ended_label_carry_on(history, writer):
    writer.apply([Classified("p", [leg(0, 900)]), labelled("p", 0, "bus")])
    writer.apply([labelled("p", 100, "walk", 200), labelled("p", 100, "run", 200, True)])
    assert outline(history.timeline("p").labels) == [(0, 100, "bus"), (100, 200, "run")]


def test_a_leg_whose_end_never_comes_stays_as_it_last_was(history, writer):
    before, finished, after = stamped(
        [
            checkpoint("p", 100, leg(0, 100, "bus")),
            Classified("p", [leg(0, 98, "car")]),
            checkpoint("p", 900, leg(800, 900)),
        ]
    )
    writer.merge([before, after])
    assert outline(history.timeline("p").legs) == [(0, 100, "bus"), (800, 900, "walk")]
    writer.merge([finished])
    assert outline(history.timeline("p").legs) == [(0, 98, "car"), (800, 900, "walk")]


def test_what_is_resent_makes_up_for_any_lost_messages(history, writer, tmp_path, monkeypatch):
    monkeypatch.setattr(messages, "_ROOM", 1)  # a row a message
    dashboard = History(tmp_path / "dashboard")
    for seed in range(20):
        random = Random(seed)
        device = f"p{seed}"
        changes = [*random_changes(random, device), checkpoint(device, 8000, leg(7600, 8000))]
        if seed % 2:
            changes.insert(random.randrange(20), Erased(device))
        first = last_number(history.database.connection)
        live = []
        for change in changes:
            published = last_number(history.database.connection)
            writer.apply([change])
            live += messages_of(history, published)
        arrivals = random.sample(live, len(live) // 2) + list(messages_of(history, first))
        random.shuffle(arrivals)
        deliver(arrivals, dashboard)
        assert dashboard.timeline(device) == history.timeline(device), seed
    assert not list(messages_of(dashboard))


def test_large_changes_travel_in_bounded_messages(history, writer, tmp_path):
    legs = [leg(20 * n, 20 * n + 15, ("walk", "car")[n % 2]) for n in range(2400)]
    samples = [Hole(one.start, one.end, "") for one in legs]
    writer.apply([Classified("p", legs[:1500]), Revised("p", legs[1500:], samples[1500:])])
    payloads = list(messages_of(history))
    assert max(map(len, payloads)) <= MAX_BYTES
    dashboard = History(tmp_path / "dashboard")
    deliver(reversed(payloads), dashboard)
    assert dashboard.timeline("p") == history.timeline("p")
    published = last_number(history.database.connection)
    writer.apply(checkpoint(f"p{n}", 1.8e9, leg(1.7e9, 1.8e9)) for n in range(1000))
    assert len(list(messages_of(history, published))) == 3


@pytest.mark.parametrize("order", [list, reversed])
def test_one_workers_erasure_holds_for_what_another_resends(history, writer, tmp_path, order):
    writer.apply([labelled("withdrawn", 0, "ski"), labelled("p", 0, "bus")])
    other = History(tmp_path / "other")
    HistoryWriter(other.database).erase("withdrawn")
    dashboard = History(tmp_path / "dashboard")
    deliver(order([*messages_of(history), *messages_of(other)]), dashboard)
    assert dashboard.devices() == ["p"]


def test_nothing_that_is_resent_undoes_pruning(history, writer, tmp_path):
    dashboard = History(tmp_path / "dashboard")
    HistoryWriter(dashboard.database).prune(100)
    old = [Classified("old", [leg(0, 90)]), labelled("old", 0, "bus"), checkpoint("old", 90)]
    writer.apply([*old, Classified("p", [leg(0, 200)]), labelled("p", 50, "bus", 150)])
    deliver(messages_of(history), dashboard)
    assert dashboard.devices() == ["p"]
    assert outline(dashboard.timeline("p").legs) == [(100, 200, "walk")]
    assert outline(dashboard.timeline("p").labels) == [(100, 150, "bus")]


@pytest.mark.parametrize(
    ("rides", "labels", "expected"),
    [
        ([(0, 6000)], [(0, "bus")], [(5000, 6000, "bus")]),
        ([(0, 6000)], [(0, "bus"), (5500, "car")], [(5000, 5500, "bus"), (5500, 6000, "car")]),
        ([(0, 6000)], [(50, "car"), (0, "bus")], [(5000, 6000, "car")]),
        ([(0, 6000)], [(0, "bus"), (50, "")], []),
        ([(0, 6000)], [(0, "bus"), (50, "car", 60)], []),
        ([(0, 6000)], [(0, "bus"), (50, "car", 60, True)], [(5000, 6000, "bus")]),
        ([(0, 100), (4000, 6000)], [(0, "bus")], []),
    ],
)
def test_an_open_label_that_is_resent_is_kept_where_it_still_holds(
    history, writer, tmp_path, rides, labels, expected
):
    writer.apply(labelled("p", *label) for label in labels)
    writer.apply([Classified("p", [leg(*ride) for ride in rides])])
    dashboard = History(tmp_path / "dashboard")
    HistoryWriter(dashboard.database).prune(5000)
    deliver(messages_of(history), dashboard)
    assert outline(dashboard.timeline("p").labels) == expected
    writer.prune(5000)
    assert dashboard.labels("p", 0) == history.labels("p", 0)


def test_a_dashboard_that_prunes_first_has_the_same_labels_as_one_that_prunes_last(tmp_path):
    history = History(tmp_path / "worker")
    dashboard = History(tmp_path / "dashboard")
    HistoryWriter(dashboard.database).prune(3025)
    writer = HistoryWriter(history.database)
    devices = [f"p{seed}" for seed in range(60)]
    for device in devices:
        writer.apply(random_changes(Random(device), device))
    deliver(reversed(list(messages_of(history))), dashboard)
    writer.prune(3025)
    for device in devices:
        assert dashboard.timeline(device).labels == history.timeline(device).labels, device


def test_an_unsound_change_costs_the_others_nothing(history, writer):
    changes = [
        Classified("a/b", [leg(0, 9)]),
        Classified("p", [leg(0, 1e300)]),
        Classified("p", [leg(0, float("nan"))]),
        Classified("p", [leg(0, 9, confidence=7)]),
        labelled("p", 0, "\x1b[2J"),
        Classified("p", [leg(40, 90, "car"), leg(0, 50), leg(70, 60)]),
        checkpoint("p", 95, leg(95, 95)),
    ]
    message = json.loads(encode_changes(changes))
    erasure = {"type": "Erased", "device": "p"}
    message["changes"] += [None, [1, {"type": "Other"}], [2**70, erasure], [-1, erasure]]
    received = decode_changes(json.dumps(message).encode())
    assert len(received.faults) == 9
    writer.merge(received.changes)
    assert outline(history.timeline("p").legs) == [(0, 50, "walk"), (50, 90, "car")]
    for payload in b"", b"\xff", b"[" * 9999, b'{"format": 1}', b'{"format": 2}':
        _, changes, _, (fault,) = decode_changes(payload)
        assert not changes
    assert "upgrade streamer" in fault


def test_pruning_leaves_nothing_older_and_changes_nothing_newer(tmp_path):
    history = History(tmp_path)
    connection = history.database.connection
    for seed in range(60):
        random = Random(seed)
        writer = HistoryWriter(history.database)
        connection.execute("DELETE FROM devices")
        writer.apply([*random_changes(random, "p"), checkpoint("p", 8000, leg(7600, 8000))])
        (number,) = connection.execute("SELECT id FROM devices").fetchone()
        layers = read_layers(connection, number, 0, 9000)
        labels = history.timeline("p").labels
        for before in sorted(random.sample(range(1, 7900), 3)):
            writer.prune(before)
            left = read_layers(connection, number, 0, 9000)
            assert list(left[:4]) == [within(layer, before, 9000) for layer in layers[:4]], seed
            assert outline(history.timeline("p").labels) == outline(within(labels, before, 1e9)), (
                seed
            )
            assert all(label.start >= before for label in history.labels("p", 0))


def test_keep_takes_old_data_out_of_the_files(history, state):
    now = round(time.time())
    old = now - 3 * DAY_S
    background = BackgroundWriter(history.database, keep_days=1)
    writer = background.writer
    long_stay = checkpoint("stays", now, leg(old, now, "still"))
    writer.save([long_stay, checkpoint("idle-one", old, leg(old - 99, old))], [b"", b"brief!"], "w")
    writer.save_snapshot("idle-one", b"snapshot!" * 2000, now)
    writer.apply([labelled("stays", old, "at-home"), labelled("plans", now, "bus", now + 60)])
    writer.apply([Classified("gone", [leg(old, old + 60)]), labelled("gone", old, "ferry")])
    writer.apply([Classified("plans", [leg(old, old + 60)]), labelled("plans", old, "ferry")])
    traces = "idle-one", "brief!", "snapshot!", "gone", "ferry", str(old)
    assert all(files_with(state, trace) for trace in traces)
    background.flush()
    writer.save([long_stay], [b""], "w")
    assert files_with(state, *traces) == []
    assert history.devices() == ["plans", "stays"]
    assert outline(history.timeline("plans").labels) == [(now, now + 60, "bus")]
    kept_from = pytest.approx(now - DAY_S, abs=60)
    assert outline(history.timeline("stays").legs) == [(kept_from, now, "still")]
    assert outline(history.timeline("stays").labels) == [(kept_from, now, "at-home")]


@pytest.mark.parametrize("is_relayed", [False, True])
def test_erasure_leaves_no_byte_and_nothing_brings_the_device_back(history, state, is_relayed):
    background = BackgroundWriter(history.database)
    writer = background.writer
    changes = []
    for number in range(400):  # enough for rows to move between pages
        changes.append(labelled("withdrawn", number, "gondola"))
        changes.append(labelled(f"p{number}", number, "bus"))
        changes.append(checkpoint("withdrawn", number, leg(0, number + 1)))
    on_their_way = stamped(changes)
    writer.merge(on_their_way)
    writer.save_snapshot("withdrawn", b"gondola" * 3000, 0)
    if is_relayed:
        writer.merge(stamped([Erased("withdrawn")]))
        background.flush()
    else:
        assert writer.erase("withdrawn")
    assert files_with(state, "withdrawn", "gondola") == []
    writer.merge(on_their_way)
    assert not writer.erase("withdrawn")
    assert len(history.devices()) == 400
    writer.merge(stamped([Classified("withdrawn", [leg(0, 60)])]))
    assert "withdrawn" in history


def test_writes_wait_out_a_fault_of_the_file_and_a_bug_costs_only_its_own(state, monkeypatch):
    def half_done():
        background.writer.apply([labelled("half", 0, "bus")])
        raise KeyError

    monkeypatch.setattr(database, "BUSY_S", 0.01)
    history = History(state)
    background = BackgroundWriter(history.database)
    stored = []
    background.add(lambda: background.writer.apply([labelled("p", 0, "bus", 9)]))
    with closing(sqlite3.connect(state / FILE)) as other:
        other.execute("BEGIN IMMEDIATE")
        background.add(half_done, lambda: stored.append(history.devices()))
        background.flush()
    assert background.problems() == ["the history is not being written: database is locked"]
    assert background.is_behind and not stored
    background.add(lambda: background.writer.apply([labelled("p", 0, "car", 9)]))
    background.flush()
    assert stored == [["p"]]
    assert outline(history.timeline("p").labels) == [(0, 9, "car")]
    assert "KeyError" in background.problems()[0]
    background.flush()
    assert not background.problems()


def test_only_the_owner_can_read_it(state):
    def modes():
        return {stat.S_IMODE(path.stat().st_mode) for path in state.glob(f"{FILE}*")}

    state.mkdir(0o755)
    history = History(state)
    assert len(list(state.glob(f"{FILE}*"))) == 3
    assert modes() == {0o600}
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    history.database.close()
    (state / FILE).chmod(0o644)
    History(state)
    assert modes() == {0o600}


def test_a_newer_or_damaged_file_is_explained(history, state):
    history.database.connection.execute("PRAGMA user_version = 2")
    with pytest.raises(StreamerError, match=r"has format 2.*upgrade streamer"):
        History(state)
    history.database.connection.execute("PRAGMA user_version = 1")
    history.database.scrub()
    whole = (state / FILE).read_bytes()
    for number, content in enumerate([b"text" * 99, whole[:5000], whole[:100] + bytes(50_000)]):
        folder = state / str(number)
        folder.mkdir()
        (folder / FILE).write_bytes(content)
        with pytest.raises(StreamerError, match="move the file away"):
            History(folder)


@contextmanager
def without_privilege():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("has_file", [False, True])
def test_a_read_only_folder_is_explained(history, has_file):
    with without_privilege(), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if has_file:
            History(folder).database.close()
        folder.chmod(0o500)
        with pytest.raises(StreamerError, match="with --state"):
            BackgroundWriter(History(folder).database)
