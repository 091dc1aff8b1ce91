"""What a recording has lost: its holes, and the samples that were dropped."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from streamer.core.limits import MAX_GAP_S, NO_SAMPLES, TRACK_GAP_S
from streamer.engine.results import Leg, Status, UnusableSpan
from streamer.formats.wallclock import is_utc
from streamer.output.text import duration

NOTABLE_S = 15.0  # of holes with one reason
NOTABLE_SAMPLES = 100
NOTABLE_SHARE = 0.01  # of all samples
_DROP_REASONS = {
    "duplicate": "their timestamps repeat",
    "late": "their timestamps run backwards",
    "isolated": "they are alone between gaps",
    "invalid": "they are not possible numbers",
}


def with_holes(legs: Sequence[Leg], holes: Sequence[UnusableSpan]) -> list[Leg | UnusableSpan]:
    """Both in the recording's order, with a hole for the time between its tracks as well."""
    spans: list[Leg | UnusableSpan] = []
    reached = None
    for span in _merged(legs, holes):
        if reached is not None and _is_long_gap(reached, span.start):
            spans.append(UnusableSpan(span.device, reached, span.start, NO_SAMPLES))
        is_inside_leg = isinstance(span, UnusableSpan) and reached and span.end <= reached
        if not is_inside_leg:
            reached = span.end
        spans.append(span)
    return spans


def hole_warnings(spans: Sequence[Leg | UnusableSpan]) -> Iterator[str]:
    """One for each reason that cost more than a few seconds."""
    lengths = defaultdict(list)
    for span in spans:
        if isinstance(span, UnusableSpan):
            lengths[span.reason].append(span.end - span.start)
    for reason, seconds in lengths.items():
        if sum(seconds) >= NOTABLE_S:
            places = f", in {len(seconds):,} places" if len(seconds) > 1 else ""
            yield f"{duration(sum(seconds))} could not be classified{places}: {reason}"


def drop_warnings(status: Status) -> Iterator[str]:
    """One for each reason that cost many samples."""
    for reason, count in status.dropped.items():
        if count >= max(NOTABLE_SAMPLES, NOTABLE_SHARE * status.samples):
            why = _DROP_REASONS.get(reason, reason)
            yield f"dropped {count:,} of {status.samples:,} samples: {why}"


def _merged(legs: Sequence[Leg], holes: Sequence[UnusableSpan]) -> Iterator[Leg | UnusableSpan]:
    """Sorting would not do, since a clock that restarts goes through the same times again."""
    coming = deque(holes)
    for leg in legs:
        while coming and coming[0].end <= leg.start + MAX_GAP_S:
            yield coming.popleft()
        yield leg
        while coming and leg.start <= coming[0].start <= leg.end + MAX_GAP_S:
            yield coming.popleft()
    yield from coming


def _is_long_gap(before: float, after: float) -> bool:
    """A clock that is set to UTC jumps by decades, and misses nothing."""
    return after - before > TRACK_GAP_S and is_utc(before) == is_utc(after)
