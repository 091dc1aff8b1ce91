// The labels that make each correction. A null mode removes the labels of its span.

const SHORTEST_S = 2; // what is left of a leg
const SLIVER_S = 15; // the diary overlooks a tap that is this near to a leg's end

function label(mode, start, end) {
  return { mode, utc: start, until_utc: end };
}

export function relabel(span, mode) {
  return [label(mode, span.start, span.end)];
}

/** Only the side whose mode changes is labelled. */
export function split(leg, at, first, second) {
  const sides = [label(first, leg.start, at), label(second, at, leg.end)];
  return sides.filter(({ mode }) => mode !== leg.mode);
}

export function inside({ start, end }) {
  return { start: start + SHORTEST_S, end: end - SHORTEST_S };
}

/**
 * A leg's start or end: where it is `at`, the spans to its `left` and `right`, and the `range`
 * that it can move in. Beside a hole, only time with no samples can be given up.
 */
export function edgeOf(leg, side, day) {
  const at = leg[side];
  const inner = inside(leg);
  const sampled = leg.sampled ?? { start: inner.end, end: inner.start };
  if (side === "start") {
    const last = day.legs.findLast(({ end }) => end <= at)?.end ?? Math.min(day.start, at);
    const left = leg.before ?? { mode: null, start: last, end: at };
    const range = leg.before ? [inside(left).start, inner.end] : [last, sampled.start];
    return { at, left, right: leg, range };
  }
  const horizon = Math.max(Math.min(day.end, day.now), at);
  const next = day.legs.find(({ start }) => start >= at)?.start ?? horizon;
  const right = leg.after ?? { mode: null, start: at, end: next };
  const range = leg.after ? [inner.start, inside(right).end] : [sampled.end, next];
  return { at, left: leg, right, range };
}

/** The time that changes sides is labelled, as far as any tap that would blur the new end. */
export function move({ at, left, right }, to, labels) {
  const taps = labels.flatMap(({ start, end }) => [start, end]);
  const near = taps.filter((t) => Math.abs(t - at) < SLIVER_S && left.start < t && t < right.end);
  const times = [left.end, right.start, to, ...near];
  const sides = [
    label(left.mode, Math.min(...times), to),
    label(right.mode, to, Math.max(...times)),
  ];
  return sides.filter((one) => one.until_utc > one.utc);
}
