// Legs and holes on a scale of time. A `view` is the span that fills the width.
import { element } from "../dom.js";
import { colourOf } from "../modes.js";
import { length, minuteOf } from "./times.js";

const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360].map((minutes) => 60 * minutes);
const TICK_PX = 70; // the least from one to the next
const LETTER_PX = 8;
const SHORTEST_VIEW_S = 120;
const PADDING = 0.03;

/** The view that holds these spans, with a little room, inside the day. */
export function viewOf(spans, day) {
  if (!spans.length) return day;
  const start = Math.max(day.start, Math.min(...spans.map((span) => span.start)));
  const end = Math.min(day.end, Math.max(...spans.map((span) => span.end)));
  const room = Math.max(PADDING * (end - start), (SHORTEST_VIEW_S - (end - start)) / 2);
  return { start: Math.max(start - room, day.start), end: Math.min(end + room, day.end) };
}

function shareOf(t, view) {
  return Math.min(Math.max((t - view.start) / (view.end - view.start), 0), 1);
}

export function placed(node, span, view) {
  const left = shareOf(span.start, view);
  node.style.left = `${100 * left}%`;
  node.style.width = `${100 * (shareOf(span.end, view) - left)}%`;
  return node;
}

/** A span has a `mode`, or it is a hole with a `reason`. Later ones are drawn on top. */
export function drawBand(band, spans, view, onPick = null) {
  const width = band.clientWidth;
  const visible = spans.filter(({ start, end }) => start < view.end && end > view.start);
  const pieces = visible.map((span) => {
    const name = span.mode || span.reason || "";
    const room = width * (shareOf(span.end, view) - shareOf(span.start, view));
    const title = `${name}, ${minuteOf(span.start)}, ${length(span.end - span.start)}`;
    const piece = element("span", { title }, room > LETTER_PX * name.length ? name : "");
    piece.className = span.mode ? "leg" : "hole";
    if (span.mode) piece.style.setProperty("--colour", colourOf(span.mode));
    if (onPick) piece.onclick = () => onPick(span);
    return placed(piece, span, view);
  });
  band.replaceChildren(...pieces);
}

/** At round times, counted from `midnight`. */
export function drawTicks(axis, view, midnight) {
  const least = ((view.end - view.start) * TICK_PX) / axis.clientWidth;
  const step = STEPS_S.find((one) => one >= least) ?? STEPS_S.at(-1);
  const first = midnight + step * Math.ceil((view.start - midnight) / step);
  const ticks = [];
  for (let t = first; t < view.end - least / 2; t += step) {
    ticks.push(placed(element("span", {}, minuteOf(t)), { start: t, end: t + step }, view));
  }
  axis.replaceChildren(...ticks);
}
